"""From a cell to text or a number. A ValueError's message goes on from the column's name."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import date
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple
from uuid import UUID

from stream_app.core.errors import InvalidInputError
from stream_app.core.limits import LONGEST_ID

DecimalMark = Literal["point", "comma"]

_SPELLINGS: dict[DecimalMark, re.Pattern[str]] = {
    "point": re.compile(r"[+-]?(\d+|[1-9]\d{0,2}(,\d{3})+|(?=\.\d))(\.\d+)?([eE][+-]?\d+)?"),
    "comma": re.compile(r"[+-]?(\d+|[1-9]\d{0,2}(\.\d{3})+|(?=,\d))(,\d+)?([eE][+-]?\d+)?"),
}


class Lost(NamedTuple):
    """What a spreadsheet left in place of a value, such as #REF! or 1.23457E+11."""

    shown: str

    def __repr__(self) -> str:
        return self.shown


def to_text(cell: object) -> str:
    """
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
        case Lost():
            raise ValueError(f"{cell} is what a spreadsheet left of it; export it again, with the column as text")
        case date():
            raise ValueError(f"{cell} was turned into a date; store the column as text")
    raise ValueError(f"{shown(cell)} is not text; store the column as text")


def shown(cell: object) -> str:
    text = str(cell) if isinstance(cell, date) else repr(cell)
    return text if len(text) <= 60 else f"{text[:57]}..."


class Numbers:
    """Reads a column of numbers. `column` reads it again, in case one value needs the others to be understood."""

    def __init__(self, mark: DecimalMark | None, column: Callable[[], Iterable[object]]) -> None:
        self._given = mark
        self._column = column

    def __call__(self, cell: object) -> float:
        number = math.nan
        if isinstance(cell, str):
            number = float(cell) if cell.isdecimal() else self._parse(cell)
        elif isinstance(cell, int | float | Decimal) and not isinstance(cell, bool):
            number = float(cell)
        if not math.isfinite(number):
            example = "4,5" if self._given == "comma" else "4.5"
            raise ValueError(f"{shown(cell)} is not a number; write one such as 4 or {example}, or remove the row")
        return number

    def _parse(self, text: str) -> float:
        readings = _readings(text)
        if self._given:
            return readings.get(self._given, math.nan)
        if len(set(readings.values())) < 2:
            return next(iter(readings.values()), math.nan)
        if self._evident is None and "," in text:
            raise InvalidInputError(
                f"{text!r} could be {readings['comma']:g} or {readings['point']:g}; "
                "pass --decimal comma or --decimal point"
            )
        return readings[self._evident or "point"]

    @cached_property
    def _evident(self) -> DecimalMark | None:
        every = (_readings(cell) for cell in self._column() if isinstance(cell, str))
        return next((mark for readings in every if len(readings) == 1 for mark in readings), None)


@lru_cache(maxsize=4096)
def _readings(text: str) -> dict[DecimalMark, float]:
    text = unicodedata.normalize("NFKC", text).strip().replace("\N{MINUS SIGN}", "-")
    return {
        mark: float(text.replace(",", "") if mark == "point" else text.replace(".", "").replace(",", "."))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }
