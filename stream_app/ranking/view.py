"""The part of a library that one query may answer with, and what its boosts add to each image."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Self

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Floats, Keys, Mask, distinct
from stream_app.core.errors import InvalidInputError
from stream_app.models.retrieval.codes import CodeBook
from stream_app.models.retrieval.parameters import QueryKind
from stream_app.ranking.filters import Filter, check_names, passing


class Boosts:
    """The boosts of one filter. Each image has a bit for each that it meets, so there are eight at most."""

    def __init__(self, replica: Replica, wanted: Filter) -> None:
        size = len(replica.catalog) if wanted.boosts else 0
        self._bits = np.zeros(size + 1, np.uint8)  # The last is for images that arrive meanwhile.
        self._totals = np.zeros(1)
        for number, boost in enumerate(wanted.boosts):
            try:
                meets = passing(replica, Filter(where=boost.where, user_hash=wanted.user_hash, asker=wanted.asker))
            except InvalidInputError as error:
                raise InvalidInputError(f"boost[{number}].{error}") from None
            if meets is not None:
                self._bits[:size] |= meets[:size].view(np.uint8) << number
            self._totals = np.concatenate([self._totals, self._totals + boost.weight])

    def of(self, keys: Keys) -> Floats:
        return self._totals[self._bits.take(keys, mode="clip")]

    def tiers(self) -> Iterator[Mask]:
        """For each total above the lowest, the images that get at least so much.

        The best of each tier, with the best of all images, hold the best after boosting.
        """
        if len(self._totals) == 1:
            return
        met = np.flatnonzero(np.bincount(self._bits[:-1]))
        for total in np.unique(self._totals[met])[1:]:
            yield (self._totals >= total).take(self._bits[:-1])


__all__ = ["Filter", "View"]

# Under a filter that leaves no more images than this, all of them are scored, and the index is not asked.
FEW = 4000


class View:
    """A `SearchSpace` without hidden images, or those that the filter or `without` rules out."""

    def __init__(self, replica: Replica, wanted: Filter | None = None, without: Sequence[int] | Keys = ()) -> None:
        wanted = wanted or Filter()
        catalog = replica.catalog
        self.replica = replica
        self.asker = wanted.asker
        self._catalog = catalog
        self._is_hidden = False
        self._without = np.sort(np.concatenate([catalog.find_all(wanted.exclude), np.asarray(without, np.int64), [-1]]))
        allowed = passing(replica, wanted)
        self.has_condition = allowed is not None
        self._allowed: Mask | None = None if allowed is None else np.append(allowed, False)
        check_names(replica, "cap", wanted.caps, wanted.readable)
        self.caps = wanted.caps
        self.boosts = Boosts(replica, wanted)

    def narrowed(self, allowed: Mask | None = None, without: Sequence[int] | Keys = ()) -> Self:
        """The part of the view that is `allowed`, by key, without these images."""
        view = copy.copy(self)
        view._without = np.sort(np.concatenate([self._without, np.asarray(without, np.int64)]))
        if allowed is not None:
            own = np.append(allowed, False) if self._allowed is None else self._allowed
            size = min(len(allowed), len(own) - 1)
            view._allowed = np.append(allowed[:size] & own[:size], False)
        return view

    def among(self, keys: Keys) -> Self:
        """The part of the view that is these images."""
        allowed = np.zeros(len(self._catalog), bool)
        allowed[keys] = True
        return self.narrowed(allowed)

    def of_hidden(self) -> Self:
        """The same view of the hidden images, in place of the others."""
        view = copy.copy(self)
        view._is_hidden = True
        return view

    def without_caps(self) -> Self:
        view = copy.copy(self)
        view.caps = {}
        return view

    def gather(self, find: Callable[["View"], Keys], own: Keys | None = None) -> Keys:
        """The candidates that `find` gives, unless they are known as `own`, and those among each boost's images."""
        tiers = (find(self.narrowed(tier)) for tier in self.boosts.tiers())
        return distinct(np.concatenate([find(self) if own is None else own, *tiers]))

    def fold_bursts(self, known: Keys) -> None:
        """Leaves only the best of each burst or set of copies, and not even that if a `known` image is as good."""
        groups = self._catalog.groups
        if not len(groups.keys):
            return
        self._without = np.sort(np.concatenate([self._without, groups.no_better_than(known)]))
        self._without = np.sort(np.concatenate([self._without, groups.leaders(self.live)[0]]))

    def codes(self) -> AbstractContextManager[CodeBook]:
        """The label codes as the view's asker sees them, for the length of a block."""
        return self.replica.codes_seen_by(self.asker.person if self.asker else None)

    def search_features(self, keys: Keys) -> Floats:
        return self.replica.search_features(keys)

    def search_projections(self, keys: Keys, direction: Floats) -> Floats:
        return self.replica.search_projections(keys, direction)

    def live(self, keys: Keys) -> Mask:
        live: Mask = self._catalog.live(keys) & (self._catalog.hidden(keys) == self._is_hidden)
        if self._allowed is not None:
            live &= self._allowed.take(keys, mode="clip")
        unwanted: Mask = self._without.take(self._without.searchsorted(keys), mode="clip") == keys
        return live & ~unwanted

    def live_keys(self) -> Keys:
        keys = self._catalog.live_keys() if self._allowed is None else np.flatnonzero(self._allowed)
        return keys[self.live(keys)]

    def candidates(self, direction: Floats, count: int, kind: QueryKind = "image") -> Keys:
        if self._allowed is not None and np.count_nonzero(self._allowed) <= FEW:
            return self.live_keys()
        return self.replica.candidates(direction, count, kind, self.live, self._allowed)
