"""Which of a file's columns are the wanted ones."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from stream_app.core.errors import InvalidInputError
from stream_app.transfer.tables.rows import BadRow

HEAD = 100  # rows among which the header is looked for


class Column(NamedTuple):
    """A wanted column. A file may lack an `optional` one, whose rows then hold `default`.

    Only a `sparse` one may have empty cells, which are read as None.
    """

    name: str
    kind: Literal["text", "number", "time"] = "text"
    aliases: tuple[str, ...] = ()
    optional: bool = False
    sparse: bool = False
    default: object = None


def folded(name: object) -> str:
    """
    >>> folded(" User ID"), folded("userId"), folded("user_id")
    ('userid', 'userid', 'userid')
    """
    return "" if name is None else re.sub(r"[\W_]+", "", str(name).casefold())


class Wanted:
    """The wanted columns, and what the user said that the file calls them."""

    def __init__(self, columns: Sequence[Column], names: Mapping[str, str]) -> None:
        ours = [column.name for column in columns]
        if unknown := [name for name in names if name not in ours]:
            raise InvalidInputError(f"--columns names {unknown[0]!r}, which is not read; choose from {_listed(ours)}")
        self.columns = columns
        self._names = names

    def fits(self, row: Sequence[object]) -> bool:
        """Whether `row` can be the header."""
        found = [column for column in self.columns if self._candidates(column, row)]
        return bool(found) and all(column in found for column in self.columns if self._needed(column))

    def likeness(self, row: Sequence[object]) -> tuple[bool, int, int]:
        """Orders rows by how much they look like the header."""
        named = sum(bool(self._candidates(column, row)) for column in self.columns)
        return self.fits(row), named, sum(bool(folded(cell)) for cell in row)

    def find(self, head: Sequence[Sequence[object]]) -> int:
        """The position of the header among the first rows, or else of the row that an error should describe."""
        if not any(folded(cell) for row in head for cell in row):
            raise InvalidInputError("it is empty; save it again with a header and its rows")
        return max(range(len(head)), key=lambda at: (True,) if self.fits(head[at]) else self.likeness(head[at]))

    def strays(self, above: Sequence[Sequence[object]], header: Sequence[object]) -> list[BadRow]:
        """Rows just above the header that are data and no title, as when a sort took the header along."""
        shapes = {
            place: r"[-+\d., ]+" if column.kind == "number" else r"(?s).+"
            for column, place in zip(self.columns, self.places(header), strict=True)
            if place is not None and self._needed(column)
        }
        adjoining = takewhile(lambda numbered: any(map(folded, numbered[1])), reversed(list(enumerate(above, 1))))
        return [
            BadRow(line, "it looks like data, above the header; move the header up, or put an empty row under a title")
            for line, row in sorted(adjoining)
            if len(shapes) > 1 and all(re.fullmatch(shape, _text(row, place)) for place, shape in shapes.items())
        ]

    def places(self, header: Sequence[object]) -> list[int | None]:
        """Where each wanted column is in `header`."""
        places = [self._place(column, header) for column in self.columns]
        for place in places:
            if place is not None and places.count(place) > 1:
                raise InvalidInputError(
                    f"the column {header[place]!r} would be read twice; give each of --columns its own"
                )
        return places

    def pick(self, places: Sequence[int | None], row: Sequence[object]) -> list[object]:
        return [
            column.default if place is None else row[place] for column, place in zip(self.columns, places, strict=True)
        ]

    def _place(self, column: Column, header: Sequence[object]) -> int | None:
        found = self._candidates(column, header)
        if len(found) > 1:
            raise InvalidInputError(
                f"the columns {_listed(header[place] for place in found)} could each be the {column.name}; "
                f"rename one, or pass --columns {column.name}=NAME"
            )
        if not found and self._needed(column):
            raise InvalidInputError(
                f"it has no column {self._names.get(column.name, column.name)!r} among {_listed(header)}; "
                f"pass --columns {column.name}=NAME, or add a header if it has none"
            )
        return found[0] if found else None

    def _needed(self, column: Column) -> bool:
        return not column.optional or column.name in self._names

    def _candidates(self, column: Column, header: Sequence[object]) -> list[int]:
        if column.name in self._names:
            given = self._names[column.name]
            exact = [place for place, cell in enumerate(header) if cell == given]
            return exact or _matches(header, {folded(given)})
        taken = set(map(folded, self._names.values()))
        return _matches(header, {folded(column.name)} - taken) or _matches(
            header, set(map(folded, column.aliases)) - taken
        )


def _text(row: Sequence[object], place: int) -> str:
    return "" if place >= len(row) or row[place] is None else str(row[place])


def _matches(header: Sequence[object], names: set[str]) -> list[int]:
    return [place for place, cell in enumerate(header) if folded(cell) in names]


def _listed(names: Iterable[object]) -> str:
    shown = [repr(str(name)[:40]) for name in names if name not in (None, "")]
    return ", ".join(shown[:20]) + (", ..." if shown[20:] else "")
