"""A user's ratings and interactions; and for an operator, an image's raters and the most active users.

Ratings are stored by user, and an index by image would slow every write for the sake of a rare question. So an
operator's listings read two rows for every user, however many ratings there are.
"""

import heapq
from bisect import bisect_left
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from operator import itemgetter

from stream_app.catalog.replica import Replica
from stream_app.catalog.tables import IMAGES
from stream_app.core import clock
from stream_app.core.actions import Rating
from stream_app.core.errors import InvalidInputError, NotFoundError
from stream_app.core.interactions import Interaction
from stream_app.core.records import Record
from stream_app.library.library import Library
from stream_app.taste.tables import PROFILES, Profile
from stream_app.users.people import identity, profile_of
from stream_app.users.tables import PENDING, RATINGS, USERS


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


def rows_of(replica: Replica, user: str, cursor: str | None = None) -> Iterator[tuple[str, Rating]]:
    """A user's rows from the cursor on. They go by image id, so a pending one keeps its place when its image comes."""
    key, profile = profile_of(replica, identity(replica.library, user))
    version = profile.edited, replica.catalog.edits, replica.library.store.epoch
    rows: list[tuple[str, Rating]] = [] if key is None else replica.activities.listed(_by_id, replica, key, *version)
    return map(rows.__getitem__, range(bisect_left(rows, cursor or "", key=itemgetter(0)), len(rows)))


def _by_id(replica: Replica, user: int, *version: int) -> list[tuple[str, Rating]]:
    """All of a user's rows. The `version` only tells the cache when they are out of date."""
    store = replica.library.store
    pending = PENDING.scan(store, [user])
    learned = RATINGS.scan(store, [user])
    replica.refresh()  # The rows may be of images that have just arrived.
    ids = replica.catalog.ids
    unseen = IMAGES.read(store, (image for _, image in learned if image >= len(ids)))  # if it is stalled
    by_id = {id_: rating for (_, id_), rating in pending.items()}
    by_id |= {unseen[key].id if key in unseen else ids[key]: rating for (_, key), rating in learned.items()}
    return sorted(by_id.items(), key=itemgetter(0))


class Rater(Record, frozen=True):
    """What one user has said of an image, and the number of `images` that they have a rating or an interaction for.

    `type` is null for stars, and `rating` for an interaction that implies none.
    """

    user: str
    rating: float | None
    type: Interaction | None
    time: datetime
    images: int


class RaterPage(Record, frozen=True):
    """A page of an image's raters."""

    raters: list[Rater]
    next: str | None


class ActiveUser(Record, frozen=True):
    """A user, the number of `images` that they have a rating or an interaction for, and when they last wrote."""

    user: str
    images: int
    active: datetime


class ActiveUsers(Record, frozen=True):
    """The most active users, in that order."""

    users: list[ActiveUser]


def of_image(replica: Replica, image: str, cursor: str | None, count: int) -> RaterPage:
    """A page of the users who have done more with an image than see it, the latest first."""
    library = replica.library
    scale = library.settings.scale
    start = place_of(cursor) if cursor else None
    key = replica.catalog.keys.get(image)
    if key is None:
        raise NotFoundError(f"image: {image!r} is not in the library; GET /v1/images lists it")
    ids = {user.key: user.id for user in USERS.scan(library.store).values() if user.id}
    stored = RATINGS.read(library.store, ((user, key) for user in ids))
    rows = {user: row for (user, _), row in stored.items() if row.stands and row.interaction_on(scale) != "shown"}
    places = ((row.time, user) for user, row in rows.items())
    latest = heapq.nlargest(count + 1, (place for place in places if start is None or place <= start))
    users = [user for _, user in latest[:count]]
    profiles = PROFILES.read(library.store, users)
    raters = [
        Rater(
            user=ids[user],
            rating=rows[user].value,
            type=rows[user].interaction_on(scale),
            time=clock.to_datetime(rows[user].time),
            images=_images(profiles.get(user, Profile())),
        )
        for user in users
    ]
    return RaterPage(raters, "_".join(map(str, latest[count])) if len(latest) > count else None)


def most_active(library: Library, count: int) -> ActiveUsers:
    """The users who have a rating or an interaction for the most images."""
    images = {key: _images(profile) for key, profile in PROFILES.scan(library.store).items()}
    users = (user for user in USERS.scan(library.store).values() if user.key in images)
    rows = ((-images[user.key], user.id, user.active) for user in users if user.id)
    most = heapq.nsmallest(count, rows)
    return ActiveUsers([ActiveUser(id_, -negated, clock.to_datetime(active)) for negated, id_, active in most])


def _images(profile: Profile) -> int:
    return profile.ratings + profile.unrated + profile.pending


def place_of(cursor: str) -> tuple[int, int]:
    """The time or the topic, and the user key, at which a page starts."""
    try:
        time, user = map(int, cursor.split("_"))
    except ValueError:
        raise InvalidInputError("cursor: it is not from this listing; pass `next` back as it came") from None
    return time, user
