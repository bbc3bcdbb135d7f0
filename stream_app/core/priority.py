"""Priority among the threads of a process, which share one interpreter lock.

A query lets go of that lock at each call of NumPy, Faiss or SQLite, and beside a busy thread it must wait for it every
time. So work that can wait stands still, between its steps, while someone is waiting for an answer.
"""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

# A thread stands still for so many seconds at most, and earns those again at so many for each second that it works.
LONGEST_PAUSE = 0.1
PAUSE_PER_SECOND = 3.0
LONGEST_URGENCY = 0.05  # Work that has taken so many seconds, such as an export, is no longer given way to.
LINGER = 0.003  # Urgency lasts so much longer than its block, as the answer has yet to be sent.
# Beside a stream of events, unhurried work rests this many times as long as it has worked, and so comes in no burst.
REST_PER_SECOND = 4.0
LONGEST_REST = 0.1
STREAM_LASTS = 0.2

Item = TypeVar("Item")


class _Patience(threading.local):
    """The seconds for which a thread may stand still, as of the time `since`."""

    left = LONGEST_PAUSE
    since = 0.0
    rested: float | None = None  # an unhurried thread's processor time at its last rest
    is_awaited: Callable[[], bool] = bool


class _Ends:
    """When the last sign of a stream, and the last urgent block, cease to count."""

    stream = 0.0
    urgency = 0.0


_patience = _Patience()
_changed = threading.Condition()
_urgent: dict[object, float] = {}  # when each block ceases to be urgent


@contextmanager
def urgent() -> Iterator[None]:
    """A block of work that someone is waiting for."""
    mark = object()
    with _changed:
        _urgent[mark] = time.monotonic() + LONGEST_URGENCY
    try:
        yield
    finally:
        with _changed:
            _Ends.urgency = max(_Ends.urgency, min(_urgent.pop(mark), time.monotonic() + LINGER))


@contextmanager
def unhurried() -> Iterator[None]:
    """A block of long work, which `give_way` also spreads out while a stream of events lasts."""
    _patience.rested = time.thread_time()
    try:
        yield
    finally:
        _patience.rested = None


@contextmanager
def awaited_if(is_awaited: Callable[[], bool]) -> Iterator[None]:
    """A block that urgent work may come to wait for, and which then gives way no longer."""
    _patience.is_awaited = is_awaited
    try:
        yield
    finally:
        _patience.is_awaited = bool


def note_awaited() -> None:
    """Has the threads that stand still look at once whether they are now awaited."""
    with _changed:
        _changed.notify_all()


def note_stream() -> None:
    """Notes that events are arriving faster than they can be learned one by one."""
    _Ends.stream = time.monotonic() + STREAM_LASTS


def is_streaming() -> bool:
    return time.monotonic() < _Ends.stream


def give_way(longest: float = math.inf) -> None:
    """Stands still while there is urgent work, but not for so long that a flood of it could stop this thread.

    Call it between steps, with no lock held.
    """
    if _patience.rested is not None:
        if is_streaming():
            time.sleep(min(LONGEST_REST, REST_PER_SECOND * (time.thread_time() - _patience.rested)))
        _patience.rested = time.thread_time()
    start = time.monotonic()
    if _calm_from() <= start:
        return
    left = min(LONGEST_PAUSE, _patience.left + PAUSE_PER_SECOND * (start - _patience.since))
    deadline = start + min(left, longest)
    with _changed:
        while (seconds := min(deadline, _calm_from()) - time.monotonic()) > 0 and not _patience.is_awaited():
            # A thread that a query woke would take the interpreter from it. Urgency lingers, so this is never late.
            _changed.wait(min(seconds, LINGER))
    _patience.since = time.monotonic()
    _patience.left = left - (_patience.since - start)


def giving_way(items: Iterable[Item]) -> Iterator[Item]:
    """The items of a loop that gives way before each."""
    for item in items:
        give_way()
        yield item


def _calm_from() -> float:
    return max([_Ends.urgency, *_urgent.copy().values()])
