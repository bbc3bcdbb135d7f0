"""How events enter the log, and how they are read back."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby, islice
from typing import Any, Generic, TypeVar

from msgspec import msgpack

from stream_app.core.errors import InvalidInputError, UnavailableError
from stream_app.core.events import (
    Event,
    Interacted,
    Moved,
    Rated,
    RatingEvent,
    UserReviewed,
    teaches_codes,
)
from stream_app.core.records import Record
from stream_app.library.library import Library
from stream_app.storage.log import OLDER_THAN_STORE, Message, RemoteLog
from stream_app.storage.partitions import LIBRARY, is_public

BACKLOG = 1_000_000
EVENTS_PER_MESSAGE = 1000
LARGEST_MESSAGE = 900 * 2**10  # A Kafka broker takes a megabyte by default.

E = TypeVar("E")

Receipt = dict[int, int]
"""The offset that each partition must reach for the published events to be learned."""


class Batch(Record, Generic[E], frozen=True, omit_defaults=True):
    """A message of the log. The `events` of an earlier format go through the migration, as does a bare list."""

    current: list[E] = []
    events: list[dict[str, Any]] = []


def publish(library: Library, events: Sequence[Event], backlog: int = BACKLOG, *, is_awaited: bool = False) -> Receipt:
    """Returns once the events are durable. They are awaited if someone is going to wait for their learning."""
    messages: list[Message] = []
    for partition, own in _by_partition(library, events).items():
        runs = (run for _, run in groupby(own, teaches_codes)) if partition == LIBRARY else [iter(own)]
        for alike in runs:
            while some := list(islice(alike, EVENTS_PER_MESSAGE)):
                messages += (each._replace(is_awaited=is_awaited) for each in _packed(partition, some))
    learned = library.learned()
    behind = library.recently_behind(learned, needed={message.partition for message in messages})
    if (waiting := _total(behind, public=False)) >= backlog:
        raise UnavailableError(f"the backlog is full, with {waiting} events to learn; send this again shortly")
    if not messages:
        return {}
    log = library.log
    return log.append_beyond(messages, learned) if isinstance(log, RemoteLog) else log.append(messages)


def unlearned(library: Library, public: bool = True) -> int:
    """How many of the events that are in the log now have yet to be learned."""
    return _total(library.behind(), public)


def recently_unlearned(library: Library) -> int:
    """The number of unlearned events, without waiting for a broker. It may miss others' writes of the last second."""
    return _total(library.recently_behind(library.learned(), library.own_partitions), public=True)


def check_size(event: Event) -> Event:
    if len(msgpack.encode(Batch([event]))) > LARGEST_MESSAGE:
        raise InvalidInputError(f"an event takes more than {LARGEST_MESSAGE // 1024} KB; name fewer images in it")
    return event


def _total(behind: Mapping[int, int], public: bool) -> int:
    if min(behind.values(), default=0) < 0:
        raise UnavailableError(OLDER_THAN_STORE)
    return sum(count for partition, count in behind.items() if public or not is_public(partition))


def _by_partition(library: Library, events: Sequence[Event]) -> Mapping[int, Sequence[Event]]:
    if library.settings.partitions == 1 and set(map(type, events)) <= {Rated, Interacted}:
        return {0: events}
    by_partition: dict[int, list[Event]] = defaultdict(list)
    partition_of = cache(library.partition_of_user)
    for event in events:
        if isinstance(event, (Moved, UserReviewed)):
            by_partition[library.partition_of(event.to)].append(event)
        else:
            by_partition[partition_of(event.user) if isinstance(event, RatingEvent) else LIBRARY].append(event)
    return by_partition


def _packed(partition: int, events: list[Event]) -> Iterator[Message]:
    payload = msgpack.encode(Batch(events))
    if len(payload) <= LARGEST_MESSAGE:
        yield Message(partition, payload, len(events))
    else:
        check_size(events[0])
        for half in events[: len(events) // 2], events[len(events) // 2 :]:
            yield from _packed(partition, half)
