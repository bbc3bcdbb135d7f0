"""The values of an image's fields, and which texts are dates."""

import calendar
import re
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from stream_app.core import clock

Scalar = str | int | float | bool
Value = Scalar | list[str]
Kind = Literal["text", "number", "boolean", "date"]

LARGEST_INTEGER = 2**53  # Beyond it, two integers may be one float.
# The built-in fields that follow from other facts. A caller may set the others: `taken`, `camera` and `added`.
DERIVED = ("folder", "tags", "flaws", "rating")

_DAY = 24 * 3600 * clock.SECOND
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([Tt ]\d\d:\d\d(:\d\d([.,]\d+)?)?([Zz]|[+-]\d\d(:?\d\d)?)?)?", re.ASCII)
_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:-(\d\d))?", re.ASCII)


class Period(NamedTuple):
    """The microseconds since 1970 from `start` up to, but without, `end`."""

    start: int
    end: int


def moment(text: str) -> int | None:
    """The microseconds since 1970 at which an ISO date or time begins. Without a zone it is in UTC.

    >>> moment("1970-01-02"), moment("1970-01-01T01:00:01+01:00"), moment("1970"), moment("1970-02-30")
    (86400000000, 1000000, None, None)
    """
    if not _MOMENT.fullmatch(text):
        return None
    try:
        parsed = datetime.fromisoformat(text.upper())
    except ValueError:
        return None
    return clock.from_datetime(parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC))


def period(text: str) -> Period | None:
    """The whole of the year, month or day that an ISO text names, or else its one moment.

    >>> [(each.end - each.start) // _DAY for each in map(period, ("2024", "2024-02", "9999-12", "2024-02-29"))]
    [366, 29, 31, 1]
    """
    if parts := _YEAR_OR_MONTH.fullmatch(text):
        start = moment(f"{parts[1]}-{parts[2] or '01'}-01")
        if start is None:
            return None
        year = int(parts[1])
        days = calendar.monthrange(year, int(parts[2]))[1] if parts[2] else 365 + calendar.isleap(year)
        return Period(start, start + days * _DAY)
    start = moment(text)
    if start is None:
        return None
    return Period(start, start + (_DAY if len(text) == len("2024-06-30") else 1))


def kind_of(value: Scalar) -> Kind:
    """The kind of a value as JSON has it, where a date is a text."""
    if isinstance(value, bool):
        return "boolean"
    return "text" if isinstance(value, str) else "number"
