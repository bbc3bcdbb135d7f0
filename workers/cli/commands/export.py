"""The `eyeful export` command."""

import io
from collections.abc import Iterator
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import click
import msgspec
from rich import filesize

from eyeful import Client, NotFoundError, UnavailableError
from stream_app.core import clock
from stream_app.core.disk import open_atomically, unique_draft
from stream_app.core.events import Rated
from stream_app.core.fields import period
from stream_app.transfer.archive_file import END, write_archive
from stream_app.transfer.event_table import EventRow, event_rows
from stream_app.transfer.exporting import Fact
from stream_app.transfer.tables.spreadsheet import write_csv
from workers.cli.connection import connect
from workers.cli.options import ClientOptions, OutputOptions, client_options, is_given, option
from workers.cli.output import tell
from workers.cli.parsing import parse_date
from workers.cli.reporting import reporting
from workers.cli.unused_options import is_on_command_line, not_with, only_with, unused
from workers.runtime.console import progress_bar


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--scores", is_flag=True, help="Write the user's score for every image, as CSV.")
@click.option("--events", is_flag=True, help="Write all ratings, interactions and picks, as CSV or Parquet.")
@click.option("--since", metavar="TIME", callback=parse_date, help="Only the events from this day or moment on.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@option("--user", default="me", help="Whose scores. Without --scores, write only this person's data.")
@client_options
@reporting
@only_with("events", "since")
@not_with("events", "scores", "user")
def export(
    file: Path,
    scores: bool,
    events: bool,
    since: str | None,
    force: bool,
    user: str,
    library: ClientOptions,
    output: OutputOptions,
) -> None:
    """Write the whole library to an archive, or its ratings to a FILE that ends in .csv.

    With --user, a .csv has only that person's ratings, and a .json has all that is held on them.
    """
    suffix = file.suffix.lower()
    if file.exists() and not force:
        raise click.UsageError(f"{file} exists; choose another name, or pass --force")
    if events:
        _write_events(file, since, library, output)
        return
    if suffix in (".xlsx", ".parquet", ".tsv", ".jsonl", ".npz"):
        raise click.UsageError("FILE is written as CSV, if it ends in .csv, or else as a zip; end it in one of those")
    if suffix == ".json":
        unused(["scores"], "on a .json file, since scores are written as CSV")
        if not is_given("user"):
            raise click.UsageError("a .json FILE holds one person's data; pass --user NAME, or end it in .csv or .zip")
    elif not scores and suffix != ".csv":
        unused(["user"], "on an archive, which holds everyone's data (a .json or .csv FILE holds one person's)")
    # A variable that is set for the other commands must not cut a backup down to one person.
    is_personal = scores or suffix == ".json" or is_on_command_line("user")
    if is_given("user") and not is_personal:
        click.echo(f"{file} will hold everyone's data, whatever EYEFUL_USER says", err=True)
    _write(file, scores, user if is_personal else None, library, output)


def _write(path: Path, scores: bool, user: str | None, library: ClientOptions, output: OutputOptions) -> None:
    """Writes the `user`'s data, or without one everyone's, in the format of `path`, whole or not at all."""
    with connect(library, scratch=path.parent) as connection, _whole_or_not_at_all(path) as file:
        client = connection.client
        if scores or path.suffix.lower() == ".csv":
            text = io.TextIOWrapper(file, "utf-8-sig", newline="")
            if scores and user is not None:
                _write_scores(client, user, text)
            else:
                write_csv(text, ["user", "image", "rating", "time"], _ratings(client, user))
            text.detach()
        elif user is not None:
            file.writelines(client.download("users/export", id=user))
        else:
            status = client.status()
            write_archive(file, status.encoder, status.scale, facts(client, "all"), lambda each: _upload(client, each))
    _tell_size(path, output)


def _write_events(path: Path, since: str | None, library: ClientOptions, output: OutputOptions) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise click.UsageError("--events are written as CSV or Parquet; end FILE in .csv or .parquet")
    start = period(since or "")
    with connect(library, scratch=path.parent) as connection, _whole_or_not_at_all(path) as file:
        decoded = map(msgspec.json.Decoder(Fact).decode, facts(connection.client, "events"))
        rows = event_rows(decoded, start.start if start else 0)
        if path.suffix.lower() == ".parquet":
            from stream_app.transfer.tables.parquet import write_parquet

            write_parquet(file, dict.fromkeys(EventRow._fields, "string") | {"rating": "double", "time": "time"}, rows)
        else:
            text = io.TextIOWrapper(file, "utf-8-sig", newline="")
            write_csv(text, EventRow._fields, rows)
            text.detach()
    _tell_size(path, output)


def _tell_size(path: Path, output: OutputOptions) -> None:
    size = path.stat().st_size
    tell({"file": str(path), "bytes": size}, f"Wrote {path} ({filesize.decimal(size)})", output)


def _write_scores(client: Client, user: str, text: io.TextIOWrapper) -> None:
    scores = client.scores(user, (image.id for image in client.images()))
    rows = [(each.image, round(each.score, 4), round(each.stddev or 0, 4)) for each in scores if each.score is not None]
    write_csv(text, ["image", "score", "stddev"], sorted(rows, key=lambda row: -row[1]))


def _ratings(client: Client, user: str | None) -> Iterator[tuple[str | float | datetime | None, ...]]:
    if user is not None:
        return ((user, each.image, each.rating, each.time) for each in client.ratings(user))
    ratings = map(msgspec.json.Decoder(Rated).decode, facts(client, "ratings"))
    return ((each.user, each.image, each.rating, clock.to_datetime(each.time)) for each in ratings)


def facts(client: Client, part: str) -> Iterator[bytes]:
    """The library's facts as lines of JSON. `part` is "all", "ratings" or "events"."""
    rest = b""
    with progress_bar("Exporting") as bar:
        for piece in client.download("archive", part=part):
            *lines, rest = (rest + piece).split(b"\n")
            bar.advance(len(lines))
            if END in lines:
                yield from lines[:-1]
                return
            yield from lines
    raise UnavailableError("the service broke the export off; its log has the cause")


def _upload(client: Client, digest: str) -> bytes | None:
    try:
        return b"".join(client.download("uploads", digest=digest))
    except NotFoundError:
        return None


def _whole_or_not_at_all(path: Path) -> AbstractContextManager[BinaryIO]:
    """The export's file. It holds people's ratings, so only its owner may read it."""
    return open_atomically(path, draft=unique_draft(path.parent), permissions=0o600)
