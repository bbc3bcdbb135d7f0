"""A log and a store that last as long as the process, for experiments."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Sequence

from stream_app.core.errors import FencedError
from stream_app.storage.log import Entry, Message
from stream_app.storage.store import Checkpoint, Key, Writes


class MemoryLog:
    def __init__(self) -> None:
        self._entries: dict[int, deque[Entry]] = defaultdict(deque)
        self._ends: dict[int, int] = {}
        self._appended = threading.Condition()

    def append(self, messages: Sequence[Message]) -> dict[int, int]:
        with self._appended:
            for partition, payload, events in messages:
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


class MemoryStore:
    epoch = 0

    def __init__(self) -> None:
        self._groups: dict[tuple[str, int | None], dict[Key, bytes]] = defaultdict(dict)
        self._checkpoints: dict[int, Checkpoint] = {}
        self._kept: dict[str, tuple[bytes, float]] = {}
        self._turn = threading.Lock()

    def read(self, table: str, keys: Sequence[Key]) -> dict[Key, bytes]:
        with self._turn:
            return {key: rows[key] for key in keys if key in (rows := self._group(table, key))}

    def scan(self, table: str, groups: Sequence[int] | None = None) -> dict[Key, bytes]:
        wanted = [None] if groups is None else groups
        with self._turn:
            return {key: value for group in wanted for key, value in self._groups[table, group].items()}

    def checkpoints(self) -> dict[int, Checkpoint]:
        with self._turn:
            return dict(self._checkpoints)

    def commit(self, partition: int, checkpoint: Checkpoint, writes: Writes) -> None:
        with self._turn:
            if checkpoint.commits != self._checkpoints.get(partition, Checkpoint()).commits + 1:
                raise FencedError(partition)
            self._checkpoints[partition] = checkpoint
            for table, rows in writes.items():
                for key, value in rows.items():
                    if value is None:
                        self._group(table, key).pop(key, None)
                    else:
                        self._group(table, key)[key] = value

    def keep(self, name: str, value: bytes, seconds: float, replacing: bytes | None = None) -> bool:
        with self._turn:
            if unchanged := replacing in (None, self.recall(name)):
                self._kept[name] = value, time.monotonic() + seconds
        return unchanged

    def recall(self, name: str) -> bytes | None:
        value, expires = self._kept.get(name, (None, 0))
        return value if time.monotonic() < expires else None

    def kept(self) -> int:
        with self._turn:
            now = time.monotonic()
            return sum(expires > now for _, expires in self._kept.values())

    def close(self) -> None:
        self._groups.clear()

    def _group(self, table: str, key: Key) -> dict[Key, bytes]:
        return self._groups[table, key[0] if isinstance(key, tuple) else None]
