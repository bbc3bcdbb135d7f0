"""What the learners of all partitions have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from stream_app.errors import FencedError
from stream_app.replica import Replica
from stream_app.storage.log import Entry
from stream_app.storage.transaction import Transaction


class Learner(ABC):
    def __init__(self, replica: Replica, partition: int) -> None:
        self.partition = partition
        self.replica, self.library, self.store = replica, replica.library, replica.library.store
        # Read before any state, so that a commit by a rival in between fences this learner.
        self.checkpoint = self.library.checkpoint(partition)

    def learn(self, entries: Sequence[Entry]) -> None:
        """Learns and commits those of the entries that have not been learned."""
        if fresh := [entry for entry in entries if entry.offset > self.checkpoint.offset]:
            with self._suspecting_a_rival():
                self._learn(fresh)

    def skip_to(self, offset: int) -> None:
        """Commits an offset and learns nothing, when an operator accepts that the log has lost events."""
        self._learn([Entry(offset, b"")])

    def idle(self) -> bool:
        """Does a little of the work that can wait for an empty log, and tells whether there was any."""
        return False

    @abstractmethod
    def _learn(self, entries: list[Entry]) -> None: ...

    @contextmanager
    def _suspecting_a_rival(self) -> Iterator[None]:
        """Rows that a rival is rewriting need not agree with each other, so they can fail before the fence does."""
        try:
            yield
        except LookupError as error:
            if self.library.checkpoint(self.partition) != self.checkpoint:
                raise FencedError(self.partition) from error
            raise

    def _begin(self) -> Transaction:
        self.replica.catch_up()
        return Transaction(self.store, self.partition, self.checkpoint)
