"""What Faust has delivered for one partition, on its way to that partition's learner.

The offset in the store decides what is next, never the consumer group's. A delivery that is at or before it is
dropped. Whatever Faust does not deliver, such as what it acknowledged before the store was restored from a
backup, is fetched from the topic.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

from stream_app.core.errors import UnavailableError
from stream_app.learners.kafka_gaps import check_for_gaps
from stream_app.library.library import Library
from stream_app.storage.kafka.log import KafkaLog
from stream_app.storage.kafka.offsets import PartitionAwayError
from stream_app.storage.log import Entry
from stream_app.storage.partitions import is_public

LARGEST_QUEUE = 64 * 2**20  # bytes
BYTES_PER_EVENT = 100
GAP_CHECK_EVERY = 1.0
DELETE_EVERY = 3600

logger = logging.getLogger(__name__)


class Inbox:
    """A queue of one partition's messages, which Faust fills and the learner reads as it would a log."""

    def __init__(self, library: Library, log: KafkaLog) -> None:
        self._library = library
        self._log = log
        self._queue: deque[tuple[Entry, Callable[[], object]]] = deque()
        self._size = 0
        self._delivered = threading.Condition()
        self._gaps_checked = 0.0
        self._next_deletion = 0.0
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
        try:
            self._tend(partition)
            return self._read(partition, after, limit, timeout)
        except PartitionAwayError:
            # A failing loop makes the process unready, though only this partition's events are held up.
            if is_public(partition):
                time.sleep(timeout)
                return []
            raise

    def _tend(self, partition: int) -> None:
        if time.monotonic() - self._gaps_checked > GAP_CHECK_EVERY:
            self._end = check_for_gaps(self._library, self._log, partition)
            self._gaps_checked = time.monotonic()
        if time.monotonic() >= self._next_deletion:
            self._next_deletion = time.monotonic() + DELETE_EVERY
            try:
                self._log.delete_learned(partition, self._library.checkpoint(partition).offset)
            except UnavailableError as error:
                logger.warning(
                    "Old events stay in %s, since they cannot be deleted (%s); see that this account may Delete there",
                    self._log.topics.describe(partition),
                    str(error).partition(";")[0],
                )

    def _read(self, partition: int, after: int, limit: int, timeout: float) -> list[Entry]:
        with self._delivered:
            while self._queue and self._queue[0][0].offset <= after:
                entry, acknowledge = self._queue.popleft()
                self._size -= len(entry.payload)
                acknowledge()
            if not self._queue and self._end <= after:
                self._delivered.wait(timeout)
            newest = self._queue[-1][0].offset if self._queue else 0
            entries = self._following(after, limit)
        # Faust also delivers what a producer's aborted transaction wrote, so the public topic is read directly.
        if entries and not is_public(partition):
            return entries
        return self._log.read(partition, after, limit, timeout=1) if max(newest, self._end) > after else []

    def _following(self, after: int, limit: int) -> list[Entry]:
        entries: list[Entry] = []
        room = limit * BYTES_PER_EVENT
        for entry, _ in self._queue:
            if entry.offset != after + len(entries) + 1 or room <= 0:
                break
            entries.append(entry)
            room -= len(entry.payload)
        return entries
