"""A worker's copy of every image's popularity, so that a list under any filter reads no rows."""

import threading

import numpy as np

from stream_app.core.arrays import Floats, Keys, grown
from stream_app.feed.tables import KEYS_PER_RUN, POPULARITIES, POPULARITY_CHANGES, POPULARITY_CHANGES_KEPT, TRENDS
from stream_app.library.tables import ONLY
from stream_app.models.feed.popularity import EVER, POPULARITY, Measure, Trends, likes_at, measured
from stream_app.models.retrieval.space import Ranking
from stream_app.storage.store import Store

SHORTLIST = 500  # Most views leave most images in, so a page is sought among so many before it is among all.


class Popularities:
    """The copy. It is read when it is first asked for, and then follows the lists of changes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._following = threading.Lock()
        self._epoch = store.epoch
        self._edition = 0
        self._rows = np.zeros(1, POPULARITY)  # The last is empty, and stands for every key beyond.
        self._measured: dict[Measure, tuple[Ranking, Ranking]] = {}

    def scores(self, trends: Trends, measure: Measure) -> tuple[Ranking, Ranking]:
        """The images that score above 0, by key, and the best of them, as of these trends or later."""
        self._follow(trends.edition)
        with self._lock:
            if measure not in self._measured:
                liked = np.flatnonzero(self._rows["likes"][:, EVER])
                scores = measured(self._rows[liked], trends.time, measure)
                everything = Ranking(liked[scores > 0], scores[scores > 0])
                self._measured[measure] = everything, everything.best(SHORTLIST)
            return self._measured[measure]

    def of(self, trends: Trends, images: Keys, *, may_lag: bool = False) -> Floats:
        """(images, half-lives): the decayed likes, as of these trends or, if it `may_lag`, the last `catch_up`."""
        self._follow(min(self._edition, trends.edition) if may_lag and self._edition else trends.edition)
        with self._lock:
            return likes_at(self._rows.take(images, mode="clip"), trends.time)

    def people(self, trends: Trends, images: Keys) -> Keys:
        """The number of people who like each image."""
        self._follow(trends.edition)
        with self._lock:
            return self._rows["people"].take(images, mode="clip").astype(np.int64)

    def catch_up(self) -> None:
        """Follows the changes, if the copy is in use, so that a query has few to read."""
        if self._edition and (trends := TRENDS.get(self._store, ONLY)):
            self._follow(trends.edition)

    def _follow(self, edition: int) -> None:
        if self._is_behind(edition):
            with self._following:
                if self._is_behind(edition):
                    self._read(edition)

    def _is_behind(self, edition: int) -> bool:
        return edition > self._edition or self._store.epoch != self._epoch

    def _read(self, edition: int) -> None:
        epoch = self._store.epoch
        missed = range(self._edition + 1, edition + 1)
        may_follow = self._edition and epoch == self._epoch and len(missed) <= POPULARITY_CHANGES_KEPT
        changes = POPULARITY_CHANGES.read(self._store, missed) if may_follow else {}
        if changes and len(changes) == len(missed):
            runs = np.unique(np.concatenate([*changes.values()]))
            changed = (KEYS_PER_RUN * runs[:, None] + np.arange(KEYS_PER_RUN)).ravel()
            stored = POPULARITIES.read(self._store, changed.tolist())
        else:
            changed = np.arange(len(self._rows))
            stored = POPULARITIES.scan(self._store)
        keys, rows = np.array([*stored], np.int64), np.frombuffer(b"".join(stored.values()), POPULARITY)
        with self._lock:
            self._rows[changed[changed < len(self._rows)]] = 0
            self._rows = grown(self._rows, keys.max(initial=0) + 2)
            self._rows[keys] = rows
            self._measured = {}
            self._epoch = epoch
            self._edition = edition
