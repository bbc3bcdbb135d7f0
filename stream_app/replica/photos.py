"""The measured photos of a library as a worker holds them: their flaws, their bursts and their copies."""

from collections.abc import Sequence

import numpy as np

from stream_app.core.arrays import Floats, Keys, blocks, grown
from stream_app.core.records import Record
from stream_app.core.shots import Shot
from stream_app.models.copies import COPIES
from stream_app.models.craft.flaws import own_levels
from stream_app.models.craft.measures import faults
from stream_app.models.craft.outlines import OutlineIndex
from stream_app.models.culling import grouping
from stream_app.models.culling.parameters import CULLING
from stream_app.replica.photo_table import ROW, PhotoTable
from stream_app.replica.vectors import Vectors

# A bound on cost: a new frame has so many of its neighbours in time, on each side, grouped again.
REGROUPED = 100


class Photos:
    """The shots by image key. It takes no room for images that are known only by their vectors.

    `now` is replaced by every change, so a query that holds it needs no lock.
    """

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

    @property
    def costs(self) -> Floats:
        return self.now.costs

    def levels(self, images: Keys) -> Floats:
        return self.now.levels(images)

    def put(self, keys: Keys, shots: Sequence[Shot | None], centre: Floats) -> None:
        """Takes each image's shot, or `None` for one that has none or is not live. Their vectors must be there."""
        present = {key: shot for key, shot in zip(keys.tolist(), shots, strict=True) if shot}
        gone = keys[self.now.has(keys)]
        if not (present or len(gone)):
            return
        rows = self._rows = grown(self._rows.copy(), max(present, default=0) + 2)
        rows["present"][gone] = False
        orphans = {name: self._sharing(name, gone) for name in ("burst", "picture")}
        for key, shot in present.items():
            taken = np.nan if shot.taken is None else shot.taken
            cost = sum(faults(shot.craft).values())
            rows[key] = True, shot.outline, taken, shot.pixels, cost, own_levels(shot), key, key
        new = np.array(list(present), np.int64)
        self._outlines.add(new, rows["outline"][new])
        self._find_copies(np.union1d(new, orphans["picture"]), centre)
        self._find_bursts(np.union1d(new, orphans["burst"]))
        self.now = PhotoTable(rows, self.now.version + 1)

    def clear(self) -> None:
        self._rows = np.zeros(1, ROW)
        self._outlines = OutlineIndex()
        self._sampled_at = 0
        self.now = PhotoTable(self._rows, self.now.version + 1)

    def contents(self) -> Contents:
        return self.Contents(self._rows.tobytes(), self._unrelated, self._sampled_at)

    def restore(self, contents: Contents) -> None:
        self._rows = np.frombuffer(contents.rows, ROW)
        self._unrelated = contents.unrelated
        self._sampled_at = contents.sampled_at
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
