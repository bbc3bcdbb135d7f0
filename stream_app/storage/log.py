"""The log: accepted events, in order within each partition, until they are learned."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple, Protocol, Self

POSSIBLE_LOSS = "The library goes on from its store. Events that were accepted and not yet learned may be lost"


class Message(NamedTuple):
    """Some events for one partition, packed together."""

    partition: int
    payload: bytes
    events: int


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
