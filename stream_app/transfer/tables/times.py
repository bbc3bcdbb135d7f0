"""From a cell to a time, in microseconds since 1970."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Literal

from stream_app.core import clock
from stream_app.core.errors import InvalidInputError
from stream_app.transfer.tables.cells import shown

Dates = Literal["day-first", "month-first", "year-first", "unix", "excel"]

_ORDERS = {"day-first": (2, 1, 0), "month-first": (2, 0, 1), "year-first": (0, 1, 2)}  # of year, month and day
_NUMERIC_DATE = re.compile(r"(?:[A-Za-z]{3,9},? )?(?!\d\d?:)(\d{1,4})([-/.:]) ?(\d\d?)\2 ?(\d{1,4})\.?(?:[ T,]+(.*))?")
_COMPACT_DATE = re.compile(r"(19|20)\d{6}(\d{4}|\d{6})?")
_NUMBER = re.compile(r"\d+([.,]\d+)?(e\+?\d\d?)?")
_GROUPED_NUMBER = re.compile(r"\d{1,3}([.,'\s])\d{3}(\1\d{3})+")
_MONTH = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_NO_TIME = {"", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "-"}

# From 1980 to 2100: so narrow that a number falls in it in one unit at most, and not if it has lost a digit.
_UNIX_SECONDS = (315_532_800, 4_102_444_800)
_EXCEL_1970 = 25_569


class Times:
    """Reads a column of times. `column` reads it again, to learn the order of day and month from all its dates."""

    def __init__(self, dates: Dates | None, column: Callable[[], Iterable[object]]) -> None:
        self._dates = dates
        self._column = column

    def __call__(self, cell: object) -> int | None:
        text = str(cell).strip()
        if text.lower() in _NO_TIME:
            return None
        if _NUMBER.fullmatch(text) and (self._dates == "unix" or not _COMPACT_DATE.fullmatch(text)):
            return self._count(text)
        if grouped := _GROUPED_NUMBER.fullmatch(text):
            return self._count(text.replace(grouped[1], ""))
        moment = _from_iso(text) or self._from_spelling(text)
        if moment is None:
            raise ValueError(f"{shown(cell)} is not a whole date; write it as 2024-01-31 14:05 or in Unix seconds")
        time = clock.from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
        if time < 0:
            raise ValueError(f"{shown(cell)} is before 1970; correct it or leave it empty")
        return time

    def _count(self, text: str) -> int:
        number = int(text) if text.isdecimal() else Decimal(text.replace(",", "."))
        low, high = _UNIX_SECONDS
        for per_second in (1, 10**3, 10**6, 10**9):
            if low * per_second <= number < high * per_second:
                return int(number * clock.SECOND // per_second)
        if number < high and self._dates == "unix":
            return int(number * clock.SECOND)
        if _EXCEL_1970 <= number < _EXCEL_1970 + high // 86_400 and self._dates == "excel":
            return round((number - _EXCEL_1970) * 86_400) * clock.SECOND
        raise ValueError(
            f"{text} is no Unix time from 1980 to 2100; pass --dates unix if it counts seconds from 0, "
            "or --dates excel if it is a spreadsheet's count of days"
        )

    def _from_spelling(self, text: str) -> datetime | None:
        if _COMPACT_DATE.fullmatch(text):
            return _from_iso(f"{text[:8]}T{text[8:] or '00'}")
        if not (parts := _NUMERIC_DATE.fullmatch(text)):
            # Without a month's name, dateutil would guess which number is the day.
            return _from_words(text) if _MONTH.search(text) else None
        if (day := self._day(parts.group(1, 3, 4), text)) is None:
            return None
        text = f"{day} {parts[5] or '00:00'}"
        return _from_iso(text) or _from_words(text)

    def _day(self, numbers: tuple[str, ...], text: str) -> date | None:
        readings = _readings(numbers)
        if not readings or len(numbers[0]) == 4:
            return readings.get("year-first")
        possible = {order: day for order, day in readings.items() if order in self._orders}
        if not possible:
            raise ValueError(f"{text!r} is not {' or '.join(self._orders)} as the others are; write all dates one way")
        if len(set(possible.values())) > 1:
            raise InvalidInputError(
                f"{text!r} could be {' or '.join(map(str, possible.values()))}, and no other date settles it; "
                f"pass {' or '.join(f'--dates {order}' for order in possible)}"
            )
        return next(iter(possible.values()))

    @cached_property
    def _orders(self) -> list[str]:
        if self._dates in _ORDERS:
            return [self._dates]
        orders = list(_ORDERS)
        for cell in self._column():
            if (parts := _NUMERIC_DATE.fullmatch(str(cell).strip())) and len(parts[1]) < 4:
                orders = [order for order in orders if order in _readings(parts.group(1, 3, 4))] or orders
                if len(orders) == 1:
                    break
        return orders


@lru_cache(maxsize=4096)
def _readings(numbers: tuple[str, ...]) -> dict[str, date]:
    """The day that three numbers mean, in each order in which they mean one."""
    readings = {}
    for order, places in _ORDERS.items():
        year, month, day = (numbers[place] for place in places)
        with suppress(ValueError):
            if len(year) in (2, 4) and len(day) <= 2:
                readings[order] = date(int(year) if len(year) == 4 else _past_year(int(year)), int(month), int(day))
    return readings


def _past_year(digits: int) -> int:
    year = digits + (1900 if digits >= 70 else 2000)
    if year > datetime.now(UTC).year + 1:
        raise ValueError(year)
    return year


def _from_iso(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None


def _from_words(text: str) -> datetime | None:
    from dateutil import parser

    # dateutil fills what is missing from a default, so a date is whole only if two defaults give the same.
    defaults = datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC)
    # It also reads GMT+2 as POSIX does, two hours west, and stumbles on the zone that JavaScript names last.
    plain = re.sub(r"(GMT|UTC)(?=[+-]\d)|\(.*\)$", "", text)
    try:
        one, other = (parser.parse(plain, default=default, tzinfos=_zone) for default in defaults)
        return one if one == other else None
    except (parser.ParserError, ArithmeticError):
        return None


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise InvalidInputError(f"the zone {name} has several meanings; write its offset, such as +01:00")
    return offset
