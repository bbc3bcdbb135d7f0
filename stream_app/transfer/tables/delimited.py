"""Rows of CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from stream_app.core.errors import InvalidInputError
from stream_app.transfer.tables.cells import BadRow, Row
from stream_app.transfer.tables.headers import HEADER_SEARCH_ROWS, ColumnFinder, folded
from stream_app.transfer.tables.spreadsheet import unescape
from stream_app.transfer.tables.text import read_lines

_DELIMITERS = (",", ";", "\t", "|", "::")
# Where two fit as well, the comma or the space is likelier to be part of a number or a name.
_HEADERLESS_DELIMITERS = ("::", "\t", ";", "|", ",", " ")
_UNIT_SEPARATOR = "\x1f"  # It stands in for "::", since the csv module takes one character.
_MOVIELENS_FILE = re.compile(r"ratings\.dat|u\.data|u[1-5ab]\.(base|test)")
_MOVIELENS_ROW = re.compile(r"\d+(::|\t)\d+\1[\d.]+\1\d{9,10}\s*")
_LINES_IN_HEADER = 5  # A quoted name may hold line breaks.


class _Record(NamedTuple):
    line: int
    cells: list[str]
    has_line_break: bool


def read_delimited(path: Path, finder: ColumnFinder, encoding: str | None) -> Iterator[Row | BadRow]:
    with closing(read_lines(path, encoding)) as lines:
        head = list(islice(lines, HEADER_SEARCH_ROWS))
        if head and "\0" in head[0]:
            raise InvalidInputError(
                "it is not UTF-8 text; save it as CSV in UTF-8, or pass --encoding utf-16le or utf-16be if it is that"
            )
        names = finder.given_header
        if not names and head and _MOVIELENS_FILE.fullmatch(path.name) and _MOVIELENS_ROW.fullmatch(head[0]):
            names = ["user", "image", "rating", "time"]
        if names:
            yield from _rows(_records(chain(head, lines), _delimiter_for(len(names), head), 1), names, finder)
            return
        start, delimiter = _find_header(head, finder)
        records = _records(chain(head[start:], lines), delimiter, start + 1)
        header = next(records)
        if isinstance(header, BadRow):
            raise InvalidInputError(f"line {header.line}: {header.cause}")
        yield from finder.data_above_header([_split([line], delimiter) for line in head[:start]], header.cells)
        yield from _rows(records, header.cells, finder)


def _find_header(head: list[str], finder: ColumnFinder) -> tuple[int, str]:
    """The header's position in `head`, and the delimiter that brings out the wanted names in it.

    A sniffer goes by how regular the rows are, so a title, or commas in ids and numbers, can mislead it.
    """
    rows = []
    delimiters = []
    for start in range(len(head)):
        splits = {delimiter: _split(head[start : start + _LINES_IN_HEADER], delimiter) for delimiter in _DELIMITERS}
        delimiter, row = max(splits.items(), key=lambda split: finder.likeness(split[1]))
        rows.append(row)
        delimiters.append(delimiter)
        if finder.is_header(row):
            break
    start = finder.find_header(rows)
    return start, delimiters[start]


def _delimiter_for(width: int, head: list[str]) -> str:
    """The delimiter that comes nearest to parting each line into `width` cells."""
    return min(_HEADERLESS_DELIMITERS, key=lambda each: sum(abs(len(_split([line], each)) - width) for line in head))


def _split(lines: list[str], delimiter: str) -> list[str]:
    record = next(_records(lines, delimiter, 1))
    return [] if isinstance(record, BadRow) else record.cells


def _records(lines: Iterable[str], delimiter: str, first_line: int) -> Iterator[_Record | BadRow]:
    last_read = ""

    def remembered_lines() -> Iterator[str]:
        nonlocal last_read
        for text in lines:
            last_read = text
            yield text.replace("::", _UNIT_SEPARATOR) if delimiter == "::" else text

    character = delimiter.replace("::", _UNIT_SEPARATOR)
    reader = csv.reader(remembered_lines(), delimiter=character, skipinitialspace=True, strict=True)
    while True:
        line = first_line + reader.line_num
        try:
            cells = next(reader)
            yield _Record(line, cells, has_line_break=last_read.endswith(("\n", "\r")))
        except StopIteration:
            return
        except csv.Error as error:
            yield BadRow(line, f'a quote is stray or never closed ({error}); close it, and write "" for one in a cell')


def _rows(records: Iterator[_Record | BadRow], header: list[str], finder: ColumnFinder) -> Iterator[Row | BadRow]:
    positions = finder.positions(header)
    present = [position for position in positions if position is not None]
    width = len(header)
    first_row_width = 0
    for record in records:
        if isinstance(record, BadRow):
            yield record
            continue
        line, cells, has_line_break = record
        if not "".join(cells).strip() or _is_repeated_header(cells, header):
            continue
        first_row_width = first_row_width or len(cells)
        # Some programs end every row with a delimiter. In one row alone, a spare cell means that the others moved.
        if len(cells) > width and (len(cells) != first_row_width or "".join(cells[width:]).strip()):
            yield BadRow(line, f"it has {len(cells)} cells and the header {width}; quote cells that hold the delimiter")
        elif len(cells) < min(width, first_row_width) and not has_line_break:
            yield BadRow(line, f"the file ends after {len(cells)} of {width} cells; copy or export it again")
        elif len(cells) == 1 < len(present):
            yield BadRow(line, f"it has one cell and the header {width}; use the header's delimiter, or remove the row")
        else:
            row: list[object] = [*cells, *[""] * (width - len(cells))]
            for position in present:
                row[position] = unescape(str(row[position]).strip())
            yield Row(line, finder.pick(positions, row, header))


def _is_repeated_header(cells: list[str], header: list[str]) -> bool:
    """Whether the row is the header again, as in files that were joined end to end."""
    return cells[-1] == header[-1] and list(map(folded, cells)) == list(map(folded, header))
