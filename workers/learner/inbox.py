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

LARGEST_QUEUE = 64 * 2**20  # bytes
BYTES_PER_EVENT = 100
GAP_CHECK_EVERY = 1.0
# A learner that is behind lets deliveries gather for so many seconds. Small commits would leave Faust no time to fetch.
LONGEST_GATHERING = 0.5


class Inbox:
    """A queue of one partition's messages, which Faust fills and the learner reads as it would a log."""

    def __init__(self, library: Library, log: KafkaLog) -> None:
        self._library = library
        self._log = log
        self._queue: deque[tuple[Entry, Callable[[], object]]] = deque()
        self._size = 0
        self._delivered = threading.Condition()
        self._gaps_checked = 0.0
        self._end = 0

    @property
    def full(self) -> bool:
        """Whether Faust must wait before it delivers more."""
        return self._size > LARGEST_QUEUE

    def deliver(self, entry: Entry, acknowledge: Callable[[], object]) -> None:
        """Queues a message. `acknowledge` is called once the message is committed."""
        with self._delivered:
            self._queue.append((entry, acknowledge))
            self._size += len(entry.payload)
            self._delivered.notify()

    def read(self, partition: int, after: int, limit: int, timeout: float) -> list[Entry]:
        """The entries after an offset, as from `Log.read`. It acknowledges the earlier ones, which are committed."""
        if time.monotonic() - self._gaps_checked > GAP_CHECK_EVERY:
            self._end = check_for_gaps(self._library, self._log, partition)
            self._gaps_checked = time.monotonic()
        with self._delivered:
            while self._queue and self._queue[0][0].offset <= after:
                entry, acknowledge = self._queue.popleft()
                self._size -= len(entry.payload)
                acknowledge()
            if not self._queue and self._end <= after:
                self._delivered.wait(timeout)
            elif self._queue:
                self._delivered.wait_for(lambda: self._has_a_batch(limit), LONGEST_GATHERING)
            newest = self._queue[-1][0].offset if self._queue else 0
            entries = self._following(after, limit)
        # Faust also delivers what a producer's aborted transaction wrote, so the public topic is read directly.
        if entries and not is_public(partition):
            return entries
        return self._log.read(partition, after, limit, timeout=1) if max(newest, self._end) > after else []

    def _has_a_batch(self, limit: int) -> bool:
        return self._queue[-1][0].offset >= self._end or self._size >= limit * BYTES_PER_EVENT

    def _following(self, after: int, limit: int) -> list[Entry]:
        entries: list[Entry] = []
        room = limit * BYTES_PER_EVENT
        for entry, _ in self._queue:
            if entry.offset != after + len(entries) + 1 or room <= 0:
                break
            entries.append(entry)
            room -= len(entry.payload)
        return entries
