"""Finds candidates for the largest inner products with a direction. The caller scores them exactly."""

from collections.abc import Callable
from functools import cache
from typing import Any, Protocol

import faiss
import numpy as np

from stream_app.arrays import Floats, Keys, Mask, blocks, unit

SHORTLIST = 500

# Narrow vectors are spread over this many dimensions, so that their codes have enough bits.
_NARROWEST = 256
# The index only proposes, so it keeps its centre until the library's has moved this far.
_STALE_CENTRE = 0.1

Wanted = Callable[[Keys], Mask]


class Images(Protocol):
    def __len__(self) -> int: ...
    def features(self, keys: Keys, centre: Floats) -> Floats: ...


class Index:
    """A random rotation, then 4 bits for each pair of dimensions, scanned with SIMD.

    Entries are only added. One for a deleted image or an old vector is harmless, and goes at a rebuild.
    """

    def __init__(self, images: Images) -> None:
        self._images = images
        self._faiss: Any = None
        self._keys: Keys = np.zeros(0, np.int64)
        self._centre: Floats = np.zeros(0)

    def update(self, keys: Keys, centre: Floats) -> None:
        """Takes in the images whose vectors are new."""
        if self._faiss is None or self._is_stale(centre):
            self._faiss, self._keys, self._centre = _empty(len(centre)), self._keys[:0], centre
            keys = np.arange(len(self._images))
        for some in blocks(keys):
            self._faiss.add(self._images.features(some, self._centre))
        self._keys = np.concatenate([self._keys, keys])

    def candidates(self, direction: Floats, count: int, wanted: Wanted, share: float) -> Keys:
        """Enough `wanted` images that the best `count` are very likely among them. They are `share` of all."""
        enough = max(SHORTLIST, 4 * count)
        depth = round(enough / share)
        while True:
            keys = np.unique(self._best(direction, depth))
            keys = keys[wanted(keys)]
            if 4 * len(keys) >= 3 * enough or depth >= len(self._keys):
                return keys
            depth *= 3

    def _best(self, direction: Floats, depth: int) -> Keys:
        if depth >= len(self._keys) or not direction.any():  # Where all are equal, Faiss finds none.
            return self._keys[-depth:]
        _, entries = self._faiss.search(unit(direction)[None].astype(np.float32), depth)
        best: Keys = self._keys[entries[entries >= 0]]
        return best

    def _is_stale(self, centre: Floats) -> bool:
        moved = np.linalg.norm(centre - self._centre) / np.sqrt(1 - centre @ centre)
        return bool(moved > _STALE_CENTRE) or len(self._keys) > 2 * len(self._images)


def _empty(width: int) -> Any:
    rotated = max(_NARROWEST, width + width % 2)
    rotation = faiss.RandomRotationMatrix(width, rotated)
    rotation.init(0)
    scan = faiss.IndexPQ(rotated, rotated // 2, 4, faiss.METRIC_INNER_PRODUCT)
    centroids = np.tile(_normal_centroids() / np.sqrt(rotated), (rotated // 2, 1))
    faiss.copy_array_to_vector(centroids.astype(np.float32).ravel(), scan.pq.centroids)
    scan.is_trained = True
    return faiss.IndexPreTransform(rotation, faiss.IndexPQFastScan(scan))


@cache
def _normal_centroids() -> Floats:
    """After the rotation any pair of dimensions is about normal, so no library is needed for training."""
    clusters = faiss.Kmeans(2, 16, niter=50, seed=0)
    clusters.train(np.random.default_rng(0).standard_normal((4000, 2), np.float32))
    centroids: Floats = clusters.centroids
    return centroids
