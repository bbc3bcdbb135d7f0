"""Event time: whole microseconds since 1970."""

import threading
import time
from datetime import UTC, datetime, timedelta

SECOND = 1_000_000
SKEW = 24 * 3600 * SECOND  # how far ahead a caller's clock may be
LAST = 200_000_000_000 * SECOND  # in the year 8307, which every format of dates can still write

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_lock = threading.Lock()
_latest = 0


def stamp() -> int:
    """The time now. Stamps rise even if the clock is coarse, but follow a clock that is set back by over a second."""
    global _latest
    with _lock:
        now = time.time_ns() // 1000
        _latest = _latest + 1 if _latest - SECOND < now <= _latest else now
        return _latest


def from_datetime(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def to_datetime(microseconds: int) -> datetime:
    return _EPOCH + timedelta(microseconds=microseconds)
