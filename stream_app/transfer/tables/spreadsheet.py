"""CSV that is safe to open in a spreadsheet, and that reads back to the same text."""

import csv
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TextIO

from stream_app.transfer.tables.cells import SpoiltCell

_FORMULA = r"""['"\s]*[=+\-@\uff1d\uff0b\uff0d\uff20]"""

# What other programs make of an id: pandas saves 12 as 12.0, and Excel a failed formula or a long number as these.
_WHOLE = r"(?P<whole>0|[1-9]\d*)\.0"
_SPOILT = r"#(?:N/A|NAME\?|REF!|VALUE!|DIV/0!|NUM!|NULL!)|\d(?:[.,]\d+)?E\+(?:09|[1-9]\d)"
_REWRITTEN = re.compile(rf'{_WHOLE}|{_SPOILT}|="(?P<literal>[^"]*)"')

# Where the list separator is not a comma, a spreadsheet also starts a cell after a semicolon, a tab or a line break.
# Each pair is what comes before and after a place where an apostrophe goes.
_PLACES = [(r"(?:\A|(?<=[;\t\r\n]))", _FORMULA), (r"\A", rf"'*(?:\s|(?:{_WHOLE}|{_SPOILT})\Z)")]
_ESCAPE = re.compile("|".join(f"{before}(?={after})" for before, after in _PLACES))
_UNESCAPE = re.compile("|".join(f"{before}'(?={after})" for before, after in _PLACES))


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[str | float | datetime | None]]) -> None:
    """Writes a table. Open `file` with `newline=""`, and as "utf-8-sig" so that Excel knows its encoding."""
    writer = csv.writer(file)
    writer.writerow(map(escape, header))
    writer.writerows([escape(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def escape(text: str) -> str:
    """The text with an apostrophe before what could be a formula, and around what reading would trim or change.

    >>> print(escape("=1+1"), escape("a;@b"), escape(" a "), escape("it's-a.jpg"))
    '=1+1 a;'@b ' a ' it's-a.jpg
    """
    return _ESCAPE.sub("'", text) + ("'" if text.rstrip("'")[-1:].isspace() else "")


def unescape(cell: str) -> str | SpoiltCell:
    """The text as it was before `escape`, or before another program rewrote it.

    >>> unescape("'=1+1"), unescape('="007"'), unescape("12.0"), unescape("'12.0")
    ('=1+1', '007', '12', '12.0')
    """
    if rewritten := _REWRITTEN.fullmatch(cell):
        return rewritten[rewritten.lastgroup] if rewritten.lastgroup else SpoiltCell(cell)
    if "'" not in cell:
        return cell
    if cell.endswith("'") and cell.rstrip("'")[-1:].isspace():
        cell = cell[:-1]
    return _UNESCAPE.sub("", cell)
