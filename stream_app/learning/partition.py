"""What the learners of all partitions have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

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
            self._learn(fresh)

    def idle(self) -> bool:
        """Does a little of the work that can wait for an empty log, and tells whether there was any."""
        return False

    @abstractmethod
    def _learn(self, entries: list[Entry]) -> None: ...

    def _begin(self) -> Transaction:
        self.replica.refresh()
        return Transaction(self.store, self.partition, self.checkpoint)
