"""What Faust has delivered for one partition, on its way to that partition's learner.

The offset in the store decides what is next, never the consumer group's. A delivery that is at or before it is
dropped. Whatever Faust does not deliver, such as what it acknowledged before the store was restored from a
backup, is fetched from the topic.
"""

import threading
import time
from collections import deque
from collections.abc import Callable

from stream_app.learning.kafka_gaps import check_for_gaps
from stream_app.state.library import Library
from stream_app.storage.kafka.log import KafkaLog
from stream_app.storage.log import Entry
from stream_app.storage.partitions import is_public

LONGEST_QUEUE = 64
BYTES_PER_EVENT = 100
AUDIT_EVERY = 1.0
# A learner that is behind lets deliveries gather for so many seconds. Small commits would leave Faust no time to fetch.
LONGEST_GATHERING = 0.5


class Inbox:
    def __init__(self, library: Library, log: KafkaLog) -> None:
        self._library, self._log = library, log
        self._queue: deque[tuple[Entry, Callable[[], object]]] = deque()
        self._size = 0
        self._delivered = threading.Condition()
        self._audited, self._end = 0.0, 0

    @property
    def full(self) -> bool:
        return self._size > LONGEST_QUEUE * 2**20

    def deliver(self, entry: Entry, acknowledge: Callable[[], object]) -> None:
        with self._delivered:
            self._queue.append((entry, acknowledge))
            self._size += len(entry.payload)
            self._delivered.notify()

    def read(self, partition: int, after: int, limit: int, timeout: float) -> list[Entry]:
        """As `Log.read`. All up to `after` is committed, so those deliveries are acknowledged."""
        if time.monotonic() - self._audited > AUDIT_EVERY:
            self._end, self._audited = check_for_gaps(self._library, self._log, partition), time.monotonic()
        with self._delivered:
            while self._queue and self._queue[0][0].offset <= after:
                entry, acknowledge = self._queue.popleft()
                self._size -= len(entry.payload)
                acknowledge()
            if not self._queue and self._end <= after:
                self._delivered.wait(timeout)
            elif self._queue:
                self._delivered.wait_for(lambda: self._is_ripe(limit), LONGEST_GATHERING)
            newest, entries = self._queue[-1][0].offset if self._queue else 0, self._following(after, limit)
        # Faust also delivers what a producer's aborted transaction wrote, so the public topic is read directly.
        if entries and not is_public(partition):
            return entries
        return self._log.read(partition, after, limit, timeout=1) if max(newest, self._end) > after else []

    def _is_ripe(self, limit: int) -> bool:
        return self._queue[-1][0].offset >= self._end or self._size >= limit * BYTES_PER_EVENT

    def _following(self, after: int, limit: int) -> list[Entry]:
        entries, room = list[Entry](), limit * BYTES_PER_EVENT
        for entry, _ in self._queue:
            if entry.offset != after + len(entries) + 1 or room <= 0:
                break
            entries.append(entry)
            room -= len(entry.payload)
        return entries
