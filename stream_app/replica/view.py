"""The part of a library that one query may answer with."""

from collections.abc import Sequence

import numpy as np

from stream_app.core.arrays import Floats, Keys, Mask
from stream_app.models.retrieval.parameters import QueryKind
from stream_app.replica.filters import Filter, passing
from stream_app.replica.follower import Replica

__all__ = ["Filter", "View"]

# Under a filter that leaves no more images than this, all of them are scored, and the index is not asked.
FEW = 4000


class View:
    """A `SearchSpace` without hidden images, or those that the filter, `without` or `among` rules out."""

    def __init__(
        self,
        replica: Replica,
        wanted: Filter | None = None,
        without: Sequence[int] | Keys = (),
        among: Sequence[int] | None = None,
    ) -> None:
        wanted = wanted or Filter()
        catalog = replica.catalog
        self._replica = replica
        self._catalog = catalog
        self._without = np.sort(np.concatenate([catalog.find_all(wanted.exclude), np.asarray(without, np.int64), [-1]]))
        allowed = passing(replica, wanted)
        self.has_condition = allowed is not None
        if among is not None:
            chosen = np.zeros(len(catalog), bool)
            chosen[np.array(among, np.int64)] = True
            allowed = chosen if allowed is None else allowed & chosen[: len(allowed)]
        self._allowed: Mask | None = None if allowed is None else np.append(allowed, False)

    def fold_bursts(self, known: Keys) -> None:
        """Leaves only the best of each burst or set of copies, and not even that if a `known` image is as good."""
        photos = self._catalog.photos.now
        self._without = np.sort(np.concatenate([self._without, photos.no_better_than(known)]))
        self._without = np.sort(np.concatenate([self._without, photos.leaders(self.live)[0]]))

    @property
    def search_centre(self) -> Floats:
        return self._replica.search_centre

    def search_features(self, keys: Keys) -> Floats:
        return self._replica.search_features(keys)

    def search_projections(self, keys: Keys, direction: Floats) -> Floats:
        return self._replica.search_projections(keys, direction)

    def exists(self, keys: Keys) -> Mask:
        return self._catalog.live(keys)

    def live(self, keys: Keys) -> Mask:
        live = self._catalog.shown(keys)
        if self._allowed is not None:
            live &= self._allowed.take(keys, mode="clip")
        unwanted: Mask = self._without.take(np.searchsorted(self._without, keys), mode="clip") == keys
        return live & ~unwanted

    def live_keys(self) -> Keys:
        keys = self._catalog.live_keys() if self._allowed is None else np.flatnonzero(self._allowed)
        return keys[self.live(keys)]

    def candidates(self, direction: Floats, count: int, kind: QueryKind = "image") -> Keys:
        if self._allowed is not None and np.count_nonzero(self._allowed) <= FEW:
            return self.live_keys()
        return self._replica.candidates(direction, count, kind, self.live, self._allowed)
