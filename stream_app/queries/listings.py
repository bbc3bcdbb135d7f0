"""What a library holds, a page at a time. A page's `next` is the cursor of the one after it."""

import heapq
from datetime import datetime
from itertools import islice

import numpy as np

from stream_app import clock
from stream_app.errors import InvalidInputError, NotFoundError
from stream_app.events import unpack_vector
from stream_app.queries.scores import profile_of
from stream_app.records import Record
from stream_app.replica import Replica
from stream_app.storage import layout


class ListedImage(Record, frozen=True, omit_defaults=True):
    id: str
    aspect: float | None = None
    vector: list[float] | None = None


class ImagePage(Record, frozen=True):
    images: list[ListedImage]
    next: str | None


class ListedRating(Record, frozen=True):
    image: str
    rating: float
    time: datetime


class RatingPage(Record, frozen=True):
    ratings: list[ListedRating]
    next: str | None


class UserSummary(Record, frozen=True):
    """`topic_counts` sums the topic posteriors of the `ratings` that are learned; `topics` is theta."""

    ratings: int
    pending: int
    topic_counts: list[float]
    topics: list[float]


class Letter(Record, frozen=True):
    id: str
    event: str
    cause: str
    time: datetime


class LetterPage(Record, frozen=True):
    letters: list[Letter]
    next: str | None


def one_image(replica: Replica, id_: str, with_vector: bool) -> ImagePage:
    replica.refresh()
    if (key := replica.catalog.find(id_)) is None:
        raise NotFoundError(f"id: {id_!r} is not in the library; leave id out to list what is")
    return ImagePage(_listed(replica, [key], with_vector), None)


def images(replica: Replica, cursor: str | None, count: int, with_vectors: bool) -> ImagePage:
    """In the order of their arrival."""
    replica.refresh()
    live = replica.catalog.live_keys()
    keys = live[live >= position(cursor)][: count + 1].tolist()
    return ImagePage(_listed(replica, keys[:count], with_vectors), next_cursor(keys, count))


def ratings(replica: Replica, user: str, cursor: str | None, count: int) -> RatingPage:
    """In the order of their images' ids, so that a pending rating keeps its place when its image arrives."""
    key, _ = profile_of(replica, replica.library.user_hash(user))
    store, own = replica.library.store, [] if key is None else [key]
    pending, learned = layout.PENDING.scan(store, own), layout.RATINGS.scan(store, own)
    replica.refresh()
    by_id = {id_: rating for (_, id_), rating in pending.items()}
    by_id |= {replica.catalog.ids[image]: rating for (_, image), rating in learned.items()}
    standing = (
        ListedRating(id_, rating.value, clock.to_datetime(rating.time))
        for id_, rating in sorted(by_id.items())
        if rating.value is not None and id_ >= (cursor or "")
    )
    rows = list(islice(standing, count + 1))
    return RatingPage(rows[:count], rows[count].image if len(rows) > count else None)


def user_summary(replica: Replica, user: str) -> UserSummary:
    _, profile = profile_of(replica, replica.library.user_hash(user))
    replica.refresh()
    theta = replica.model.topics.theta(np.array(profile.topic_counts))
    return UserSummary(profile.ratings, profile.pending, list(profile.topic_counts), theta.tolist())


def letters(replica: Replica, cursor: str | None, count: int) -> LetterPage:
    stored = layout.LETTERS.scan(replica.library.store)
    ids = heapq.nsmallest(count + 1, (id_ for id_ in stored if id_ >= (cursor or "")))
    rows = [
        Letter(each.id, each.content.decode(errors="replace"), each.cause, clock.to_datetime(each.time))
        for each in map(stored.__getitem__, ids[:count])
    ]
    return LetterPage(rows, ids[count] if len(ids) > count else None)


def _listed(replica: Replica, keys: list[int], with_vectors: bool) -> list[ListedImage]:
    table = layout.vectors_in(replica.library.settings.encoder)
    stored = table.read(replica.library.store, keys if with_vectors else [])
    vectors = {key: unpack_vector(packed).tolist() for key, packed in stored.items()}
    ids = {key: replica.catalog.ids[key] for key in keys}
    return [ListedImage(id_, replica.catalog.aspect(id_), vectors.get(key)) for key, id_ in ids.items()]


def position(cursor: str | None) -> int:
    try:
        return int(cursor or 0)
    except ValueError:
        raise InvalidInputError("cursor: it is not from this listing; pass `next` back as it came") from None


def next_cursor(positions: list[int], count: int) -> str | None:
    return str(positions[count]) if len(positions) > count else None
