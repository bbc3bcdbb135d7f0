"""What users have done with images, as columns, and a cache that reads only what has changed of it."""

import threading
from collections import OrderedDict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain
from operator import call
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stream_app.core import clock
from stream_app.core.actions import Rating
from stream_app.core.arrays import Floats, Keys, Mask
from stream_app.core.interactions import INTERACTIONS, Interaction
from stream_app.core.scale import Scale
from stream_app.library.library import Library
from stream_app.models.feed.likes import Likes, likes_of
from stream_app.models.feed.parameters import FEED
from stream_app.taste.tables import EDITS, PROFILES
from stream_app.users.tables import RATINGS, TOTALS

_CODES: dict[Interaction | None, int] = {each: code for code, each in enumerate((*INTERACTIONS, None))}
_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")
_STRENGTHS = np.array([FEED.strengths.get(each, 0) for each in INTERACTIONS] + [0])


class Activity(NamedTuple):
    """Ratings and interactions. One user's are oldest first. `ratings` is NaN where an interaction implies none."""

    images: Keys
    ratings: Floats
    times: Keys
    codes: NDArray[np.int8]

    @classmethod
    def of_rows(cls, images: Keys, stored: Sequence[Rating | None], scale: Scale) -> Self:
        """The columns of stored rows, in their order. A row that is absent is like a tombstone of time 0."""
        present = [each for each in stored if each is not None]
        rows = slice(None) if len(present) == len(stored) else np.flatnonzero([each is not None for each in stored])
        ratings = np.full(len(images), np.nan)
        times = np.zeros(len(images), np.int64)
        codes = np.full(len(images), _CODES[None], np.int8)
        ratings[rows] = np.array([each.value for each in present], float)
        times[rows] = [each.time for each in present]
        codes[rows] = [_CODES[each.interaction] for each in present]
        if scale.likes:
            is_plain = (codes == _CODES[None]) & np.isfinite(ratings)
            codes[is_plain] = np.where(ratings[is_plain], _CODES["like"], _CODES["shown"])
        return cls(images, ratings, times, codes)

    @classmethod
    def liking(cls, images: Keys, scale: Scale) -> Self:
        """The activity of a visitor who has just liked these images."""
        count = len(images)
        return cls(
            images, np.full(count, scale.high), np.zeros(count, np.int64), np.full(count, _CODES["like"], np.int8)
        )

    def rows(self, rows: slice | Keys | Mask) -> Self:
        return type(self)(self.images[rows], self.ratings[rows], self.times[rows], self.codes[rows])

    def joined(self, other: Self) -> Self:
        columns: Iterable[Any] = zip(self, other, strict=True)
        return type(self)(*map(np.concatenate, columns))

    def ratings_of(self, images: Keys) -> Floats:
        """The rating of each of these images, or NaN."""
        ratings = np.full(len(images), np.nan)
        _, rows, own = np.intersect1d(images, self.images, return_indices=True)
        ratings[rows] = self.ratings[own]
        return ratings

    def where(self, *interactions: Interaction | None) -> Mask:
        """Which rows are one of these. `None` stands for stars."""
        return _is_among(interactions).take(self.codes)

    def standing(self) -> Mask:
        """Which rows are more than tombstones."""
        return np.isfinite(self.ratings) | ~self.where(None)

    def interaction_with(self, image: int) -> Interaction | None:
        """What the user has done with one of these images. `None` stands for stars."""
        return [*_CODES][int(self.codes[self.images == image].item())]

    def strengths(self, scale: Scale) -> Floats:
        """How many likes each row counts as. High stars count as one."""
        strengths: Floats = _STRENGTHS[self.codes] + (self.where(None) & (self.ratings >= scale.liked_from))
        return strengths

    def low_ratings(self, scale: Scale) -> int:
        """The number of stars that were too few to count as a like."""
        return int((self.where(None) & (self.ratings < scale.liked_from)).sum())

    def likes(self, scale: Scale) -> Likes:
        strengths = self.strengths(scale)
        liked = strengths > 0
        return likes_of(self.images[liked], self.times[liked] // clock.SECOND, strengths[liked])


@cache
def _is_among(interactions: tuple[Interaction | None, ...]) -> Mask:
    return np.array([each in interactions for each in _CODES])


class Changes(NamedTuple):
    """The rows that one commit changes, by user and image key, as they were and as they are."""

    pairs: list[tuple[int, int]]
    users: Keys
    before: Activity
    after: Activity

    @classmethod
    def of(cls, before: Mapping[tuple[int, int], Rating | None], after: Sequence[Rating | None], scale: Scale) -> Self:
        users, images = columns_of(before)
        old, new = (Activity.of_rows(images, rows, scale) for rows in ([*before.values()], after))
        return cls([*before], users, old, new)


def columns_of(pairs: Collection[tuple[int, int]]) -> Keys:
    """The user keys and the image keys of some rows, as (2, rows)."""
    return np.fromiter(chain.from_iterable(pairs), np.int64, 2 * len(pairs)).reshape(-1, 2).T


def in_order(images: Keys, times: Keys) -> Keys:
    """The rows by time. Among those of one time, the order must not follow the library's, where like lies by like."""
    return np.lexsort((images * 2_654_435_761 % 2**32, times))


CACHED_USERS = 1024
CACHED_LISTINGS = 4


def activity_of(library: Library, user: int | None) -> Activity:
    """A user's ratings and interactions. An unknown user has none."""
    return _ordered(_standing(RATINGS.scan(library.store, [] if user is None else [user]), library.settings.scale))


def activities_of(library: Library, users: Sequence[int]) -> list[Activity]:
    """The same for many users, in one read."""
    stored = RATINGS.scan(library.store, users)
    owners, images = columns_of(stored)
    everyone = Activity.of_rows(images, [*stored.values()], library.settings.scale)
    rows = in_order(images, everyone.times)
    rows = rows[everyone.standing()[rows]]
    rows = rows[owners[rows].argsort(stable=True)]
    everyone = everyone.rows(rows)
    starts, ends = (owners[rows].searchsorted(users, side).tolist() for side in _SIDES)
    return [everyone.rows(slice(start, end)) for start, end in zip(starts, ends, strict=True)]


class _Cached(NamedTuple):
    epoch: int
    commit: int
    activity: Activity


class Activities:
    """The activity of the users who were last asked for. `listed` calls a function, or recalls what it gave."""

    def __init__(self, library: Library) -> None:
        self.listed = lru_cache(CACHED_LISTINGS)(call)
        self._library = library
        self._cached = OrderedDict[int, _Cached]()
        self._lock = threading.Lock()
        self._erasures = 0

    def of(self, user: int | None, edited: int) -> Activity:
        """A user's activity, as of the commit that last `edited` it, or later. An unknown user has none."""
        if user is None:
            return activity_of(self._library, None)
        epoch = self._library.store.epoch
        cached = self._cached.get(user)
        if cached and (cached.epoch, cached.commit) == (epoch, edited):
            activity = cached.activity
        elif cached and cached.epoch == epoch and (images := self._images_since(user, cached.commit)):
            activity = self._edited(cached.activity, user, images)
        else:
            activity = activity_of(self._library, user)
        with self._lock:
            self._cached[user] = _Cached(epoch, edited, activity)
            self._cached.move_to_end(user)
            if len(self._cached) > CACHED_USERS:
                self._cached.popitem(last=False)
        return activity

    def forget_erased(self) -> None:
        """Drops all that is out of date, if anyone has been erased since the last call."""
        store = self._library.store
        erasures = sum(totals.erasures for totals in TOTALS.read(store, self._library.rating_partitions).values())
        if erasures == self._erasures:
            return
        self.listed.cache_clear()
        with self._lock:
            commits = {user: cached.commit for user, cached in self._cached.items()}
        current = {user for user, profile in PROFILES.read(store, commits).items() if profile.edited == commits[user]}
        with self._lock:
            for user in commits.keys() - current:
                self._cached.pop(user, None)
        self._erasures = erasures

    def _images_since(self, user: int, commit: int) -> tuple[int, ...]:
        """Images among which are all whose rows have changed since a commit, or none if that is not known."""
        edits = EDITS.get(self._library.store, user)
        return edits.images if edits and edits.since <= commit else ()

    def _edited(self, activity: Activity, user: int, images: tuple[int, ...]) -> Activity:
        stored = RATINGS.read(self._library.store, {(user, image) for image in images})
        kept = activity.rows(~np.isin(activity.images, images))
        fresh = _standing(stored, self._library.settings.scale)
        return _ordered(kept.joined(fresh))


def _standing(stored: Mapping[tuple[int, int], Rating], scale: Scale) -> Activity:
    rows = Activity.of_rows(columns_of(stored)[1], [*stored.values()], scale)
    return rows.rows(rows.standing())


def _ordered(activity: Activity) -> Activity:
    return activity.rows(in_order(activity.images, activity.times))
