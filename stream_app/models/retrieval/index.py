"""The vector index: candidates for the largest inner products with a direction. The caller scores them exactly."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any, Protocol, Self

import faiss
import numpy as np
from numpy.typing import NDArray

from stream_app.core.arrays import Floats, Keys, Mask, blocks, distinct, unit
from stream_app.core.records import Record
from stream_app.models.retrieval.parameters import INDEX, QueryKind, Reach
from stream_app.models.retrieval.rotation import Rotation

Wanted = Callable[[Keys], Mask]


def never() -> bool:
    """The `interrupted` of a build that runs to its end."""
    return False


class VectorSource(Protocol):
    """The vectors that an index is of, which may be those of search or of taste."""

    def __len__(self) -> int: ...
    def features(self, keys: Keys, centre: Floats) -> Floats: ...


class Index:
    """An approximate index: a random rotation, then 4 bits for each pair of dimensions, scanned with SIMD.

    Entries are only added. One for a deleted image or an old vector is harmless, and goes when it is built again.
    """

    class Contents(Record, frozen=True):
        """An index as a snapshot holds it. `codes` is Faiss's serialised form."""

        codes: NDArray[np.uint8]
        keys: Keys
        centre: Floats
        built_for: int

    def __init__(self, images: VectorSource, faiss_index: Any, keys: Keys, centre: Floats, built_for: int) -> None:
        self._images = images
        self._faiss_index = faiss_index
        self._keys = keys
        self._centre = centre
        self._built_for = built_for
        self._rotation = Rotation(len(centre))
        self._lock = threading.Lock()

    @classmethod
    def build(cls, images: VectorSource, centre: Floats, size: int, interrupted: Callable[[], bool] = never) -> Self:
        """An index of the first `size` images."""
        index = cls(images, None, np.zeros(0, np.int64), centre, size)
        index._faiss_index = index._listed(size) if size >= INDEX.listed_from else _flat(index._rotation.width)
        for keys in blocks(np.arange(size), 16_384):
            if not interrupted():
                index.add(keys)
        return index

    def is_stale(self, centre: Floats) -> bool:
        size = len(self._images)
        moved = np.linalg.norm(centre - self._centre) / np.sqrt(1 - centre @ centre)
        due = INDEX.listed_from if self._built_for < INDEX.listed_from else INDEX.outgrown * self._built_for
        return bool(moved > INDEX.stale_centre) or len(self._keys) > INDEX.most_entries_per_image * size or size >= due

    def add(self, keys: Keys) -> None:
        """Takes in images whose vectors are new, a few at a time so that no search waits long."""
        self._keys = np.concatenate([self._keys, keys])
        for some in blocks(keys, 512):
            rotated = self._rotated(some)
            with self._lock:
                self._faiss_index.add(rotated)

    def candidates(self, direction: Floats, count: int, wanted: Wanted, share: float, kind: QueryKind) -> Keys:
        """Enough `wanted` images that the best `count` are very likely among them. They are `share` of all."""
        enough = max(INDEX.reach[kind].shortlist, INDEX.shortlist_per_result * count)
        effort = 1 / share
        while True:
            keys = distinct(self._best(direction, round(enough * effort), effort, INDEX.reach[kind]))
            keys = keys[wanted(keys)]
            if len(keys) >= INDEX.least_filled * enough or enough * effort >= len(self._keys):
                return keys
            effort *= INDEX.widening

    def contents(self) -> Contents:
        with self._lock:
            return self.Contents(faiss.serialize_index(self._faiss_index), self._keys, self._centre, self._built_for)

    @classmethod
    def restore(cls, images: VectorSource, contents: Contents) -> Self:
        return cls(images, faiss.deserialize_index(contents.codes), contents.keys, contents.centre, contents.built_for)

    def _best(self, direction: Floats, depth: int, effort: float, reach: Reach) -> Keys:
        if depth >= len(self._keys) or not direction.any():  # Where all are equal, Faiss finds none.
            return self._keys[-depth:]
        rotated = self._rotation(unit(direction)[None])
        with self._lock:
            if self._built_for >= INDEX.listed_from:
                scanned = effort * max(reach.share, reach.fewest / len(self._keys))
                self._faiss_index.nprobe = round(self._faiss_index.nlist * min(1, scanned))
            _, entries = self._faiss_index.search(rotated, depth)
        best: Keys = self._keys[entries[entries >= 0]]
        return best

    def _rotated(self, keys: Keys) -> Floats:
        return self._rotation(self._images.features(keys, self._centre))

    def _listed(self, size: int) -> Any:
        lists = min(int(INDEX.lists_per_root * np.sqrt(size)), INDEX.most_lists)
        width = self._rotation.width
        sample = np.random.default_rng(0).choice(size, INDEX.training_per_list * lists, replace=False)
        clusters = faiss.Kmeans(width, lists, niter=INDEX.training_rounds, spherical=True, min_points_per_centroid=1)
        clusters.train(self._rotated(np.sort(sample)))
        faiss_index = faiss.index_factory(width, f"IVF{lists},PQ{width // 2}x4fs", faiss.METRIC_INNER_PRODUCT)
        faiss_index.quantizer.add(clusters.centroids)
        return _trained(faiss_index)


def _flat(width: int) -> Any:
    return _trained(faiss.IndexPQFastScan(width, width // 2, 4, faiss.METRIC_INNER_PRODUCT))


def _trained(faiss_index: Any) -> Any:
    centroids = np.tile(_normal_centroids() / np.sqrt(faiss_index.d), (faiss_index.d // 2, 1))
    faiss.copy_array_to_vector(centroids.astype(np.float32).ravel(), faiss_index.pq.centroids)
    faiss_index.is_trained = True
    return faiss_index


@cache
def _normal_centroids() -> Floats:
    """The quantiser's 16 centroids. After the rotation any pair of dimensions is about normal in any library."""
    clusters = faiss.Kmeans(2, 16, niter=50, seed=0)
    clusters.train(np.random.default_rng(0).standard_normal((4000, 2), np.float32))
    centroids: Floats = clusters.centroids
    return centroids
