"""Who belongs to which topic: one user's posterior, and a topic's people."""

from itertools import compress
from time import monotonic

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core.arrays import blocks
from stream_app.core.errors import NotFoundError
from stream_app.core.records import Record
from stream_app.models.taste.statistics import GRID
from stream_app.taste.e_step import posteriors
from stream_app.taste.tables import PROFILES
from stream_app.users.people import identity, profile_of
from stream_app.users.tables import USERS
from stream_app.users.user_listings import place_of

LONGEST_PAGE = 5.0  # seconds, after which a page of a topic's people ends, even if it is short
USERS_AT_ONCE = 500


class UserSummary(Record, frozen=True):
    """A user's totals.

    `topics` is the posterior of the user's topic, and `topic_counts` is that times the `ratings` that are learned.
    """

    ratings: int
    pending: int
    topic_counts: list[float]
    topics: list[float]


def user_summary(replica: Replica, user: str) -> UserSummary:
    key, profile = profile_of(replica, identity(replica.library, user))
    [theta] = posteriors(replica, replica.model, {key or 0: profile})
    counts = np.diff(np.round(GRID * profile.ratings * theta.cumsum()), prepend=0) / GRID  # so that they add up exactly
    return UserSummary(profile.ratings, profile.pending, counts.tolist(), theta.tolist())


class TopicUser(Record, frozen=True):
    """A user, and the probability that they belong to the topic."""

    user: str
    probability: float


class TopicUserPage(Record, frozen=True):
    """A page of a topic's people."""

    users: list[TopicUser]
    next: str | None


def of_topic(replica: Replica, topic: int, cursor: str | None, count: int) -> TopicUserPage:
    """A page of the users with ratings whose likeliest topic is this one."""
    model = replica.model
    if not model.has_a_crowd or topic not in model.topics.slots:
        raise NotFoundError(f"topic: there is no topic {topic}; GET /v1/topics lists them")
    start = place_of(cursor)[1] if cursor else 0
    ids = {user.key: user.id for user in USERS.scan(replica.library.store).values() if user.id and user.key >= start}
    deadline = monotonic() + LONGEST_PAGE
    members: list[tuple[int, float]] = []
    following = None
    for keys in blocks(np.array(sorted(ids), np.int64), USERS_AT_ONCE):
        if len(members) >= count or monotonic() > deadline:
            following = keys.item(0)
            break
        profiles = {
            key: own for key, own in sorted(PROFILES.read(replica.library.store, keys.tolist()).items()) if own.ratings
        }
        theta = posteriors(replica, model, profiles)
        members += compress(zip(profiles, theta[:, topic].tolist(), strict=True), theta.argmax(1) == topic)
    users = [TopicUser(ids[key], probability) for key, probability in members[:count]]
    following = members[count][0] if len(members) > count else following
    return TopicUserPage(users, None if following is None else f"{topic}_{following}")
