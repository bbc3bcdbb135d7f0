"""A table of images and their labels."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Unpack

from stream_app.transfer.tables.reading import IMAGE, UNNAMED, BadRow, Heading, Options, read_table

_COLUMNS = (
    IMAGE._replace(aliases=(*IMAGE.aliases, "id")),
    Heading("label", aliases=("class", "class name", "category", "tag")),
)


class LabelRow(NamedTuple):
    line: int
    image: str
    label: str


def read_labels(
    path: Path, columns: Mapping[str, str] = UNNAMED, **options: Unpack[Options]
) -> Iterator[LabelRow | BadRow]:
    for row in read_table(path, _COLUMNS, columns, **options):
        yield row if isinstance(row, BadRow) else LabelRow(row.line, *row.values)
