"""The header of a table: which row it is, and which of its columns are the wanted ones."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from stream_app.core.errors import InvalidInputError
from stream_app.transfer.tables.cells import BadRow, is_missing

HEADER_SEARCH_ROWS = 100
UNREAD = object()  # the cell of a column that another is read in place of
PICTURE = re.compile(r"(?i).+\.(jpe?g|png|gif|bmp|tiff?|webp|avif|hei[cf]|jxl|dng|cr[23]|nef|arw|raf|orf|rw2|pef)")
_NUMBER = re.compile(r"[-+]?[\d.,]+")


class Heading(NamedTuple):
    """A wanted column. A file may lack an `optional` one, whose rows then hold `default`.

    Only a `sparse` one may have empty cells, which are read as None, or one that `skips_row` when it is empty. One
    that is `instead_of` another is read if the file lacks that other or --columns names this one. Whichever of the
    two is not read holds None. `remedy` is a further one to offer when the file lacks the column.
    """

    name: str
    kind: Literal["text", "number", "time", "cell"] = "text"
    aliases: tuple[str, ...] = ()
    optional: bool = False
    sparse: bool = False
    skips_row: bool = False
    default: object = None
    instead_of: str | None = None
    remedy: str = ""


class Likeness(NamedTuple):
    """How much a row looks like the header. The greater one is the likelier."""

    is_header: bool = False
    wanted_names: int = 0
    filled_cells: int = 0


def folded(name: object) -> str:
    """A column's name without its letter case, spaces and punctuation.

    >>> folded(" User ID"), folded("userId"), folded("user_id")
    ('userid', 'userid', 'userid')
    """
    return "" if name is None else re.sub(r"[\W_]+", "", str(name).casefold())


class ColumnFinder:
    """A search for the wanted `columns`. `names` maps their names to the file's, as --columns does.

    `given_header` is for a file that has none.
    """

    def __init__(self, columns: Sequence[Heading], names: Mapping[str, str], given_header: Sequence[str] = ()) -> None:
        ours = [column.name for column in columns]
        if unknown := [name for name in names if name not in ours]:
            raise InvalidInputError(f"--columns names {unknown[0]!r}, which is not read; choose from {listed(ours)}")
        self.columns = columns
        self.given_header = list(given_header)
        self._names = names
        self._defaults = [column.default if column.optional else UNREAD for column in columns]

    def is_header(self, row: Sequence[object]) -> bool:
        """Whether `row` can be the header."""
        found = [column for column in self.columns if self._candidates(column, row)]
        return bool(found) and all(column in found for column in self._read_from(row) if self._needed(column))

    def likeness(self, row: Sequence[object]) -> Likeness:
        return Likeness(
            is_header=self.is_header(row),
            wanted_names=sum(bool(self._candidates(column, row)) for column in self.columns),
            # The first counts even if it is empty, as R and pandas leave it in a header.
            filled_cells=sum(bool(folded(cell)) for cell in row[1:]) + (not _is_blank(row)),
        )

    def find_header(self, head: Sequence[Sequence[object]]) -> int:
        """The position of the first header in `head`. If there is none, the likeliest row's, for an error to quote."""
        if all(map(_is_blank, head)):
            raise InvalidInputError("it is empty; save it again with a header and its rows")
        for position, row in enumerate(head):
            if self.is_header(row):
                return position
        return max(range(len(head)), key=lambda position: self.likeness(head[position]))

    def data_above_header(self, above: Sequence[Sequence[object]], header: Sequence[object]) -> list[BadRow]:
        """The rows just above the header that hold data and not a title, as when a sort took the header along."""
        patterns = {
            position: r"[-+\d., ]+" if column.kind == "number" else r"(?s).+"
            for column, position in zip(self.columns, self.positions(header), strict=False)
            if position is not None and self._needed(column)
        }
        if len(patterns) < 2:  # One filled cell is as likely a title.
            return []
        last_blank_line = max((line for line, row in enumerate(above, 1) if _is_blank(row)), default=0)
        return [
            BadRow(line, "it looks like data, above the header; move the header up, or put an empty row under a title")
            for line, row in enumerate(above[last_blank_line:], last_blank_line + 1)
            if all(re.fullmatch(pattern, _text(row, position)) for position, pattern in patterns.items())
        ]

    def positions(self, header: Sequence[object]) -> list[int | None]:
        """The position of each wanted column in `header`, or None for one that is absent or not read."""
        read = self._read_from(header)
        positions = [self._position(column, header) if column in read else None for column in self.columns]
        for position in positions:
            if position is not None and positions.count(position) > 1:
                raise InvalidInputError(
                    f"the column {header[position]!r} would be read twice; give each of --columns its own"
                )
        return positions

    def pick(self, positions: Sequence[int | None], row: Sequence[object], _header: Sequence[object]) -> list[object]:
        """The row's cell for each wanted column."""
        return [
            default if position is None else row[position]
            for default, position in zip(self._defaults, positions, strict=True)
        ]

    def _read_from(self, header: Sequence[object]) -> list[Heading]:
        """The wanted columns, with only one of each pair of alternatives."""
        present = {column.name for column in self.columns if self._candidates(column, header)}
        unread = set()
        for column in self.columns:
            if column.instead_of:
                has_usual = column.instead_of in present or column.instead_of in self._names
                stands_in = column.name in self._names or (column.name in present and not has_usual)
                unread.add(column.instead_of if stands_in else column.name)
        return [column for column in self.columns if column.name not in unread]

    def _position(self, column: Heading, header: Sequence[object]) -> int | None:
        found = self._candidates(column, header)
        if len(found) > 1:
            raise InvalidInputError(
                f"the columns {listed(header[position] for position in found)} could each be the {column.name}; "
                f"rename one, or pass --columns {column.name}=NAME"
            )
        if not found and self._needed(column):
            raise InvalidInputError(self._header_advice(header) or self._column_advice(column, header))
        return found[0] if found else None

    def _column_advice(self, column: Heading, header: Sequence[object]) -> str:
        options = [f"{each.name}=NAME" for each in self.columns if column.name in (each.name, each.instead_of)]
        advice = (
            f"it has no column {self._names.get(column.name, column.name)!r} among {listed(header)}; "
            f"pass --columns {' or '.join(options)}"
        )
        if column.remedy:
            advice += f", or {column.remedy}"
        if any(each.skips_row and not self._candidates(each, header) for each in self.columns):
            advice += ", or --wide if it has a column for each image or for each user"
        return f"{advice}. If it has no header, name its columns in order with --header NAME,NAME,..."

    def _header_advice(self, row: Sequence[object]) -> str | None:
        """The --header that would fit, if the row is data. Its order is only likely, so the user has to pass it."""
        cells = [_text(row, position).strip() for position in range(len(row))]
        pictures = [position for position, cell in enumerate(cells) if PICTURE.fullmatch(cell)]
        is_data = len(pictures) == 1 or (not pictures and any(map(_NUMBER.fullmatch, cells)))
        numbered_by_pandas = cells == list(map(str, range(len(cells))))
        is_header = numbered_by_pandas or not all(cells[:1]) or self.likeness(row).wanted_names
        if not is_data or is_header or not 2 <= len(cells) <= 6:
            return None
        names = [column.name for column in self.columns if not column.instead_of]
        lacks_user = names[0] == "user" and (len(cells) == 2 or (self.columns[0].optional and pictures == [0]))
        if lacks_user:
            names.remove("user")
        if pictures and "image" in names:
            names.remove("image")
            names.insert(pictures[0], "image")
        stand_ins = {column.instead_of: column.name for column in self.columns if column.instead_of}
        header = [
            stand_ins.get(name, name) if cell.isalpha() and not is_missing(cell) else name
            for name, cell in zip(names + ["other"] * len(cells), cells, strict=False)
        ]
        option = f"--header {','.join(header)}" + (
            " --user NAME" if lacks_user and self._needed(self.columns[0]) else ""
        )
        return f"it seems to have no header, only rows like {listed(cells)}; if that is their order, pass {option}"

    def _needed(self, column: Heading) -> bool:
        return not column.optional or column.name in self._names

    def _candidates(self, column: Heading, header: Sequence[object]) -> list[int]:
        if column.name in self._names:
            given = self._names[column.name]
            exact = [position for position, cell in enumerate(header) if cell == given]
            return exact or _matches(header, {folded(given)})
        taken = set(map(folded, self._names.values()))
        own_name = {folded(column.name)} - taken
        aliases = set(map(folded, column.aliases)) - taken
        return _matches(header, own_name) or _matches(header, aliases)


def _is_blank(row: Sequence[object]) -> bool:
    return not any(map(folded, row))


def _text(row: Sequence[object], position: int) -> str:
    return "" if position >= len(row) or row[position] is None else str(row[position])


def _matches(header: Sequence[object], names: set[str]) -> list[int]:
    return [position for position, cell in enumerate(header) if folded(cell) in names]


def listed(names: Iterable[object]) -> str:
    shown = [repr(str(name)[:40]) for name in names if name not in (None, "")]
    return ", ".join(shown[:20]) + (", ..." if shown[20:] else "")


class OthersFinder(ColumnFinder):
    """A search that also picks every other column, as a last value of names with their cells.

    Those named in `unread` are not picked at all. One that is `unwanted` is never taken for a wanted column.
    """

    def __init__(
        self,
        columns: Sequence[Heading],
        names: Mapping[str, str],
        header: str | None = None,
        *,
        unread: Collection[str] = (),
        unwanted: Collection[str] = (),
    ) -> None:
        super().__init__(columns, names, header.split(",") if header else ())
        self._unread = unread
        self._unwanted = set(map(folded, unwanted))

    def positions(self, header: Sequence[object]) -> list[int | None]:
        wanted = super().positions(header)
        others = [position for position, name in enumerate(header) if name not in self._unread]
        return wanted + [position for position in others if position not in wanted]

    def pick(self, positions: Sequence[int | None], row: Sequence[object], header: Sequence[object]) -> list[object]:
        count = len(self.columns)
        others = [(_name(header[position]), row[position]) for position in positions[count:] if position is not None]
        return [*super().pick(positions[:count], row, header), others]

    def _candidates(self, column: Heading, header: Sequence[object]) -> list[int]:
        return [each for each in super()._candidates(column, header) if folded(header[each]) not in self._unwanted]


def _name(cell: object) -> str:
    return "" if cell is None else str(cell).strip()
