"""A user's ratings, interactions and totals, a page at a time."""

from datetime import datetime
from itertools import islice

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.catalog.tables import IMAGES
from stream_app.core import clock
from stream_app.core.actions import Rating
from stream_app.core.interactions import Interaction
from stream_app.core.records import Record
from stream_app.users.people import identity, profile_of
from stream_app.users.tables import PENDING, RATINGS


class ListedRating(Record, frozen=True):
    """One of a user's ratings."""

    image: str
    rating: float
    time: datetime


class RatingPage(Record, frozen=True):
    """A page of a user's ratings."""

    ratings: list[ListedRating]
    next: str | None


class ListedInteraction(Record, frozen=True):
    """The interaction that stands for one image."""

    image: str
    type: Interaction
    time: datetime


class InteractionPage(Record, frozen=True):
    """A page of a user's interactions."""

    interactions: list[ListedInteraction]
    next: str | None


class UserSummary(Record, frozen=True):
    """A user's totals.

    `topic_counts` sums the topic posteriors of the `ratings` that are learned; `topics` is theta.
    """

    ratings: int
    pending: int
    topic_counts: list[float]
    topics: list[float]


def ratings(replica: Replica, user: str, cursor: str | None, count: int) -> RatingPage:
    """A page of a user's ratings, with those that their interactions imply."""
    standing = (
        ListedRating(id_, row.value, clock.to_datetime(row.time))
        for id_, row in rows_of(replica, user, cursor)
        if row.value is not None
    )
    rows = list(islice(standing, count + 1))
    return RatingPage(rows[:count], rows[count].image if len(rows) > count else None)


def interactions(replica: Replica, user: str, cursor: str | None, count: int) -> InteractionPage:
    """A page of a user's interactions. With likes, the ratings 1 and 0 are among them."""
    standing = (
        ListedInteraction(id_, interaction, clock.to_datetime(row.time))
        for id_, row in rows_of(replica, user, cursor)
        if (interaction := row.interaction_on(replica.library.settings.scale))
    )
    rows = list(islice(standing, count + 1))
    return InteractionPage(rows[:count], rows[count].image if len(rows) > count else None)


def rows_of(replica: Replica, user: str, cursor: str | None = None) -> list[tuple[str, Rating]]:
    """A user's rows from the cursor on. They go by image id, so a pending one keeps its place when its image comes."""
    key, _ = profile_of(replica, identity(replica.library, user))
    store = replica.library.store
    own = [] if key is None else [key]
    pending = PENDING.scan(store, own)
    learned = RATINGS.scan(store, own)
    replica.refresh()  # The rows may be of images that have just arrived.
    ids = replica.catalog.ids
    unseen = IMAGES.read(store, (image for _, image in learned if image >= len(ids)))  # if it is stalled
    by_id = {id_: rating for (_, id_), rating in pending.items()}
    by_id |= {unseen[key].id if key in unseen else ids[key]: rating for (_, key), rating in learned.items()}
    return sorted((id_, row) for id_, row in by_id.items() if id_ >= (cursor or ""))


def user_summary(replica: Replica, user: str) -> UserSummary:
    _, profile = profile_of(replica, identity(replica.library, user))
    theta = replica.model.topics.theta(np.array(profile.topic_counts))
    return UserSummary(profile.ratings, profile.pending, list(profile.topic_counts), theta.tolist())
