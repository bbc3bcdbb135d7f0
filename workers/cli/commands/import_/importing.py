"""Importing files. Each is read twice: once to check all of it, and once to send it."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from eyeful import Client, InvalidInputError, Status
from stream_app.core import clock
from stream_app.core.disk import digest_of
from stream_app.core.limits import LONGEST_ID
from stream_app.core.scale import Scale
from stream_app.library.validation import accept_encoder
from stream_app.opening import DEFAULT_SCALE
from stream_app.transfer.archive_file import is_archive
from stream_app.transfer.tables.image_fields import FieldTable
from stream_app.transfer.tables.matching import Matches
from stream_app.transfer.tables.ratings import USER, FeedbackRow, RatingRow, read_feedback
from stream_app.transfer.tables.reading import BadRow, checked
from stream_app.transfer.vectors.reading import encoder_of, holds_vectors, read_vectors
from workers.cli.commands.import_.labelling import (
    FIELD_COLUMNS,
    KnownImages,
    changes,
    field_table,
    holds_fields,
    listing_changes,
    may_hold_fields,
    send_labels,
    synchronized,
    unread_columns,
)
from workers.cli.commands.import_.report import MISFITS_NAMED, ImportCounts, summary
from workers.cli.commands.import_.restoring import restore
from workers.cli.connection import connect, is_new
from workers.cli.options import ClientOptions, OutputOptions, TableOptions
from workers.cli.output import check_left_out, column_lines, tell
from workers.cli.table_options import feedback_options, field_options, refuse_other_options
from workers.cli.unused_options import unused
from workers.runtime.console import progress_bar

EXAMPLES = 3
NO_MATCHES = Matches({}, {})
VECTOR_COLUMNS = ("id", "vector")
USER_COLUMN = USER._replace(remedy="--columns id=NAME if it holds images' tags and fields")


@dataclass(frozen=True)
class RatingFormat:
    """How to read a table of ratings: its format, who gave them if it does not say, and its scale if it differs."""

    table: TableOptions
    user: str | None
    from_scale: Scale | None


@dataclass(frozen=True)
class Mode:
    """Whether to hide what the catalogue lacks, even if that is most of the library, and whether only to report."""

    sync: bool = False
    force: bool = False
    dry_run: bool = False


def import_files(
    files: Sequence[Path],
    form: RatingFormat,
    leave_out: Collection[str],
    mode: Mode,
    library: ClientOptions,
    output: OutputOptions,
) -> None:
    """Imports tags and fields, then vectors, and then ratings or interactions, or restores one archive."""
    archives = [file for file in files if is_archive(file)]
    if archives:
        if len(files) > 1:
            raise InvalidInputError(f"{archives[0]} is an archive; import it by itself")
        refuse_other_options((), *files)
        unused(["leave_out", "sync", "dry_run"], "on an archive, which is restored whole")
        restore(archives[0], library, output)
        return

    columns = {name: theirs for name, theirs in form.table.columns.items() if name in VECTOR_COLUMNS}
    vectors = {file: _check_vectors(file, columns) for file in files if holds_vectors(file, columns)}
    described = {
        file: field_table(file, form.table, leave_out, has_vectors=file in vectors)
        for file in files
        if (may_hold_fields(file) if file in vectors else holds_fields(file, form.table, form.user))
    }
    tables = [file for file in files if file not in vectors and file not in described]
    if described:
        taken = {*FIELD_COLUMNS, *(VECTOR_COLUMNS if described.keys() & vectors.keys() else ())}
        if unknown := None if tables else form.table.columns.keys() - taken:
            raise InvalidInputError(
                f"--columns names {min(unknown)!r}, which is not read; use {', '.join(sorted(taken))}"
            )
        others = {name: theirs for name, theirs in form.table.columns.items() if name not in taken}
        form = replace(form, table=replace(form.table, columns=others))
    applying = [*map(field_options, described), *(feedback_options(file, form.table) for file in tables)]
    refuse_other_options(set().union(*applying), *files)
    new_encoder = next((encoder_of(file) or "none" for file in vectors), None)
    if not (described or vectors):
        unused(["sync"], "without a catalogue")
    outcome = ImportCounts(dry_run=mode.dry_run)
    labelled = _check_labels(described, outcome)
    for file in files:
        outcome.passed_over |= {} if file in described else unread_columns(file, form.table, form.user)
    check_left_out(leave_out, outcome.passed_over)
    for file in described.keys() - vectors.keys():
        if not (labelled[file] or mode.sync):
            raise InvalidInputError(f"{file}: it gives no tags and no fields{column_lines({}, outcome.passed_over)}")

    @cache
    def count_rows(scale: Scale) -> dict[Path, Counter[str]]:
        return {file: _check_rows(file, scale, form, outcome) for file in tables}

    def arriving() -> Iterator[str]:
        return (id_ for file in vectors for ids, _ in read_vectors(file, columns) for id_ in ids)

    creates = bool(vectors or library.encoder)
    if creates and is_new(library):
        # A library keeps its scale, so it is made only once the tables are known to fit.
        counts = count_rows(library.scale or DEFAULT_SCALE)
        if mode.dry_run:
            outcome.changed = outcome.labelled
            _tell_plan(vectors, counts, outcome, output)
            return
        library = replace(library, encoder=library.encoder or new_encoder)
    with connect(library, creates=creates) as connection:
        client = connection.client
        status = client.status()
        _check_fit(vectors, status)
        if described:
            connection.settle(patience=60)  # The table is compared with the library as it is now.
            types = client.request("GET", "fields")["fields"]
            for table in described.values():
                table.settle(types)
            labelled = _check_labels(described, outcome)
        scale = Scale.parse(status.scale)
        counts = count_rows(scale)
        known = KnownImages(client, arriving())
        matches = {file: known.match(names) for file, names in counts.items()}
        for file in tables:
            if matches[file].ambiguous:
                _check_rows(file, scale, form, outcome, matches[file])  # It raises the error, with the lines.
        named = {file: NO_MATCHES if file in vectors else known.match(names) for file, names in labelled.items()}
        for file, found in named.items():
            if found.ambiguous:
                raise InvalidInputError(f"{file}: {next(iter(found.ambiguous.values()))}")
        gone: list[str] = []
        back: list[str] = []
        if mode.sync:
            listed = {named[file].ids.get(id_, id_) for file, table in described.items() for id_ in table.ids}
            gone, back = synchronized(client, listed.union(arriving()), force=mode.force)
        outcome.hidden, outcome.hidden_examples, outcome.restored = len(gone), gone[:EXAMPLES], len(back)
        for file, names in (labelled | counts).items():
            if file not in vectors:
                _count_matches(names, (named | matches)[file], known, outcome)
        labels = {
            file: changes(client, checked(described[file].rows(), file), named[file].ids)
            for file, names in labelled.items()
            if names
        }
        if mode.dry_run:
            outcome.changed = sum(1 for each in labels.values() for _ in each)
            _tell_plan(vectors, counts, outcome, output)
            return
        first_imported = cache(lambda file: _first_imported(client, file, outcome))
        # A row's own `hidden` is later than this, and so has the last word.
        if send_labels(client, listing_changes(gone, back), status.time):
            connection.settle(patience=60)
        # Labels wait for their image, so one that is hidden or filtered out never shows.
        for file, changed in labels.items():
            with progress_bar(f"Labelling from {file.name}") as bar:
                as_of = first_imported(file) if file in vectors else client.status().time
                outcome.changed += send_labels(client, bar.counting(changed), as_of)
        for file, (count, _) in vectors.items():
            with progress_bar(f"Importing {file.name}", count) as bar:
                pairs = (pair for block in read_vectors(file, columns) for pair in zip(*block, strict=True))
                imported = first_imported(file)
                outcome.images += client.add_vectors(bar.counting(pairs), imported=imported, wait=True)
        for file, names in counts.items():
            with progress_bar(f"Importing {file.name}", names.total()) as bar:
                _send_rows(client, file, bar.counting(_rows(file, scale, form, matches[file])), outcome)
        connection.settle(patience=60)
    tell(vars(outcome), summary(outcome), output)


def _check_vectors(file: Path, columns: dict[str, str]) -> tuple[int, int]:
    """Checks a file of vectors, and returns their number and width."""
    count = width = 0
    with progress_bar(f"Checking {file.name}") as bar:
        for ids, block in read_vectors(file, columns):
            long = [row for row, id_ in enumerate(ids, count + 1) if len(id_) > LONGEST_ID]
            if long:
                raise InvalidInputError(f"{file}, row {long[0]}: the id has over {LONGEST_ID} characters")
            count += len(ids)
            width = block.shape[1]
            bar.advance(len(ids))
    if not count:
        raise InvalidInputError(f"{file}: it holds no vectors")
    return count, width


def _check_labels(tables: dict[Path, FieldTable], outcome: ImportCounts) -> dict[Path, Counter[str]]:
    """Checks the tables of tags and fields, and returns the images that each names."""
    named: dict[Path, Counter[str]] = {file: Counter() for file in tables}
    misfits = []
    for file, table in tables.items():
        outcome.fields |= table.types
        outcome.passed_over |= table.passed_over
        for row in checked(table.rows(), file) if table.types else ():
            named[file][row.image] += 1
            misfits += [f"{file.name}:{row.line}, {row.image!r}: {each}" for each in row.misfits]
    outcome.labelled = sum(map(len, named.values()))
    outcome.misfits, outcome.misfit_examples = len(misfits), misfits[:MISFITS_NAMED]
    return named


def _tell_plan(
    vectors: dict[Path, tuple[int, int]], counts: dict[Path, Counter[str]], outcome: ImportCounts, output: OutputOptions
) -> None:
    outcome.images = sum(count for count, _ in vectors.values())
    outcome.interactions = sum(names.total() for names in counts.values()) - outcome.ratings
    tell(vars(outcome), summary(outcome), output)


def _check_fit(vectors: dict[Path, tuple[int, int]], status: Status) -> None:
    wanted = status.width
    for file, (_, width) in vectors.items():
        accept_encoder(encoder_of(file), status.encoder, str(file))
        wanted = wanted or width
        if width != wanted:
            raise InvalidInputError(
                f"{file}: its vectors have {width} numbers and the library's have {wanted}; "
                "make them with the library's encoder, or start another library with --data"
            )


def _check_rows(
    file: Path, scale: Scale, form: RatingFormat, outcome: ImportCounts, matches: Matches = NO_MATCHES
) -> Counter[str]:
    """Checks a table, and returns the number of rows for each image that it names."""
    empty = 0

    def count_empty(_: BadRow) -> None:
        nonlocal empty
        empty += 1

    with progress_bar(f"Checking {file.name}") as bar:
        names = Counter[str]()
        for row in bar.counting(_rows(file, scale, form, matches, count_empty)):
            names[row.image] += 1
            outcome.ratings += outcome.dry_run and isinstance(row, RatingRow)
    if not names:
        cause = "every rating is empty" if empty else "it has a header and no ratings or interactions"
        raise InvalidInputError(f"{file}: {cause}; check that it is the right file, and the right column")
    outcome.empty += empty
    return names


def _count_matches(names: Counter[str], matches: Matches, known: KnownImages, outcome: ImportCounts) -> None:
    for name, count in names.items():
        id_ = matches.ids.get(name, name)
        if id_ not in known:
            outcome.unmatched += count
            outcome.examples = list(dict.fromkeys([*outcome.examples, id_]))[:EXAMPLES]
        elif id_ != name:
            outcome.matched += count
            if len(outcome.matched_examples) < EXAMPLES:
                outcome.matched_examples[name] = id_


def _rows(
    file: Path,
    scale: Scale,
    form: RatingFormat,
    matches: Matches,
    on_unrated: Callable[[BadRow], None] = lambda _: None,
) -> Iterator[FeedbackRow]:
    source = form.from_scale
    latest = clock.stamp() + clock.SKEW

    def accepted(row: FeedbackRow) -> FeedbackRow | BadRow:
        if isinstance(row, RatingRow) and row.rating not in (source or scale):
            remedy = "check --from-scale" if source else "pass --from-scale LOW:HIGH, or --scale for a new library"
            if form.table.wide:
                remedy += f", or remove the column if {row.user!r} did not rate {row.image!r}"
            return BadRow(row.line, f"rating {row.rating:g} is outside the scale {source or scale}; {remedy}")
        if row.time is not None and not 0 <= row.time <= latest:
            return BadRow(row.line, "its time is before 1970 or in the future; check --dates")
        if max(len(row.user), len(row.image)) > LONGEST_ID:
            return BadRow(row.line, f"an id has over {LONGEST_ID} characters")
        if row.image in matches.ambiguous:
            return BadRow(row.line, matches.ambiguous[row.image])
        if row.image in matches.ids:
            row = row._replace(image=matches.ids[row.image])
        if source and isinstance(row, RatingRow):
            return row._replace(rating=scale.converted(row.rating, source))
        return row

    rows = read_feedback(file, form.table.columns, user=form.user, user_column=USER_COLUMN, **form.table.reading())
    return checked((row if isinstance(row, BadRow) else accepted(row) for row in rows), file, on_unrated)


def _send_rows(client: Client, file: Path, rows: Iterator[FeedbackRow], outcome: ImportCounts) -> None:
    imported = _first_imported(client, file, outcome)
    while batch := list(islice(rows, 10_000)):
        route = "ratings" if isinstance(batch[0], RatingRow) else "interactions"
        accepted = client.request("POST", route, {route: [*map(_as_json, batch)], "imported": imported})["accepted"]
        if route == "ratings":
            outcome.ratings += accepted
        else:
            outcome.interactions += accepted
        outcome.erased += len(batch) - accepted
        while client.status().lag > 100_000:
            time.sleep(0.2)


def _as_json(row: FeedbackRow) -> dict[str, Any]:
    said = {"rating": row.rating} if isinstance(row, RatingRow) else {"type": row.type}
    return {"user": row.user, "image": row.image, **said, "time": None if row.time is None else row.time / clock.SECOND}


def _first_imported(client: Client, file: Path, outcome: ImportCounts) -> datetime:
    first = client.request("POST", "imports", {"digest": digest_of(file)})
    if first["again"]:
        outcome.again.append(str(file))
    return datetime.fromisoformat(first["time"])
