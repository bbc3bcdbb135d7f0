"""What people have done, as the rows of one table for a warehouse."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from stream_app.core import clock, events
from stream_app.transfer.exporting import Fact


class EventRow(NamedTuple):
    """One event. Only stars have a `rating`, and only the marks of a search a `session` and the `text` sought."""

    user: str | None
    image: str
    type: str
    rating: float | None
    time: datetime
    session: str | None = None
    text: str | None = None


def event_rows(facts: Iterable[Fact], since: int = 0) -> Iterator[EventRow]:
    """The rows for those facts that are events of people's, from `since` on, in microseconds."""
    start = clock.to_datetime(max(since, 0))
    return (row for fact in facts for row in _rows(fact) if row.time >= start)


def _rows(fact: Fact) -> Iterator[EventRow]:
    match fact:
        case events.Rated():
            yield EventRow(fact.user, fact.image, "rating", fact.rating, clock.to_datetime(fact.time))
        case events.Interacted():
            yield EventRow(fact.user, fact.image, fact.interaction, None, clock.to_datetime(fact.time))
        case events.RatingDeleted():
            kind = f"{fact.interaction or 'all'}_deleted"
            yield EventRow(fact.user, fact.image, kind, None, clock.to_datetime(fact.time))
        case events.Selected():
            for image, picked in fact.said.items():
                time = clock.to_datetime(fact.versions[image].time if image in fact.versions else fact.time)
                kind = "withdrawn" if picked is None else "selected" if picked else "rejected"
                yield EventRow(fact.user, image, kind, None, time, fact.session, fact.query.text)
