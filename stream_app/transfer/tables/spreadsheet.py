"""CSV that is safe to open in a spreadsheet, and that reads back to the same text."""

import csv
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TextIO

from stream_app.transfer.tables.cells import Lost

_FORMULA = r"""['"\s]*[=+\-@\uff1d\uff0b\uff0d\uff20]"""

# What other programs make of an id: pandas saves 12 as 12.0, and Excel a failed formula or a long number as these.
_WHOLE = r"(?P<whole>0|[1-9]\d*)\.0"
_LOST = r"#(?:N/A|NAME\?|REF!|VALUE!|DIV/0!|NUM!|NULL!)|\d(?:[.,]\d+)?E\+(?:09|[1-9]\d)"
_REWRITTEN = re.compile(rf'{_WHOLE}|{_LOST}|="(?P<literal>[^"]*)"')

# Where the list separator is not a comma, a spreadsheet also starts a cell after a semicolon, a tab or a line break.
_PLACES = [(r"(?:\A|(?<=[;\t\r\n]))", _FORMULA), (r"\A", rf"'*(?:\s|(?:{_WHOLE}|{_LOST})\Z)")]
_GUARD = re.compile("|".join(f"{before}(?={after})" for before, after in _PLACES))
_UNGUARD = re.compile("|".join(f"{before}'(?={after})" for before, after in _PLACES))


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[str | float | datetime | None]]) -> None:
    """Open `file` with `newline=""`, and as "utf-8-sig" so that Excel knows its encoding."""
    writer = csv.writer(file)
    writer.writerow(map(guarded, header))
    writer.writerows([guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def guarded(text: str) -> str:
    """Puts an apostrophe before what could be a formula, and keeps whatever else the reader would tidy.

    >>> print(guarded("=1+1"), guarded("a;@b"), guarded(" a "), guarded("it's-a.jpg"))
    '=1+1 a;'@b ' a ' it's-a.jpg
    """
    return _GUARD.sub("'", text) + ("'" if text.rstrip("'")[-1:].isspace() else "")


def unguarded(cell: str) -> str | Lost:
    """Undoes `guarded`, and what other programs do to an id.

    >>> unguarded("'=1+1"), unguarded('="007"'), unguarded("12.0"), unguarded("'12.0")
    ('=1+1', '007', '12', '12.0')
    """
    if rewritten := _REWRITTEN.fullmatch(cell):
        return rewritten[rewritten.lastgroup] if rewritten.lastgroup else Lost(cell)
    if "'" not in cell:
        return cell
    if cell.endswith("'") and cell.rstrip("'")[-1:].isspace():
        cell = cell[:-1]
    return _UNGUARD.sub("", cell)
