"""Ids and labels in cells, as text. A ValueError's message follows the column's name."""

import math
import re
from collections.abc import Callable, Iterable
from datetime import date
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from stream_app.core.limits import LONGEST_ID

ColumnScan = Callable[[], Iterable[object]]
"""A function that reads a column's cells again, from the top of the file."""

# As people, R, pandas, databases, SPSS, Stata and Excel write it.
_MISSING = {"", "-", ".", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "none", "\\n", "#n/a", "#null!"}


class SpoiltCell(NamedTuple):
    """What a spreadsheet left in place of a value, such as #REF! or 1.23457E+11."""

    shown: str

    def __repr__(self) -> str:
        return self.shown


def to_text(cell: object) -> str:
    """The cell as an id or a label.

    >>> to_text("007"), to_text("NA"), to_text(12.0)
    ('007', 'NA', '12')
    """
    match cell:
        case str():
            if len(cell) > LONGEST_ID:
                raise ValueError(f"has {len(cell):,} characters; keep it to {LONGEST_ID:,}")
            if not cell.isascii() and re.search("[\ud800-\udfff]", cell):
                raise ValueError(f"{cell!r} is not valid Unicode; store it as UTF-8")
            return cell
        case bytes():
            return to_text(cell.decode(errors="surrogateescape"))
        case int() | Decimal() | UUID() if not isinstance(cell, bool):
            return str(cell)
        case float() if abs(cell) < 1e15:
            return str(cell).removesuffix(".0")
        case float() if math.isfinite(cell):
            raise ValueError(f"{cell} is a number that has lost its last digits; store the column as text")
        case SpoiltCell():
            raise ValueError(f"{cell} is what a spreadsheet left of it; export it again, with the column as text")
        case date():
            raise ValueError(f"{cell} was turned into a date; store the column as text")
    raise ValueError(f"{shown(cell)} is not text; store the column as text")


def is_missing(cell: object) -> bool:
    """Whether a cell that is meant for a number or a time says that there is none."""
    return str(cell).strip().lower() in _MISSING


def shown(cell: object) -> str:
    """The cell as a message quotes it."""
    text = str(cell) if isinstance(cell, date) else repr(cell)
    return text if len(text) <= 60 else f"{text[:57]}..."
