"""A table of ratings with a column for each image, or for each user."""

import re
from collections.abc import Iterable, Iterator, Sequence

from stream_app.core.errors import InvalidInputError
from stream_app.transfer.tables.cells import BadRow, Row
from stream_app.transfer.tables.headers import PICTURE, UNREAD, ColumnFinder, Heading, folded, listed
from stream_app.transfer.tables.spreadsheet import unescape

# The wanted columns of every table of ratings begin with these.
_USER, _IMAGE, _RATING = range(3)
_GRID_QUESTION = re.compile(r"(?s).*\[(.+)\]")  # Google Forms writes "How good is it? [a.jpg]".


class WideFinder(ColumnFinder):
    """A search for the column of users or of images. After the wanted columns, it finds and picks those of ratings."""

    def is_header(self, row: Sequence[object]) -> bool:
        has_ids = any(self._candidates(column, row) for column in self.columns[:_RATING])
        return (has_ids and len(row) > 1) or len(_pictures(row)) > 1

    def positions(self, header: Sequence[object]) -> list[int | None]:
        positions = super().positions(header)
        pictures = _pictures(header)
        if positions[_USER] is None and not folded(header[0]) and len(pictures) == len(header) - 1:
            positions[_USER] = 0  # R and pandas leave the column of row names unnamed.
        has_user = positions[_USER] is not None
        has_image = positions[_IMAGE] is not None
        if has_user and has_image:
            raise InvalidInputError("it has a column of users and one of images; leave out --wide, or remove one")
        if not (has_user or has_image or self.columns[_USER].optional):
            raise InvalidInputError(
                f"it has no column of users or of images among {listed(header)}; "
                "pass --columns user=NAME or image=NAME, or add such a column to the header"
            )
        named = [position for position, cell in enumerate(header) if folded(cell)]
        return positions + [position for position in pictures or named if position not in positions]

    def pick(self, positions: Sequence[int | None], row: Sequence[object], header: Sequence[object]) -> list[object]:
        count = len(self.columns)
        ratings = [(header[position], row[position]) for position in positions[count:] if position is not None]
        return [*super().pick(positions[:count], row, header), ratings]

    def one_for_each_rating(self, rows: Iterable[Row | BadRow]) -> Iterator[Row | BadRow]:
        for row in rows:
            if isinstance(row, BadRow):
                yield row
                continue
            *shared, ratings = row.values
            in_header = _IMAGE if shared[_IMAGE] is UNREAD else _USER
            for name, rating in ratings:
                values = shared.copy()
                values[in_header] = _id_in(name)
                values[_RATING] = rating
                yield Row(row.line, values)

    def _needed(self, column: Heading) -> bool:
        return column.name in self._names

    def _candidates(self, column: Heading, header: Sequence[object]) -> list[int]:
        return [] if column.skips_row or column.instead_of else super()._candidates(column, header)


def _pictures(header: Sequence[object]) -> list[int]:
    return [position for position, cell in enumerate(header) if PICTURE.fullmatch(str(_id_in(cell)))]


def _id_in(name: object) -> object:
    if not isinstance(name, str):
        return name
    question = _GRID_QUESTION.fullmatch(name.strip())
    return question[1] if question and PICTURE.fullmatch(question[1]) else unescape(name.strip())
