"""CSV that is safe to open in a spreadsheet, and that reads back to the same text."""

import csv
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TextIO

_FORMULA = r"""['"\s]*[=+\-@\uff1d\uff0b\uff0d\uff20]"""

# Where the list separator is not a comma, a spreadsheet also starts a cell after a semicolon, a tab or a line break.
_GUARD = re.compile(rf"\A(?='*\s)|(?:\A|(?<=[;\t\r\n]))(?={_FORMULA})")
_UNGUARD = re.compile(rf"\A'(?='*\s)|(?:\A|(?<=[;\t\r\n]))'(?={_FORMULA})")


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[str | float | datetime | None]]) -> None:
    """Open `file` with `newline=""`, and as "utf-8-sig" so that Excel knows its encoding."""
    writer = csv.writer(file)
    writer.writerow(map(guarded, header))
    writer.writerows([guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def guarded(text: str) -> str:
    """Puts an apostrophe before what could be a formula, and outside spaces that a reader would trim.

    >>> print(guarded("=1+1"), guarded("a;@b"), guarded(" a "), guarded("it's-a.jpg"))
    '=1+1 a;'@b ' a ' it's-a.jpg
    """
    return _GUARD.sub("'", text) + ("'" if text.rstrip("'")[-1:].isspace() else "")


def unguarded(cell: str) -> str:
    """Undoes `guarded`, and the ="007" with which other programs keep leading zeros."""
    if cell.startswith('="') and (literal := re.fullmatch(r'="([^"]*)"', cell)):
        return literal[1]
    if "'" not in cell:
        return cell
    if cell.endswith("'") and cell.rstrip("'")[-1:].isspace():
        cell = cell[:-1]
    return _UNGUARD.sub("", cell)
