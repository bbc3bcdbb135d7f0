"""Finds candidates for the largest inner products with a direction. The caller scores them exactly."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, Protocol, Self

import faiss
import numpy as np
from numpy.typing import NDArray

from stream_app.core.arrays import Floats, Keys, Mask, blocks, distinct, unit
from stream_app.core.records import Record
from stream_app.models.retrieval.rotation import Rotation
from stream_app.models.retrieval.space import Kind

# From this many images on, they are sorted into lists and only the likeliest lists are scanned.
LISTED_FROM = 40_000


class Reach(NamedTuple):
    """A search scans this `share` of the lists, and `fewest` images at least, for a `shortlist`."""

    share: float
    fewest: int
    shortlist: int


# A query that lies among the images has its neighbours in few lists. A taste or a text points across them all,
# and a text's best matches differ by little.
REACH = {"image": Reach(0.05, 10_000, 250), "taste": Reach(0.3, 150_000, 700), "text": Reach(0.2, 150_000, 2000)}

# The index only proposes, so it keeps its centre until the library's has moved this far,
_STALE_CENTRE = 0.1
# and its lists until the library is this many times as large.
_OUTGROWN = 6
_MOST_LISTS, _TRAINING_PER_LIST = 1024, 32

Wanted = Callable[[Keys], Mask]


class Images(Protocol):
    def __len__(self) -> int: ...
    def features(self, keys: Keys, centre: Floats) -> Floats: ...


class Index:
    """A random rotation, then 4 bits for each pair of dimensions, scanned with SIMD.

    Entries are only added. One for a deleted image or an old vector is harmless, and goes when it is built again.
    """

    class Contents(Record, frozen=True):
        codes: NDArray[np.uint8]
        keys: Keys
        centre: Floats
        built_for: int

    def __init__(self, images: Images, scan: Any, keys: Keys, centre: Floats, built_for: int) -> None:
        self._images, self._scan, self._keys, self._centre, self._built_for = images, scan, keys, centre, built_for
        self._rotation, self._turn = Rotation(len(self._centre)), threading.Lock()

    @classmethod
    def build(cls, images: Images, centre: Floats, size: int, interrupted: Callable[[], bool] = bool) -> Self:
        """Of the first `size` images."""
        index = cls(images, None, np.zeros(0, np.int64), centre, size)
        index._scan = index._listed(size) if size >= LISTED_FROM else _flat(index._rotation.width)
        for keys in blocks(np.arange(size), 16_384):
            if not interrupted():
                index.add(keys)
        return index

    def is_stale(self, centre: Floats) -> bool:
        size, moved = len(self._images), np.linalg.norm(centre - self._centre) / np.sqrt(1 - centre @ centre)
        due = LISTED_FROM if self._built_for < LISTED_FROM else _OUTGROWN * self._built_for
        return bool(moved > _STALE_CENTRE) or len(self._keys) > 2 * size or size >= due

    def add(self, keys: Keys) -> None:
        """Takes in images whose vectors are new, a few at a time so that no search waits long."""
        self._keys = np.concatenate([self._keys, keys])
        for some in blocks(keys, 512):
            rotated = self._rotated(some)
            with self._turn:
                self._scan.add(rotated)

    def candidates(self, direction: Floats, count: int, wanted: Wanted, share: float, kind: Kind) -> Keys:
        """Enough `wanted` images that the best `count` are very likely among them. They are `share` of all."""
        enough, effort = max(REACH[kind].shortlist, 2 * count), 1 / share
        while True:
            keys = distinct(self._best(direction, round(enough * effort), effort, REACH[kind]))
            keys = keys[wanted(keys)]
            if 4 * len(keys) >= 3 * enough or enough * effort >= len(self._keys):
                return keys
            effort *= 3

    def contents(self) -> Contents:
        with self._turn:
            return self.Contents(faiss.serialize_index(self._scan), self._keys, self._centre, self._built_for)

    @classmethod
    def restore(cls, images: Images, contents: Contents) -> Self:
        return cls(images, faiss.deserialize_index(contents.codes), contents.keys, contents.centre, contents.built_for)

    def _best(self, direction: Floats, depth: int, effort: float, reach: Reach) -> Keys:
        if depth >= len(self._keys) or not direction.any():  # Where all are equal, Faiss finds none.
            return self._keys[-depth:]
        rotated = self._rotation(unit(direction)[None])
        with self._turn:
            if self._built_for >= LISTED_FROM:
                scanned = effort * max(reach.share, reach.fewest / len(self._keys))
                self._scan.nprobe = round(self._scan.nlist * min(1, scanned))
            _, entries = self._scan.search(rotated, depth)
        best: Keys = self._keys[entries[entries >= 0]]
        return best

    def _rotated(self, keys: Keys) -> Floats:
        return self._rotation(self._images.features(keys, self._centre))

    def _listed(self, size: int) -> Any:
        lists, width = min(int(2 * np.sqrt(size)), _MOST_LISTS), self._rotation.width
        sample = np.random.default_rng(0).choice(size, _TRAINING_PER_LIST * lists, replace=False)
        clusters = faiss.Kmeans(width, lists, niter=5, spherical=True, min_points_per_centroid=1)
        clusters.train(self._rotated(np.sort(sample)))
        scan = faiss.index_factory(width, f"IVF{lists},PQ{width // 2}x4fs", faiss.METRIC_INNER_PRODUCT)
        scan.quantizer.add(clusters.centroids)
        return _trained(scan)


def _flat(width: int) -> Any:
    return _trained(faiss.IndexPQFastScan(width, width // 2, 4, faiss.METRIC_INNER_PRODUCT))


def _trained(scan: Any) -> Any:
    centroids = np.tile(_normal_centroids() / np.sqrt(scan.d), (scan.d // 2, 1))
    faiss.copy_array_to_vector(centroids.astype(np.float32).ravel(), scan.pq.centroids)
    scan.is_trained = True
    return scan


@cache
def _normal_centroids() -> Floats:
    """After the rotation any pair of dimensions is about normal, so no library is needed for training."""
    clusters = faiss.Kmeans(2, 16, niter=50, seed=0)
    clusters.train(np.random.default_rng(0).standard_normal((4000, 2), np.float32))
    centroids: Floats = clusters.centroids
    return centroids
