"""The measured photos of a library as a worker holds them: their flaws, their bursts and their copies."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from msgspec import msgpack
from numpy.typing import NDArray

from stream_app.catalog.groups import Grouper, Groups
from stream_app.catalog.replica import Replica
from stream_app.catalog.tables import Image
from stream_app.catalog.vectors import Vectors
from stream_app.core.arrays import Floats, Keys, Mask, blocks, grown
from stream_app.core.records import Record
from stream_app.models.copies import COPIES
from stream_app.models.craft.fingerprints import OutlineIndex
from stream_app.models.craft.flaws import FLAWS, JUNK, WORSE_FRAME, costs_at, own_levels
from stream_app.models.craft.measures import faults
from stream_app.models.culling import grouping
from stream_app.models.culling.parameters import CULLING

# `burst` and `picture` are the key of some photo in the same burst, and of some copy. `faults` is their sum.
ROW = np.dtype(
    [
        ("present", bool),
        ("outline", np.int64),
        ("taken", np.float64),
        ("pixels", np.int64),
        ("faults", np.float32),
        ("levels", np.float32, len(FLAWS)),
        ("burst", np.int64),
        ("picture", np.int64),
    ],
    align=True,
)


class PhotoTable(Groups):
    """The photos' rows by image key. A group is a burst with its copies. The last row stands for all keys beyond."""

    names = FLAWS

    def __init__(self, rows: NDArray[np.void], version: int = 0) -> None:
        self.rows = rows
        self.version = version
        self.keys = np.flatnonzero(rows["present"])

    def has(self, keys: Keys) -> Mask:
        present: Mask = self.rows["present"][self._clipped(keys)]
        return present

    @cached_property
    def costs(self) -> Floats:
        shares = (self.rows["levels"][self.keys] > 0).sum(0) / max(1, len(self.keys))
        return costs_at(shares) if len(self.keys) else np.zeros(len(FLAWS))

    def levels(self, images: Keys) -> Floats:
        return self._levels[self._clipped(images)] if len(self.keys) else super().levels(images)

    def is_junk(self, keys: Keys) -> Mask:
        """Which images are screenshots, documents or accidents, in a library that is not made of such."""
        is_junk: Mask = self.levels(keys)[:, JUNK] @ self.costs[JUNK] > 0
        return is_junk

    def taken(self, keys: Keys) -> Floats:
        return np.where(self.has(keys), self.rows["taken"][self._clipped(keys)], np.nan)

    def pictures(self, keys: Keys) -> Keys:
        """A number for each image, which it shares with its copies."""
        return np.where(self.has(keys), self._originals[self._clipped(keys)], keys)

    def with_their_groups(self, keys: Keys) -> Keys:
        return np.union1d(keys, self._best_first[np.isin(self._groups[self._best_first], self.groups(keys))])

    def places(self, keys: Keys) -> Keys:
        """A number for each image, which is least for the best of its group."""
        return self._places[self._clipped(keys)]

    def groups(self, keys: Keys) -> Keys:
        if not len(self.keys):
            return keys
        return np.where(self.has(keys), self._groups[self._clipped(keys)], keys)

    def leaders(self, wanted: Callable[[Keys], Mask]) -> tuple[Keys, Keys]:
        if not len(self._best_first):
            return self._best_first, self._best_first
        ranked = self._best_first[wanted(self._best_first)]
        _, firsts, groups = np.unique(self._groups[ranked], return_index=True, return_inverse=True)
        leaders = ranked[firsts][groups]
        return ranked[leaders != ranked], leaders[leaders != ranked]

    def no_better_than(self, keys: Keys) -> Keys:
        """The copies of these images, and the frames of their bursts but for those that are clearly better made."""
        if not len(keys := keys[self.has(keys)]):
            return keys
        least = np.full(len(self.rows), np.inf)
        np.minimum.at(least, self._groups[keys], self._faults[keys])
        grouped = self._best_first
        no_better: Mask = self._faults[grouped] >= least[self._groups[grouped]] - CULLING.fault_tolerance
        return grouped[no_better]

    @cached_property
    def _originals(self) -> Keys:
        """For each photo, the largest of its copies. Among equals it is the first that the library had."""
        originals = np.arange(len(self.rows))
        ranked = self.keys[np.argsort(-self.rows["pixels"][self.keys], kind="stable")]
        _, firsts, pictures = np.unique(self.rows["picture"][ranked], return_index=True, return_inverse=True)
        originals[ranked] = ranked[firsts][pictures]
        return originals

    @cached_property
    def _groups(self) -> Keys:
        groups: Keys = self.rows["burst"][self._originals]
        return groups

    @cached_property
    def _faults(self) -> Floats:
        """Each photo's faults are its original's, as a reduced copy hides blur."""
        faults: Floats = self.rows["faults"][self._originals]
        return faults

    @cached_property
    def _best_first(self) -> Keys:
        """The photos that are not alone in their group, group by group."""
        groups = self._groups[self.keys]
        keys = self.keys[np.bincount(groups)[groups] > 1]
        return keys[np.lexsort([self._originals[keys] != keys, self._faults[keys], self._groups[keys]])]

    @cached_property
    def _places(self) -> Keys:
        places = np.zeros(len(self.rows), np.int64)
        places[self._best_first] = np.arange(len(self._best_first))
        return places

    @cached_property
    def _levels(self) -> Floats:
        levels: Floats = self.rows["levels"] * self.rows["present"][:, None]
        worse, best = self.leaders(self.has)
        excess = self._faults[worse] - self._faults[best] - CULLING.fault_tolerance
        levels[worse, WORSE_FRAME] = (excess / CULLING.fault_tolerance).clip(0, 1)
        return levels

    def _clipped(self, keys: Keys) -> Keys:
        return np.minimum(np.maximum(keys, -1), len(self.rows) - 1)


# A bound on cost: a new frame has so many of its neighbours in time, on each side, grouped again.
REGROUPED = 100


class Photos(Grouper):
    """The finder of bursts and copies. It takes no room for images that are known only by their vectors."""

    now: PhotoTable

    class Contents(Record, frozen=True):
        """The photos as a snapshot holds them."""

        rows: bytes
        unrelated: float
        sampled_at: int

    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors
        self._rows = np.zeros(1, ROW)
        self._outlines = OutlineIndex()
        self._unrelated = 1.0
        self._sampled_at = 0
        self.now = PhotoTable(self._rows)

    def put(self, keys: Keys, images: Sequence[Image], centre: Floats) -> None:
        given = np.zeros(len(keys), ROW)
        for row, image in enumerate(images):
            if (shot := image.shot) and image.live:
                taken = np.nan if shot.taken is None else shot.taken
                cost = sum(faults(shot.craft).values())
                given[row] = True, shot.outline, taken, shot.pixels, cost, own_levels(shot), keys[row], keys[row]
        had = self.now.has(keys)
        is_changed = had != given["present"]
        is_changed[had] |= _differ(self._rows[keys[had]], given[had])  # A new label leaves the groups as they are.
        if not is_changed.any():
            return
        gone, comes = keys[is_changed & had], is_changed & given["present"]
        new = keys[comes]
        rows = self._rows = grown(self._rows.copy(), new.max(initial=0) + 2)
        rows["present"][gone] = False
        orphans = {name: self._sharing(name, gone) for name in ("burst", "picture")}
        rows[new] = given[comes]
        self._outlines.add(new, rows["outline"][new])
        self._find_copies(np.union1d(new, orphans["picture"]), centre)
        self._find_bursts(np.union1d(new, orphans["burst"]))
        self.now = PhotoTable(rows, self.now.version + 1)

    def clear(self) -> None:
        self._rows = np.zeros(1, ROW)
        self._outlines = OutlineIndex()
        self._sampled_at = 0
        self.now = PhotoTable(self._rows, self.now.version + 1)

    def contents(self) -> bytes:
        return msgpack.encode(self.Contents(self._rows.tobytes(), self._unrelated, self._sampled_at))

    def restore(self, contents: bytes) -> None:
        saved = msgpack.decode(contents, type=self.Contents)
        self._rows = np.frombuffer(saved.rows, ROW)
        self._unrelated = saved.unrelated
        self._sampled_at = saved.sampled_at
        self.now = PhotoTable(self._rows)
        self._outlines.add(self.now.keys, self._rows["outline"][self.now.keys])

    def _sharing(self, name: str, keys: Keys) -> Keys:
        """The photos that have the burst or the picture of any of these."""
        groups = self._rows[name]
        return np.flatnonzero(self._rows["present"] & np.isin(groups, groups[keys]))

    def _find_copies(self, keys: Keys, centre: Floats) -> None:
        rows = self._rows
        pictures = rows["picture"]
        pictures[keys] = keys
        for some in blocks(keys, 512):
            own, others = self._outlines.pairs(some, rows["outline"], COPIES.outline_bits)
            first, second = rows[own], rows[others]
            # A tripod gives different frames one outline. They differ in their times, or else in their faults.
            other_frame = (abs(first["taken"] - second["taken"]) >= 1) | (
                (first["pixels"] == second["pixels"])
                & (abs(first["faults"] - second["faults"]) > CULLING.fault_tolerance)
            )
            cosines = np.vecdot(self._vectors.features(own, centre), self._vectors.features(others, centre))
            same = second["present"] & ~other_frame & (cosines >= COPIES.least_outline_cosine)
            for key, other in zip(own[same].tolist(), others[same].tolist(), strict=True):
                if pictures[key] != pictures[other]:
                    pictures[pictures == pictures[key]] = pictures[other]

    def _find_bursts(self, keys: Keys) -> None:
        rows = self._rows
        present = np.flatnonzero(rows["present"])
        if len(present) >= 1.5 * self._sampled_at and len(present):
            self._sampled_at = len(present)
            self._unrelated = grouping.unrelated(self._vectors[present[:: 1 + len(present) // CULLING.sampled_frames]])
            keys = present
        timed = present[np.isfinite(rows["taken"][present])]
        timed = timed[np.argsort(rows["taken"][timed], kind="stable")]
        near = np.zeros(len(timed), bool)
        longest_pause = CULLING.burst_limits[-1][0]
        runs = np.cumsum(np.diff(rows["taken"][timed], prepend=-np.inf) > longest_pause)
        places = np.flatnonzero(np.isin(timed, keys))
        for place in places.tolist():
            around = slice(max(0, place - REGROUPED), place + REGROUPED)
            near[around] |= runs[around] == runs[place]
        near = np.isin(rows["burst"][timed], rows["burst"][timed[near]])
        for run in np.split(timed[near], np.flatnonzero(np.diff(runs[near])) + 1):
            rows["burst"][run] = run
            if len(run) > 1:
                looks = grouping.Looks(self._vectors[run], self._unrelated, rows["outline"][run])
                numbers = grouping.bursts(looks, rows["taken"][run])
                rows["burst"][run] = run[np.unique(numbers, return_index=True)[1]][numbers]


def _differ(old: NDArray[np.void], new: NDArray[np.void]) -> Mask:
    """Which rows are of another picture, time or measure."""
    moved = ~np.isclose(old["taken"], new["taken"], rtol=0, atol=0, equal_nan=True)
    measures = ["outline", "pixels", "faults", "levels"]
    differ: Mask = moved | (old[measures] != new[measures])
    return differ


def photo_table(replica: Replica) -> PhotoTable:
    """The photos of a replica that was made with `Photos` as its grouper."""
    table = replica.catalog.groups
    assert isinstance(table, PhotoTable)
    return table
