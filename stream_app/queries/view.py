"""The part of a library that one query may answer with."""

from collections.abc import Collection

import numpy as np

from stream_app.arrays import Floats, Keys, Mask
from stream_app.records import Record
from stream_app.replica import Replica

# Under a filter that leaves no more images than this, all of them are scored, and the index is not asked.
FEW = 4000


class Filter(Record, frozen=True):
    """An image must have every one of the `tags`, and an id that lies below the `folder`."""

    tags: list[str] = []
    folder: str | None = None
    exclude: list[str] = []


class View:
    """A `Space` without hidden images, or those that the filter or `without` rules out."""

    def __init__(self, replica: Replica, wanted: Filter | None = None, without: Collection[int] = ()) -> None:
        wanted, catalog = wanted or Filter(), replica.catalog
        self._replica, self._catalog = replica, catalog
        self._without = np.union1d(catalog.find_all(wanted.exclude), np.fromiter(without, np.int64, len(without)))
        self._allowed: Mask | None = None
        if wanted.tags or wanted.folder:
            with replica.lock:
                size = len(catalog)
                masks = [catalog.shelves.with_tag(tag, size) for tag in wanted.tags]
                masks += [catalog.shelves.in_folder(wanted.folder, size)] if wanted.folder else []
            self._allowed = np.append(np.logical_and.reduce(masks), False)

    @property
    def centre(self) -> Floats:
        return self._replica.centre

    def features(self, keys: Keys) -> Floats:
        return self._replica.features(keys)

    def live(self, keys: Keys) -> Mask:
        live = self._catalog.shown(keys)
        if self._allowed is not None:
            live &= self._allowed.take(keys, mode="clip")
        return live & ~np.isin(keys, self._without) if len(self._without) else live

    def live_keys(self) -> Keys:
        keys = self._catalog.live_keys() if self._allowed is None else np.flatnonzero(self._allowed)
        return keys[self.live(keys)]

    def candidates(self, direction: Floats, count: int) -> Keys:
        allowed = len(self._catalog) if self._allowed is None else np.count_nonzero(self._allowed)
        if self._allowed is not None and allowed <= FEW:
            return self.live_keys()
        return self._replica.candidates(direction, count, self.live, share=max(1, allowed) / max(1, len(self._catalog)))
