"""The queue that bounds a partition's tombstones. Each shuts out late duplicates until it is among the oldest."""

from stream_app.library.tables import TOMBSTONE_SPANS, TOMBSTONES, Tombstone
from stream_app.library.transaction import Transaction

MOST_TOMBSTONES = 100_000


class TombstoneQueue:
    """A partition's tombstones in the order that they were made, during one transaction."""

    def __init__(self, transaction: Transaction, partition: int) -> None:
        self._queue = transaction[TOMBSTONES]
        self._spans = transaction[TOMBSTONE_SPANS]
        self._partition = partition
        self._added: list[Tombstone] = []

    def add(self, tombstone: Tombstone) -> None:
        self._added.append(tombstone)

    def close(self) -> list[Tombstone]:
        """Writes the queue. Returns those that have left it, whose rows the caller drops if they are unchanged."""
        if not self._added:
            return []
        first, end = self._spans[self._partition] or (0, 0)
        for number, tombstone in enumerate(self._added, end):
            self._queue[self._partition, number] = tombstone
        end += len(self._added)
        oldest = [(self._partition, number) for number in range(first, end - MOST_TOMBSTONES)]
        self._queue.prefetch(oldest)
        dropped = [each for key in oldest if (each := self._queue[key])]
        self._queue.written |= dict.fromkeys(oldest)
        self._spans[self._partition] = first + len(oldest), end
        return dropped
