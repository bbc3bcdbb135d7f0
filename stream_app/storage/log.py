"""The log: accepted events, in order within each partition, until they are learned."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol, Self

POSSIBLE_LOSS = "The library goes on from its store. Events that were accepted and not yet learned may be lost"
OLDER_THAN_STORE = "the log is older than the store, so new events would be lost; an operator must act"


class Message(NamedTuple):
    """Some events for one partition, packed together. Kafka tells their learner if someone waits for them."""

    partition: int
    payload: bytes
    events: int
    is_awaited: bool = False


class Entry(NamedTuple):
    """A message as it is read back. `time` is when the message was published, where the log knows it."""

    offset: int
    payload: bytes
    time: int = 0


class MessageChecksum(NamedTuple):
    """A message's fingerprint, which tells it from another that a recreated log has at its offset."""

    offset: int
    checksum: int

    @classmethod
    def of(cls, entry: Entry) -> Self:
        return cls(entry.offset, zlib.crc32(entry.payload))


class Log(Protocol):
    """A durable queue of messages for each partition.

    Offsets count a partition's events from 1, and a message has the offset of its last event. Kafka counts messages
    instead.

    Every method may raise `UnavailableError`, and may be called from any thread.
    """

    def append(self, messages: Sequence[Message]) -> dict[int, int]:
        """Makes the messages durable, and returns the last offset that they took in each partition."""

    def read(self, partition: int, after: int, limit: int, timeout: float) -> list[Entry]:
        """The next messages, about `limit` events of them. Waits `timeout` seconds if there are none."""

    def ends(self) -> dict[int, int]:
        """The last offset in each partition that has ever had a message."""

    def trim(self, partition: int, through: int) -> None:
        """Forgets the messages up to an offset."""

    def close(self) -> None: ...


class RemoteLog(ABC):
    """A `Log` whose ends are too slow to ask for before each write, and so keeps watch on them.

    `learned` is each partition's offset in the store, read before the call.
    """

    @abstractmethod
    def recent_ends(self, learned: Mapping[int, int], needed: Collection[int]) -> dict[int, int]:
        """The ends as of a moment ago. One is below `learned` only if its partition has been replaced.

        Raises `UnavailableError` at once if one of the `needed` partitions is known to be away.
        """

    @abstractmethod
    def append_beyond(self, messages: Sequence[Message], learned: Mapping[int, int]) -> dict[int, int]:
        """Appends, and raises `UnavailableError` if a message took an offset that a learner would pass over."""
