"""A log and a store that last as long as the process, for experiments."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Sequence

from stream_app.core.errors import FencedError
from stream_app.storage.log import Entry, Message
from stream_app.storage.store import Checkpoint, Key, Writes


class MemoryLog:
    """A `Log` in memory."""

    def __init__(self) -> None:
        self._entries: dict[int, deque[Entry]] = defaultdict(deque)
        self._ends: dict[int, int] = {}
        self._appended = threading.Condition()

    def append(self, messages: Sequence[Message]) -> dict[int, int]:
        with self._appended:
            for partition, payload, events, _ in messages:
                self._ends[partition] = self._ends.get(partition, 0) + events
                self._entries[partition].append(Entry(self._ends[partition], payload))
            self._appended.notify_all()
            return {message.partition: self._ends[message.partition] for message in messages}

    def read(self, partition: int, after: int, limit: int, timeout: float) -> list[Entry]:
        with self._appended:
            self._appended.wait_for(lambda: self._ends.get(partition, 0) > after, timeout)
            fresh = [entry for entry in self._entries[partition] if entry.offset > after]
        return fresh[:1] + [entry for entry in fresh[1:] if entry.offset <= after + limit]

    def ends(self) -> dict[int, int]:
        return dict(self._ends)

    def trim(self, partition: int, through: int) -> None:
        with self._appended:
            entries = self._entries[partition]
            while entries and entries[0].offset <= through:
                entries.popleft()

    def close(self) -> None:
        self._entries.clear()


class MemorySessionStore:
    """A `SessionStore` in a dict."""

    def __init__(self) -> None:
        self._sessions: dict[str, tuple[bytes, float]] = {}
        self._lock = threading.Lock()

    def put(self, id_: str, value: bytes, seconds: float, replacing: bytes | None = None) -> bool:
        with self._lock:
            if replacing is not None and replacing != self.get(id_):
                return False
            self._sessions[id_] = value, time.monotonic() + seconds
        return True

    def get(self, id_: str) -> bytes | None:
        value, expires = self._sessions.get(id_, (None, 0))
        return value if time.monotonic() < expires else None

    def count(self) -> int:
        with self._lock:
            now = time.monotonic()
            return sum(expires > now for _, expires in self._sessions.values())


class MemoryStore:
    """A `Store` in memory."""

    epoch = 0

    def __init__(self) -> None:
        self._groups: dict[tuple[str, int | None], dict[Key, bytes]] = defaultdict(dict)
        self._checkpoints: dict[int, Checkpoint] = {}
        self.sessions = MemorySessionStore()
        self._lock = threading.Lock()

    def read(self, table: str, keys: Sequence[Key]) -> dict[Key, bytes]:
        with self._lock:
            groups = ((key, self._group(table, key)) for key in keys)
            return {key: rows[key] for key, rows in groups if key in rows}

    def scan(self, table: str, groups: Sequence[int] | None = None) -> dict[Key, bytes]:
        wanted = [None] if groups is None else groups
        with self._lock:
            return {key: value for group in wanted for key, value in self._groups[table, group].items()}

    def checkpoints(self, of: int | None = None) -> dict[int, Checkpoint]:
        with self._lock:
            return dict(self._checkpoints)

    def commit(self, partition: int, checkpoint: Checkpoint, writes: Writes) -> None:
        with self._lock:
            if checkpoint.commits != self._checkpoints.get(partition, Checkpoint()).commits + 1:
                raise FencedError(partition)
            self._checkpoints[partition] = checkpoint
            for table, rows in writes.items():
                for key, value in rows.items():
                    if value is None:
                        self._group(table, key).pop(key, None)
                    else:
                        self._group(table, key)[key] = value

    def close(self) -> None:
        self._groups.clear()

    def _group(self, table: str, key: Key) -> dict[Key, bytes]:
        return self._groups[table, key[0] if isinstance(key, tuple) else None]
