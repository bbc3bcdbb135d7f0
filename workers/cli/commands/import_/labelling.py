"""Importing tags and fields, and matching a table's names to the library's images."""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from eyeful import Client, Image
from eyeful.arguments import in_batches
from stream_app.core.errors import InvalidInputError
from stream_app.library.validation import LabelInput
from stream_app.transfer.tables.headers import Heading, OthersFinder
from stream_app.transfer.tables.image_fields import ID, LABEL_COLUMNS, TAGS, FieldTable, Labelled
from stream_app.transfer.tables.matching import Matches, match_images
from stream_app.transfer.tables.ratings import RATING, TIME, TYPE, USER
from stream_app.transfer.tables.reading import IMAGE, PARQUET, Row, read_found
from stream_app.transfer.vectors.npz import other_arrays
from stream_app.transfer.vectors.reading import vector_columns
from workers.cli.options import TableOptions


class KnownImages:
    """The library is listed only for a table that has a name which is no id."""

    def __init__(self, client: Client, arriving: Iterable[str]) -> None:
        self._client = client
        self._unread_arriving = arriving
        self._found: set[str] = set()

    def __contains__(self, id_: str) -> bool:
        return id_ in self._found or id_ in self._files

    def match(self, names: Collection[str]) -> Matches:
        # A look-up also knows the former ids of moved photos, which no listing has.
        self._found.update(name for name, image in zip(names, self._client.look_up(names), strict=True) if image)
        matches = match_images(names, {} if self._found.issuperset(names) else self._files)
        for name in self._found:
            matches.ids.pop(name, None)
            matches.ambiguous.pop(name, None)
        return matches

    @cached_property
    def _files(self) -> dict[str, str | None]:
        images = [*self._client.images(), *self._client.images(hidden=True)]
        return dict.fromkeys(self._unread_arriving) | {image.id: image.path for image in images}


FIELD_COLUMNS = (ID.name, *LABEL_COLUMNS)
UNLISTED = "unlisted"


def holds_fields(file: Path, table: TableOptions, user: str | None) -> bool:
    """Whether a table describes images. A table of ratings that lacks a column must not pass for one."""
    if table.wide or _others(file, table, _feedback_columns(user)) is not None:
        return False
    if _others(file, table, [ID, TAGS._replace(optional=False)]) is not None:
        return True
    has_id = _others(file, table, [ID._replace(aliases=())]) is not None
    return has_id and (ID.name in table.columns or _others(file, table, [RATING]) is None)


def field_table(file: Path, table: TableOptions, leave_out: Collection[str], *, has_vectors: bool) -> FieldTable:
    """The tags and fields of a table, or of a Parquet file of vectors."""
    columns = {name: theirs for name, theirs in table.columns.items() if name in FIELD_COLUMNS}
    if not has_vectors:
        return FieldTable(file, columns=columns, leave_out=leave_out, **table.reading())
    return FieldTable(file, columns=columns, leave_out=leave_out, unread=vector_columns(file, table.columns))


def unread_columns(file: Path, table: TableOptions, user: str | None) -> dict[str, str]:
    """What is not read of an npz file or a table of ratings, each with the reason."""
    if file.suffix.lower() == ".npz":
        return dict.fromkeys(other_arrays(file), "an npz file gives only vectors; put tags and fields in a table")
    others = None if table.wide else _others(file, table, [*_feedback_columns(user), TIME])
    return dict.fromkeys(filter(None, others or ()), "a table of ratings or interactions gives no fields")


def may_hold_fields(vectors: Path) -> bool:
    return vectors.suffix.lower() in PARQUET


def changes(client: Client, rows: Iterable[Labelled], ids: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    """The labels of the rows that say something other than the library does. `ids` replace some images' names."""
    for batch in in_batches(rows):
        names = [ids.get(row.image, row.image) for row in batch]
        for id_, row, image in zip(names, batch, client.look_up(names), strict=True):
            if not (image and _has(image, row.labels)):
                yield {"id": id_, **msgspec.to_builtins(row.labels)}


def _has(image: Image, labels: LabelInput) -> bool:
    # Python takes True for 1.
    fields = ((image.fields.get(name), value) for name, value in (labels.fields or {}).items())
    has_fields = all(own == value and isinstance(own, bool) == isinstance(value, bool) for own, value in fields)
    return has_fields and labels.hidden in (None, image.hidden) and labels.tags in (None, list(image.tags))


def synchronized(client: Client, listed: Collection[str], *, force: bool) -> tuple[list[str], list[str]]:
    """The images that a catalogue no longer lists, and those that it lists again, which were hidden for that."""
    present = {image.id for image in client.look_up(listed) if image}
    shown = [image.id for image in client.images()]
    gone = [id_ for id_ in shown if id_ not in present]
    if 2 * len(gone) > len(shown) and not force:
        raise InvalidInputError(
            f"--sync would hide {len(gone):,} of {len(shown):,} images, such as {gone[0]!r}; "
            "check that the table is whole, or pass --force"
        )
    unlisted = (image.id for image in client.images(hidden=True) if image.fields.get(UNLISTED))
    return gone, [id_ for id_ in unlisted if id_ in present]


def listing_changes(gone: Iterable[str], back: Iterable[str]) -> Iterator[dict[str, Any]]:
    """The labels that hide and show those. The mark keeps an image that was hidden for another reason hidden."""
    yield from ({"id": id_, "hidden": True, "fields": {UNLISTED: True}} for id_ in gone)
    yield from ({"id": id_, "hidden": False, "fields": {UNLISTED: None}} for id_ in back)


def send_labels(client: Client, labels: Iterable[dict[str, Any]], as_of: datetime) -> int:
    sent = 0
    for batch in in_batches(labels):
        sent += client.request("PATCH", "images", {"images": [each | {"time": as_of} for each in batch]})["accepted"]
        while client.status().lag > 100_000:
            time.sleep(0.2)
    return sent


def _feedback_columns(user: str | None) -> list[Heading]:
    return [USER._replace(optional=user is not None), IMAGE, RATING, TYPE]


def _others(file: Path, table: TableOptions, wanted: Sequence[Heading]) -> list[str] | None:
    """The names of the table's other columns, or None if it lacks a wanted one. No cell is judged."""
    lenient = [column._replace(kind="cell", sparse=True) for column in wanted]
    names = {column.name: table.columns[column.name] for column in wanted if column.name in table.columns}
    with suppress(InvalidInputError):
        rows = read_found(file, OthersFinder(lenient, names, table.header), table.reading())
        return next(([name for name, _ in row.values[-1]] for row in rows if isinstance(row, Row)), [])
    return None
