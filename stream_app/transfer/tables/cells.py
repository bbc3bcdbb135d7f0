"""A table's cells and rows, and the faults that are found in them."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from pathlib import Path
from stat import S_ISREG
from typing import Any, NamedTuple
from uuid import UUID

from stream_app.core.errors import InvalidInputError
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


class Row(NamedTuple):
    """A row with one value for each wanted column. `line` counts from 1, as an editor or a spreadsheet does."""

    line: int
    values: list[Any]


class BadRow(NamedTuple):
    line: int
    cause: str


class UnratedRow(BadRow):
    """A row whose rating is empty. It is of no use but no error, so `checked` only counts it."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """A block in which every error gets the file's name in front, so that no reader has to add it."""
    try:
        if not S_ISREG(path.stat().st_mode):
            raise InvalidInputError("it is a folder or a pipe; name a file")
        yield
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error}") from None
    except OSError as error:
        raise InvalidInputError(f"{path}: {error.strerror or error}; check its name and that you may read it") from None
