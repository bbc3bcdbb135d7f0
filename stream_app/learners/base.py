"""What the learners of all partitions have in common."""

import logging
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from msgspec import convert, msgpack

from stream_app.catalog.replica import Replica
from stream_app.core import clock
from stream_app.core.errors import FencedError, SetupError, UnavailableError
from stream_app.core.events import (
    DeadLetter,
    Event,
    LibraryEvent,
    RatingEvent,
)
from stream_app.learners.dead_letters import LONGEST_LETTER
from stream_app.library import external_events
from stream_app.library.library import Library
from stream_app.library.publishing import Batch, publish
from stream_app.library.transaction import Transaction
from stream_app.migration.events import upgraded_events
from stream_app.storage.log import Entry
from stream_app.storage.store import check_fence

# Faults of a backend, a rival or the machine. No event is to blame for one of these.
PASSING_FAULTS = (UnavailableError, FencedError, SetupError, OSError, MemoryError)

E = TypeVar("E", bound=Event)

logger = logging.getLogger(__name__)


class Learner(ABC):
    """The one writer of a partition. It starts from the partition's checkpoint in the store."""

    def __init__(self, replica: Replica, partition: int) -> None:
        self.partition = partition
        self.replica = replica
        self.library = replica.library
        self.store = replica.library.store
        # Read before any state, so that a commit by a rival in between fences this learner.
        self.checkpoint = self.library.checkpoint(partition)

    def learn(self, entries: Sequence[Entry]) -> None:
        """Learns and commits those of the entries that have not been learned."""
        if fresh := self._unlearned(entries):
            with self._checking_fence_on_missing_rows():
                self._learn(fresh)

    def skip_to(self, offset: int) -> None:
        """Commits an offset and learns nothing, when an operator accepts that the log has lost events."""
        self._learn([Entry(offset, b"")])

    def idle(self) -> bool:
        """Does a little of the work that can wait for an empty log, and tells whether there was any."""
        return False

    @abstractmethod
    def _learn(self, entries: list[Entry]) -> None: ...

    def _unlearned(self, entries: Sequence[Entry]) -> list[Entry]:
        return [entry for entry in entries if entry.offset > self.checkpoint.offset]

    @contextmanager
    def _checking_fence_on_missing_rows(self) -> Iterator[None]:
        """A block in which a missing row may be a rival's doing.

        Rows that a rival is rewriting need not agree with each other, so they can fail before the fence does.
        """
        try:
            yield
        except LookupError:
            self._check_fence()
            raise

    def _check_fence(self) -> None:
        check_fence(self.store, self.partition, self.checkpoint)

    def _begin(self) -> Transaction:
        self.replica.catch_up()
        return Transaction(self.store, self.partition, self.checkpoint)


class EventLearner(Learner, Generic[E]):
    """A learner of the log's own events. One that makes it raise becomes a dead letter, and the rest go on."""

    def __init__(self, replica: Replica, partition: int) -> None:
        super().__init__(replica, partition)
        self._load()

    @abstractmethod
    def _load(self) -> None:
        """Reads from the store all that the learner holds in memory."""

    @abstractmethod
    def _decode(self, payload: bytes) -> list[E]: ...

    @abstractmethod
    def _apply(self, events: Sequence[E], through: Entry | None) -> None:
        """Commits the events, with the offset of `through` if it is given."""

    def _learn(self, entries: list[Entry]) -> None:
        events = [event for entry in entries for event in self._decoded(entry)]
        self._apply_or_set_aside(events, entries[-1], f"partition {self.partition}, offset {entries[-1].offset}")

    def _apply_or_set_aside(self, events: Sequence[E], through: Entry | None, origin: str) -> None:
        """The halves of a batch that fails are committed apart, and the offset last.

        A crash in between applies some events again, which changes nothing.
        """
        if self._failure(events, through):
            self._bisect(events, origin, 0)
            self._apply([], through)

    def _bisect(self, events: Sequence[E], origin: str, position: int) -> None:
        if len(events) > 1:
            middle = len(events) // 2
            for start, half in (0, events[:middle]), (middle, events[middle:]):
                if self._failure(half, None):
                    self._bisect(half, origin, position + start)
        elif events:
            # The event is to blame only if the learner can commit without it, and then fails on it again.
            self._apply([], None)
            if error := self._failure(events, None):
                self._set_aside(f"{origin}, event {position}", external_events.written(events[0]), error)

    def _failure(self, events: Sequence[E], through: Entry | None) -> Exception | None:
        """Applies the events, or else returns what they raised, with the learner as it was before."""
        try:
            self._apply(events, through)
        except PASSING_FAULTS:
            raise
        except Exception as error:
            self._check_fence()
            self._load()
            return error
        return None

    def _decoded(self, entry: Entry) -> list[E]:
        try:
            return self._decode(entry.payload)
        except ValueError as error:
            self._set_aside(f"partition {self.partition}, offset {entry.offset}", entry.payload, error)
            return []

    def _set_aside(self, origin: str, content: bytes, error: Exception) -> None:
        logger.error("An event cannot be learned, and is now the dead letter %r", origin, exc_info=error)
        cause = f"the learner failed on it ({type(error).__name__}); the service's log has the details"
        letter = DeadLetter(id=origin, content=content[:LONGEST_LETTER], cause=cause, time=clock.stamp())
        publish(self.library, [letter.replace(acknowledged=True)], backlog=sys.maxsize)


_rating_batch = msgpack.Decoder(Batch[RatingEvent] | list[dict[str, Any]]).decode


_library_batch = msgpack.Decoder(Batch[LibraryEvent] | list[dict[str, Any]]).decode


def rating_events(library: Library, payload: bytes) -> list[RatingEvent]:
    """A message's events. Any of an earlier format that now belong to the library partition are passed on to it."""
    batch = _rating_batch(payload) if payload else Batch()
    if isinstance(batch, Batch) and not batch.events:
        return batch.current
    events = convert(upgraded_events(batch.events if isinstance(batch, Batch) else batch), list[Event])
    publish(library, [event for event in events if not isinstance(event, RatingEvent)], backlog=sys.maxsize)
    return [event for event in events if isinstance(event, RatingEvent)]


def library_events(payload: bytes) -> list[LibraryEvent]:
    batch = _library_batch(payload) if payload else Batch()
    if isinstance(batch, Batch) and not batch.events:
        return batch.current
    return convert(upgraded_events(batch.events if isinstance(batch, Batch) else batch), list[LibraryEvent])
