"""The compact index of the vectors, and the rotation that it quantizes them in."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from fasteners import ReaderWriterLock
from numpy.typing import NDArray

from stream_app.core.arrays import Floats, Keys, Mask, blocks, distinct, unit
from stream_app.core.records import Record
from stream_app.models.retrieval.parameters import INDEX, RETRIEVAL, QueryKind, Reach

COLUMNS = 32


class Rotation:
    """A seeded rotation that folds a shuffled vector into a matrix, and turns its rows and its columns.

    >>> rotation, vectors = Rotation(3), np.array([[1, 2, 3], [0, 1, 0]], np.float32)
    >>> bool(np.allclose(rotation(vectors) @ rotation(vectors).T, vectors @ vectors.T, atol=1e-5))
    True
    """

    def __init__(self, width: int) -> None:
        self.width = max(INDEX.narrowest, math.ceil(width / COLUMNS) * COLUMNS)
        random = np.random.default_rng(0)
        self._order = random.permutation(self.width)
        sizes = self.width // COLUMNS, COLUMNS
        self._left, self._right = (np.linalg.qr(random.standard_normal((n, n)))[0].astype(np.float32) for n in sizes)

    def __call__(self, vectors: Floats) -> Floats:
        """The rotated vectors: (n, width) becomes (n, self.width)."""
        padded = np.zeros((len(vectors), self.width), np.float32)
        padded[:, : vectors.shape[1]] = vectors
        shuffled = padded.take(self._order, axis=1)
        folded = (shuffled.reshape(-1, COLUMNS) @ self._right).reshape(len(vectors), -1, COLUMNS)
        return (self._left @ folded).reshape(len(vectors), self.width)


# Of Faiss's ways to scan lists. Its default is made for batches of queries, and takes a fifth longer for one.
SCAN_FOR_ONE_QUERY = 11

Wanted = Callable[[Keys], Mask]


def never() -> bool:
    """The `interrupted` of a build that runs to its end."""
    return False


def shortlist_size(count: int, kind: QueryKind) -> int:
    """The number of candidates for a query that wants `count` results."""
    least = INDEX.reach[kind].shortlist
    return max(least, INDEX.shortlist_per_result * count) if count > min(least, RETRIEVAL.candidates) else least


class VectorSource(Protocol):
    """The vectors that an index is of, which may be those of search or of taste."""

    def __len__(self) -> int: ...
    def features(self, keys: Keys, centre: Floats) -> Floats: ...


class Passing(NamedTuple):
    """The entries that are `allowed` by a filter: their places, their keys, their share of all, and a bitmap of them.

    In an index with lists, `by_list` has the share of them that each holds.
    """

    allowed: Mask
    entries: Keys
    keys: Keys
    share: float
    bitmap: NDArray[np.uint8]
    by_list: Floats


class Index:
    """An approximate index: a random rotation, then 4 bits for each pair of dimensions, scanned with SIMD.

    Entries are only added. One for a deleted image or an old vector is harmless, and goes when it is built again.
    Searches run side by side. They wait only while `add` appends one block, as a build makes another `Index`.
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
        self._lock = ReaderWriterLock()
        self._last_passing: Passing | None = None

    @classmethod
    def build(cls, images: VectorSource, centre: Floats, size: int, interrupted: Callable[[], bool] = never) -> Self:
        """An index of the first `size` images."""
        index = cls(images, None, np.zeros(0, np.int64), centre, size)
        index._faiss_index = index._listed(size) if size >= INDEX.listed_from else _flat(index._rotation.width)
        for keys in blocks(np.arange(size), 2048):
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
            with self._lock.write_lock():
                self._faiss_index.add(rotated)

    def candidates(self, direction: Floats, count: int, wanted: Wanted, allowed: Mask | None, kind: QueryKind) -> Keys:
        """Enough `wanted` images that the best `count` are very likely among them.

        Under a filter, all that are wanted are `allowed`: a mask by key, whose last item stands for every key beyond.
        """
        reach = INDEX.reach[kind]
        enough = shortlist_size(count, kind)
        entries = self._keys
        passing = None if allowed is None else self._passing(allowed, entries)
        keys_passing = entries if passing is None else passing.keys
        effort = 1
        while enough * effort < len(keys_passing):
            if not direction.any():  # Where all are equal, Faiss finds none.
                keys = keys_passing[-enough * effort :]
            else:
                keys = self._best(direction, enough * effort, effort, reach, passing)
            keys = distinct(keys)
            keys = keys[wanted(keys)]
            if len(keys) >= INDEX.least_filled * enough:
                return keys
            effort *= INDEX.widening
        keys = distinct(keys_passing)
        return keys[wanted(keys)]

    def contents(self) -> Contents:
        with self._lock.read_lock():
            return self.Contents(_faiss().serialize_index(self._faiss_index), self._keys, self._centre, self._built_for)

    @classmethod
    def restore(cls, images: VectorSource, contents: Contents) -> Self:
        return cls(
            images, _faiss().deserialize_index(contents.codes), contents.keys, contents.centre, contents.built_for
        )

    def _best(self, direction: Floats, depth: int, effort: float, reach: Reach, passing: Passing | None) -> Keys:
        """Images among which are the best `depth` of the entries that are `passing` a filter."""
        rotated = self._rotation(unit(direction)[None])
        scanned = effort * max(reach.share, reach.fewest / len(self._keys))
        index = self._faiss_index
        with self._lock.read_lock():
            if self._built_for < INDEX.listed_from:  # Faiss's flat index takes no selector.
                deep_enough = depth if passing is None else round(depth / passing.share)
                entries = index.search(rotated, deep_enough)[1]
            elif passing is None:
                lists = round(index.nlist * min(1, scanned))
                entries = index.search(rotated, depth, params=_faiss().SearchParametersIVF(nprobe=lists))[1]
            else:
                entries = self._best_passing(rotated, depth, scanned, reach.growth, passing)
        best: Keys = self._keys[entries[entries >= 0]]
        return best

    def _passing(self, allowed: Mask, keys: Keys) -> Passing:
        """What a filter leaves of the entries with these keys. A feed searches several times under one filter."""
        if (last := self._last_passing) and last.allowed is allowed:
            return last
        with self._lock.read_lock():
            index = self._faiss_index
            passes = allowed.take(keys[: index.ntotal], mode="clip")
            entries = np.flatnonzero(passes)
            by_list = np.zeros(0)
            if self._built_for >= INDEX.listed_from and len(entries):
                sample = entries[:: 1 + len(entries) // INDEX.sampled_entries]
                by_list = np.bincount(self._lists_of(sample), minlength=index.nlist) / len(sample)
        bitmap = np.packbits(passes, bitorder="little")
        self._last_passing = passing = Passing(
            allowed, entries, keys[entries], len(entries) / max(1, len(passes)), bitmap, by_list
        )
        return passing

    def _best_passing(self, rotated: Floats, depth: int, scanned: float, growth: float, passing: Passing) -> Keys:
        """The best entries of the likeliest lists that hold a share of those that pass, or all such if they are few.

        The share is of the passing entries and not of the lists, as a filter may leave out all that is near the query.
        """
        index = self._faiss_index
        order = index.quantizer.search(rotated, index.nlist)[1][0]
        held = passing.by_list[order].cumsum()
        # The fewer pass, the further from the query are the best of them.
        share = scanned / passing.share**growth
        lists = index.nlist if share >= 1 else min(int(held.searchsorted(share)) + 1, index.nlist)
        if INDEX.scanned_per_scored * held[lists - 1] * passing.share < lists / index.nlist:
            near: Keys = passing.entries[order.argsort()[self._lists_of(passing.entries)] < lists]
            return near
        selector = _faiss().IDSelectorBitmap(passing.bitmap)
        found: Keys = index.search(rotated, depth, params=_faiss().SearchParametersIVF(sel=selector, nprobe=lists))[1]
        return found.ravel()

    def _lists_of(self, entries: Keys) -> Keys:
        index = self._faiss_index
        lists: Keys = _faiss().rev_swig_ptr(index.direct_map.array.data(), index.ntotal)[entries] >> 32
        return lists

    def _rotated(self, keys: Keys) -> Floats:
        return self._rotation(self._images.features(keys, self._centre))

    def _listed(self, size: int) -> Any:
        lists = min(int(INDEX.lists_per_root * np.sqrt(size)), INDEX.most_lists)
        width = self._rotation.width
        sample = np.random.default_rng(0).choice(size, min(size, INDEX.training_per_list * lists), replace=False)
        clusters = _faiss().Kmeans(width, lists, niter=INDEX.training_rounds, spherical=True, min_points_per_centroid=1)
        clusters.train(self._rotated(np.sort(sample)))
        # The lists' centroids are coded as the entries are. In full, they would take as long to read as the lists do.
        coding = f"PQ{width // 2}x4fs"
        faiss_index = _faiss().index_factory(width, f"IVF{lists}({coding}),{coding}", _faiss().METRIC_INNER_PRODUCT)
        _trained(_faiss().downcast_index(faiss_index.quantizer)).add(clusters.centroids)
        faiss_index.make_direct_map()
        faiss_index.implem = SCAN_FOR_ONE_QUERY
        return _trained(faiss_index)


def _flat(width: int) -> Any:
    return _trained(_faiss().IndexPQFastScan(width, width // 2, 4, _faiss().METRIC_INNER_PRODUCT))


def _trained(faiss_index: Any) -> Any:
    centroids = np.tile(_normal_centroids() / np.sqrt(faiss_index.d), (faiss_index.d // 2, 1))
    _faiss().copy_array_to_vector(centroids.astype(np.float32).ravel(), faiss_index.pq.centroids)
    faiss_index.is_trained = True
    return faiss_index


@cache
def _normal_centroids() -> Floats:
    """The quantiser's 16 centroids. After the rotation any pair of dimensions is about normal in any library."""
    clusters = _faiss().Kmeans(2, 16, niter=50, seed=0)
    clusters.train(np.random.default_rng(0).standard_normal((4000, 2), np.float32))
    centroids: Floats = clusters.centroids
    return centroids


def _faiss() -> Any:
    """Faiss is loaded on first use. Its OpenMP cannot share a process with PyTorch's on macOS."""
    import faiss

    return faiss
