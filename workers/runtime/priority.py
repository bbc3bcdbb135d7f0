"""Priority among the threads of a process, which share one interpreter lock.

A query lets go of that lock at each call of NumPy, Faiss or SQLite, and beside a busy thread it must wait for it every
time. So a background thread pauses, at its next call of the store, while someone is waiting for an answer.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from fasteners import ReaderWriterLock

from stream_app.storage.store import Checkpoint, Key, SessionStore, Store, Writes

# A thread pauses for at most LONGEST_PAUSE seconds, and earns PAUSE_PER_SECOND more for each second that it works.
LONGEST_PAUSE = 0.1
PAUSE_PER_SECOND = 3.0
LONGEST_URGENCY = 0.05  # Work that has taken longer, such as an export, is no longer urgent.
LINGER = 0.003  # Urgency outlasts its block by this, as the answer has yet to be sent.
POLL = 0.001  # A paused thread looks this often whether someone has come to wait for its work.
# Beside a stream of events, slow work rests this many times as long as it has worked, and so comes in no burst.
REST_PER_SECOND = 4.0
LONGEST_REST = 0.1
STREAM_LASTS = 0.2


@dataclass
class _Background:
    """A background thread's terms, and the seconds for which it may pause as of the time `since`."""

    lock: ReaderWriterLock | None = None
    is_awaited: Callable[[], bool] | None = None
    rested: float | None = None  # a slow thread's processor time at its last rest
    allowance: float = LONGEST_PAUSE
    since: float = 0.0


class _Thread(threading.local):
    background: _Background | None = None


class _Deadlines:
    """When the last sign of a stream, and the last urgent block, cease to count."""

    stream = 0.0
    urgency = 0.0


_thread = _Thread()
_urgent: dict[object, float] = {}  # when each block ceases to be urgent


@contextmanager
def urgent() -> Iterator[None]:
    """A block of work that someone is waiting for."""
    mark = object()
    _urgent[mark] = time.monotonic() + LONGEST_URGENCY
    try:
        yield
    finally:
        _Deadlines.urgency = max(_Deadlines.urgency, min(_urgent[mark], time.monotonic() + LINGER))
        del _urgent[mark]


@contextmanager
def background(
    lock: ReaderWriterLock | None = None, is_awaited: Callable[[], bool] | None = None, *, is_slow: bool = False
) -> Iterator[None]:
    """A block that gives way to urgent work, unless it holds the replica's `lock` or urgent work waits for it.

    One that `is_slow` also rests while a stream of events lasts.
    """
    _thread.background = _Background(lock, is_awaited, time.thread_time() if is_slow else None)
    try:
        yield
    finally:
        _thread.background = None


def note_stream() -> None:
    """Notes that events are arriving faster than they can be learned one by one."""
    _Deadlines.stream = time.monotonic() + STREAM_LASTS


def is_streaming() -> bool:
    return time.monotonic() < _Deadlines.stream


def give_way(longest: float = math.inf) -> None:
    """Pauses a background thread while there is urgent work, but not for so long that a flood of it could stop it."""
    own = _thread.background
    if own is None or (_calm_from() <= time.monotonic() and own.rested is None):
        return
    if own.lock and (own.lock.is_writer(check_pending=False) or own.lock.is_reader()):
        return
    if own.rested is not None:
        if is_streaming():
            time.sleep(min(LONGEST_REST, REST_PER_SECOND * (time.thread_time() - own.rested)))
        own.rested = time.thread_time()
    start = time.monotonic()
    allowance = min(LONGEST_PAUSE, own.allowance + PAUSE_PER_SECOND * (start - own.since))
    deadline = start + min(allowance, longest)
    while time.monotonic() < min(deadline, _calm_from()) and not (own.is_awaited and own.is_awaited()):
        time.sleep(POLL if own.is_awaited else max(0, min(LINGER, _calm_from() - time.monotonic())))
    own.since = time.monotonic()
    own.allowance = allowance - (own.since - start)


def _calm_from() -> float:
    return max([_Deadlines.urgency, *_urgent.copy().values()])


class YieldingStore:
    """A `Store` at whose reads and commits a background thread gives way."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @property
    def sessions(self) -> SessionStore:
        return self._store.sessions

    @property
    def epoch(self) -> int:
        return self._store.epoch

    def read(self, table: str, keys: Sequence[Key]) -> dict[Key, bytes]:
        give_way()
        return self._store.read(table, keys)

    def scan(self, table: str, groups: Sequence[int] | None = None) -> dict[Key, bytes]:
        give_way()
        return self._store.scan(table, groups)

    def checkpoints(self, of: int | None = None) -> dict[int, Checkpoint]:
        return self._store.checkpoints(of)

    def commit(self, partition: int, checkpoint: Checkpoint, writes: Writes) -> None:
        give_way()
        self._store.commit(partition, checkpoint, writes)

    def close(self) -> None:
        self._store.close()
