"""How events enter the log, and how they are read back."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, islice

from msgspec import msgpack

from stream_app.errors import UnavailableError
from stream_app.events import Event, LibraryEvent, RatingEvent, teaches_codes
from stream_app.library import Library
from stream_app.storage.layout import LIBRARY
from stream_app.storage.log import Message

BACKLOG = 1_000_000
EVENTS_PER_MESSAGE = 1000

Receipt = dict[int, int]
"""The offset that each partition must reach for the published events to be learned."""

rating_events = msgpack.Decoder(list[RatingEvent]).decode
library_events = msgpack.Decoder(list[LibraryEvent]).decode


def publish(library: Library, events: Sequence[Event], backlog: int = BACKLOG) -> Receipt:
    """Returns once the events are durable."""
    if (waiting := unlearned(library)) >= backlog:
        raise UnavailableError(f"the backlog is full, with {waiting} events to learn; send this again shortly")
    by_partition: dict[int, list[Event]] = defaultdict(list)
    for event in events:
        partition = library.partition_of(event.user) if isinstance(event, RatingEvent) else LIBRARY
        by_partition[partition].append(event)
    messages = []
    for partition, own in by_partition.items():
        for _, alike in groupby(own, teaches_codes):
            while some := list(islice(alike, EVENTS_PER_MESSAGE)):
                messages.append(Message(partition, msgpack.encode(some), len(some)))
    return library.log.append(messages)


def unlearned(library: Library) -> int:
    """How many of the events that are in the log now have yet to be learned."""
    ends = library.log.ends()
    offsets = {partition: checkpoint.offset for partition, checkpoint in library.store.checkpoints().items()}
    return sum(max(0, end - offsets.get(partition, 0)) for partition, end in ends.items())
