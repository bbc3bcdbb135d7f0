"""A worker's copy of every image's popularity, so that a list under any filter reads no rows."""

import threading

import numpy as np

from stream_app.core.arrays import Floats, Keys, grown
from stream_app.feed.tables import KEYS_PER_RUN, POPULARITIES, POPULARITY_CHANGES, POPULARITY_CHANGES_KEPT
from stream_app.models.feed.popularity import EVER, POPULARITY, Measure, Trends, likes_at, measured
from stream_app.models.retrieval.space import Ranking
from stream_app.storage.store import Store

SHORTLIST = 500  # Most views leave most images in, so a page is sought among so many before it is among all.


class Popularities:
    """The copy. It is read when it is first asked for, and then follows the lists of changes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._epoch = store.epoch
        self._edition = 0
        self._rows = np.zeros(1, POPULARITY)  # The last is empty, and stands for every key beyond.
        self._measured: dict[Measure, tuple[Ranking, Ranking]] = {}

    def scores(self, trends: Trends, measure: Measure) -> tuple[Ranking, Ranking]:
        """The images that score above 0, by key, and the best of them, as of these trends or later."""
        with self._lock:
            self._follow(trends.edition)
            if measure not in self._measured:
                liked = np.flatnonzero(self._rows["likes"][:, EVER])
                scores = measured(self._rows[liked], trends.time, measure)
                everything = Ranking(liked[scores > 0], scores[scores > 0])
                self._measured[measure] = everything, everything.best(SHORTLIST)
            return self._measured[measure]

    def of(self, trends: Trends, images: Keys) -> Floats:
        """(images, half-lives): the images' decayed likes, as of these trends or later."""
        with self._lock:
            self._follow(trends.edition)
            return likes_at(self._rows.take(images, mode="clip"), trends.time)

    def people(self, trends: Trends, images: Keys) -> Keys:
        """The number of people who like each image."""
        with self._lock:
            self._follow(trends.edition)
            return self._rows["people"].take(images, mode="clip").astype(np.int64)

    def _follow(self, edition: int) -> None:
        epoch = self._store.epoch
        if edition <= self._edition and epoch == self._epoch:
            return
        missed = range(self._edition + 1, edition + 1)
        may_follow = self._edition and epoch == self._epoch and len(missed) <= POPULARITY_CHANGES_KEPT
        changes = POPULARITY_CHANGES.read(self._store, missed) if may_follow else {}
        if changes and len(changes) == len(missed):
            runs = np.unique(np.concatenate([*changes.values()]))
            changed = (KEYS_PER_RUN * runs[:, None] + np.arange(KEYS_PER_RUN)).ravel()
            stored = POPULARITIES.read(self._store, changed.tolist())
            self._rows[changed[changed < len(self._rows)]] = 0
        else:
            stored = POPULARITIES.scan(self._store)
            self._rows = np.zeros(0, POPULARITY)
        self._rows = grown(self._rows, max(stored, default=0) + 2)
        self._rows[[*stored]] = np.frombuffer(b"".join(stored.values()), POPULARITY)
        self._measured = {}
        self._epoch = epoch
        self._edition = edition
