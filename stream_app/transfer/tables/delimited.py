"""Rows of CSV and TSV."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from stream_app.core.errors import InvalidInputError
from stream_app.transfer.tables.headers import HEAD, Wanted, folded
from stream_app.transfer.tables.rows import BadRow, Row
from stream_app.transfer.tables.spreadsheet import unguarded
from stream_app.transfer.tables.text import read_lines

_DELIMITERS = ",;\t|"


class _Record(NamedTuple):
    line: int
    cells: list[str]
    ended: bool  # by a line break, and not by the end of the file


def read_delimited(path: Path, wanted: Wanted, encoding: str | None) -> Iterator[Row | BadRow]:
    with closing(read_lines(path, encoding)) as lines:
        head = list(islice(lines, HEAD))
        if head and "\0" in head[0]:
            raise InvalidInputError(
                "it is not UTF-8 text; save it as CSV in UTF-8, or pass --encoding utf-16le or utf-16be if it is that"
            )
        start, delimiter = _find_header(head, wanted)
        records = _records(chain(head[start:], lines), delimiter, start + 1)
        header = next(records)
        if isinstance(header, BadRow):
            raise InvalidInputError(f"line {header.line}: {header.cause}")
        yield from wanted.strays([_split([line], delimiter) for line in head[:start]], header.cells)
        yield from _rows(records, header.cells, wanted)


def _find_header(head: list[str], wanted: Wanted) -> tuple[int, str]:
    """The delimiter is the one that brings out the wanted names, which no title or decimal comma can mislead."""
    rows, delimiters = [], []
    for start in range(len(head)):
        # A name in the header may be wrapped over a few lines.
        splits = [(_split(head[start : start + 5], delimiter), delimiter) for delimiter in _DELIMITERS]
        row, delimiter = max(splits, key=lambda split: wanted.likeness(split[0]))
        rows.append(row)
        delimiters.append(delimiter)
        if wanted.fits(row):
            break
    start = wanted.find(rows)
    return start, delimiters[start]


def _split(lines: list[str], delimiter: str) -> list[str]:
    record = next(_records(lines, delimiter, 1))
    return [] if isinstance(record, BadRow) else record.cells


def _records(lines: Iterable[str], delimiter: str, first: int) -> Iterator[_Record | BadRow]:
    latest = ""
    reader = csv.reader(((latest := each) for each in lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        line = first + reader.line_num
        try:
            yield _Record(line, next(reader), latest.endswith(("\n", "\r")))
        except StopIteration:
            return
        except csv.Error as error:
            yield BadRow(line, f'a quote is stray or never closed ({error}); close it, and write "" for one in a cell')


def _rows(records: Iterator[_Record | BadRow], header: list[str], wanted: Wanted) -> Iterator[Row | BadRow]:
    places, width = wanted.places(header), len(header)
    read, usual = [place for place in places if place is not None], 0
    for record in records:
        if isinstance(record, BadRow):
            yield record
            continue
        line, cells, ended = record
        if not "".join(cells).strip() or _repeats(cells, header):
            continue
        usual = usual or len(cells)
        # Some programs end every row with a delimiter. In one row alone, a spare cell means that the others moved.
        if len(cells) > width and (len(cells) != usual or "".join(cells[width:]).strip()):
            yield BadRow(line, f"it has {len(cells)} cells and the header {width}; quote cells that hold the delimiter")
        elif len(cells) < min(width, usual) and not ended:
            yield BadRow(line, f"the file ends after {len(cells)} of {width} cells; copy or export it again")
        else:
            row: list[object] = [*cells, *[""] * (width - len(cells))]
            for place in read:
                row[place] = unguarded(str(row[place]).strip())
            yield Row(line, wanted.pick(places, row))


def _repeats(cells: list[str], header: list[str]) -> bool:
    """Files that were joined end to end keep their headers."""
    return cells[-1] == header[-1] and list(map(folded, cells)) == list(map(folded, header))
