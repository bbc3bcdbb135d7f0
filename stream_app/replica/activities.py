"""Users' activity from the store, and a cache that reads only what has changed of it."""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from stream_app.core.actions import Rating
from stream_app.core.scale import Scale
from stream_app.state.activity import Activity, columns_of, in_order
from stream_app.state.library import Library
from stream_app.state.tables.profiles import EDITS, PROFILES
from stream_app.state.tables.ratings import RATINGS, TOTALS

CACHED_USERS = 1024


def activity_of(library: Library, user: int | None) -> Activity:
    """That of the user with this key. An unknown user has none."""
    return _ordered(_standing(RATINGS.scan(library.store, [] if user is None else [user]), library.settings.scale))


class _Cached(NamedTuple):
    epoch: int
    commit: int
    activity: Activity


class Activities:
    """The activity of the users who were last asked for."""

    def __init__(self, library: Library) -> None:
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
