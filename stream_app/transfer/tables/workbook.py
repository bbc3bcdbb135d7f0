"""Rows of an Excel workbook."""

import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import BadZipFile

import openpyxl

from stream_app.core.errors import InvalidInputError
from stream_app.transfer.tables.cells import BadRow, Row, SpoiltCell
from stream_app.transfer.tables.headers import HEADER_SEARCH_ROWS, ColumnFinder, Likeness

# openpyxl has no error of its own for a broken file. The XML parsers' errors are kinds of SyntaxError.
_DAMAGE = (BadZipFile, zlib.error, EOFError, LookupError, OSError, RuntimeError, SyntaxError, TypeError, ValueError)
_ZERO_PADDING = re.compile(r"00+(?=;|$)")  # the number format that shows 7 as 007
_BATCH = 100


def read_workbook(path: Path, finder: ColumnFinder, sheet: str | None) -> Iterator[Row | BadRow]:
    with path.open("rb") as file:
        try:
            yield from _rows(_choose_sheet(_sheets(file), finder, sheet), finder)
        except _DAMAGE as error:
            raise InvalidInputError(
                f"it is cut short, locked by a password or not a workbook ({error}); save it again as .xlsx or CSV"
            ) from None


def _sheets(file: BinaryIO) -> list[Any]:
    with _without_warnings():
        return openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False).worksheets


def _choose_sheet(sheets: list[Any], finder: ColumnFinder, name: str | None) -> Any:
    if name is not None:
        found = [each for each in sheets if each.title.strip().casefold() == name.strip().casefold()]
        if not found:
            raise InvalidInputError(f"it has no sheet {name!r}; pass --sheet with one of {_titles(sheets)}")
        return found[0]
    likeness = {each: max(map(finder.likeness, _head(each)), default=Likeness()) for each in sheets}
    found = [each for each in sheets if likeness[each].is_header or (finder.given_header and _head(each))]
    if len(found) > 1:
        raise InvalidInputError(f"the sheets {_titles(found)} each hold such a table; pass --sheet NAME")
    return max(sheets, key=likeness.__getitem__)


def _titles(sheets: list[Any]) -> str:
    return ", ".join(repr(each.title) for each in sheets)


def _rows(sheet: Any, finder: ColumnFinder) -> Iterator[Row | BadRow]:
    head = _head(sheet)
    start = -1 if finder.given_header else finder.find_header(head)
    header = [*finder.given_header] or head[start]
    positions = finder.positions(header)
    yield from finder.data_above_header(head[: max(start, 0)], header)
    for line, cells in islice(enumerate(_values(sheet), 1), start + 1, None):
        if cells != header and any(cell not in (None, "") for cell in cells):
            yield Row(line, finder.pick(positions, cells + [None] * (len(header) - len(cells)), header))


def _head(sheet: Any) -> list[list[object]]:
    return list(islice(_values(sheet), HEADER_SEARCH_ROWS))


def _values(sheet: Any) -> Iterator[list[object]]:
    # Some programs record too small a size, and openpyxl would stop there without a word.
    sheet.reset_dimensions()
    rows = sheet.iter_rows()
    while True:
        # In batches, since a yield inside the block would silence the caller's warnings too.
        with _without_warnings():
            batch = [[_value(cell) for cell in row] for row in islice(rows, _BATCH)]
        if not batch:
            return
        yield from batch


def _without_warnings() -> AbstractContextManager[None]:
    """A block in which openpyxl does not warn of what saving would lose, since nothing is saved."""
    return warnings.catch_warnings(action="ignore", category=UserWarning)


def _value(cell: Any) -> object:
    value = cell.value
    if cell.data_type == "e":
        return SpoiltCell(value)
    if isinstance(value, str):
        return value.strip()
    if type(value) is not int:
        return value
    if value >= 10**15:
        return float(value)  # Excel keeps 15 digits, and a float this long is refused as an id.
    zeros = _ZERO_PADDING.match(cell.number_format)
    return str(value).zfill(zeros.end()) if zeros else value
