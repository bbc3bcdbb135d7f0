"""Times in cells, as microseconds since 1970. A ValueError's message follows the column's name."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Literal

from stream_app.core import clock
from stream_app.core.errors import InvalidInputError
from stream_app.transfer.tables.cells import ColumnScan, is_missing, shown

Dates = Literal["day-first", "month-first", "year-first", "unix", "excel"]

# dateutil is not given numeric dates: it takes the order as a hint, and reads 02/13/2024 even when told day-first.
_ORDERS = {"day-first": "%d %m %Y", "month-first": "%m %d %Y", "year-first": "%Y %m %d"}
_NUMERIC_DATE = re.compile(
    r"""
    (?:[A-Za-z]{3,9},?[ ])?  # a weekday
    (?!\d\d?:)               # 12:10:24 is a time of day, but 2024:01:31 is a camera's date
    (?P<first>\d{1,4}) (?P<mark>[-/.:])[ ]? (?P<second>\d\d?) (?P=mark)[ ]? (?P<third>\d{1,4}) \.?
    (?:[ T,]+ (?P<time>.*))?
    """,
    re.VERBOSE,
)
_COMPACT_DATE = re.compile(r"(19|20)\d{6}(\d{4}|\d{6})?")  # 20240131, 202401311405 or 20240131140500
_NUMBER = re.compile(r"\d+([.,]\d+)?(e\+?\d\d?)?")
_GROUPED_NUMBER = re.compile(r"\d{1,3}(?P<mark>[.,'\s])\d{3}((?P=mark)\d{3})+")  # 1,706,709,900
_MONTH_NAME = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)

# This range is so narrow that a number falls in it in one unit at most, and in none if it has lost a digit.
_UNIX_1980 = 315_532_800
_UNIX_2100 = 4_102_444_800
_EXCEL_1970 = 25_569
_SECONDS_A_DAY = 86_400


class TimeParser:
    """The parser of one column of times. The column's other cells settle a date such as 01/02/2024."""

    def __init__(self, dates: Dates | None, scan_column: ColumnScan) -> None:
        self._dates = dates
        self._scan_column = scan_column

    def __call__(self, cell: object) -> int | None:
        text = str(cell).strip()
        if is_missing(text):
            return None
        if _NUMBER.fullmatch(text) and (self._dates == "unix" or not _COMPACT_DATE.fullmatch(text)):
            return self._from_number(text)
        if grouped := _GROUPED_NUMBER.fullmatch(text):
            return self._from_number(text.replace(grouped["mark"], ""))
        moment = _from_iso(text) or self._from_other_spelling(text)
        if moment is None:
            raise ValueError(f"{shown(cell)} is not a whole date; write it as 2024-01-31 14:05 or in Unix seconds")
        time = clock.from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
        if time < 0:
            raise ValueError(f"{shown(cell)} is before 1970; correct it or leave it empty")
        return time

    def _from_number(self, text: str) -> int:
        number = int(text) if text.isdecimal() else Decimal(text.replace(",", "."))
        for per_second in (1, 10**3, 10**6, 10**9):
            if _UNIX_1980 * per_second <= number < _UNIX_2100 * per_second:
                return int(number * clock.SECOND // per_second)
        if self._dates == "unix" and number < _UNIX_2100:
            return int(number * clock.SECOND)
        if self._dates == "excel":
            seconds = (number - _EXCEL_1970) * _SECONDS_A_DAY
            if 0 <= seconds < _UNIX_2100:
                return round(seconds) * clock.SECOND
        raise ValueError(
            f"{text} is no Unix time from 1980 to 2100; pass --dates unix if it counts seconds from 0, "
            "or --dates excel if it is a spreadsheet's count of days"
        )

    def _from_other_spelling(self, text: str) -> datetime | None:
        if _COMPACT_DATE.fullmatch(text):
            return _from_iso(f"{text[:8]}T{text[8:] or '00'}")
        numeric = _NUMERIC_DATE.fullmatch(text)
        if numeric is None:
            # Without a month's name, dateutil would guess which number is the day.
            return _from_words(text) if _MONTH_NAME.search(text) else None
        day = self._day_of(numeric)
        if day is None:
            return None
        with_iso_day = f"{day} {numeric['time'] or '00:00'}"
        return _from_iso(with_iso_day) or _from_words(with_iso_day)

    def _day_of(self, numeric: re.Match[str]) -> date | None:
        text = numeric.string
        days = _day_by_order(*numeric.group("first", "second", "third"))
        if not days or len(numeric["first"]) == 4:
            return days.get("year-first")
        orders = self._orders_of_column
        possible = {order: day for order, day in days.items() if order in orders}
        if not possible:
            raise ValueError(f"{text!r} is not {' or '.join(orders)} as the others are; write all dates one way")
        if len(set(possible.values())) > 1:
            raise InvalidInputError(
                f"{text!r} could be {' or '.join(map(str, possible.values()))}, and no other date settles it; "
                f"pass {' or '.join(f'--dates {order}' for order in possible)}"
            )
        return next(iter(possible.values()))

    @cached_property
    def _orders_of_column(self) -> list[str]:
        """The orders of day, month and year that the option and the column's dates leave open."""
        if self._dates in _ORDERS:
            return [self._dates]
        orders = list(_ORDERS)
        for cell in self._scan_column():
            numeric = _NUMERIC_DATE.fullmatch(str(cell).strip())
            if numeric is None or len(numeric["first"]) == 4:
                continue
            days = _day_by_order(*numeric.group("first", "second", "third"))
            # A date that fits none of them rules none out; it becomes a bad row.
            orders = [order for order in orders if order in days] or orders
            if len(orders) == 1:
                break
        return orders


@lru_cache(maxsize=16_384)  # 45 years of days
def _day_by_order(*numbers: str) -> dict[str, date]:
    """The day that three numbers mean, in each order in which they mean one."""
    text = unicodedata.normalize("NFKC", " ".join(numbers))
    has_century = any(len(number) == 4 for number in numbers)
    next_year = datetime.now(UTC).year + 1
    days = {}
    for order, pattern in _ORDERS.items():
        with suppress(ValueError):
            day = datetime.strptime(text, pattern if has_century else pattern.replace("%Y", "%y")).date()  # noqa: DTZ007
            if has_century or 1970 <= day.year <= next_year:
                days[order] = day
    return days


def _from_iso(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None


def _from_words(text: str) -> datetime | None:
    from dateutil import parser

    # dateutil reads GMT+2 as POSIX does, two hours west, and stumbles on the zone that JavaScript names last.
    plain = re.sub(r"(GMT|UTC)(?=[+-]\d)|\(.*\)$", "", text)
    # It fills what is missing from a default, so a date is whole only if two defaults give the same.
    try:
        one = parser.parse(plain, default=datetime(2000, 1, 1, tzinfo=UTC), tzinfos=_zone_offset)
        other = parser.parse(plain, default=datetime(2004, 3, 3, tzinfo=UTC), tzinfos=_zone_offset)
        return one if one == other else None
    except (parser.ParserError, ArithmeticError):
        return None


def _zone_offset(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise InvalidInputError(f"the zone {name} has several meanings; write its offset, such as +01:00")
    return offset
