"""The sufficient statistics of the shared layer: what each rating contributes, and the sums for each image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from stream_app.core.arrays import Floats, Keys, Mask, grown

# On this grid a contribution fits in float16 and every sum is exact in float64. So a deletion takes away
# precisely what was added, and partitions add up to the same bits in any order.
GRID = 256
_LARGEST_TARGET = 8


@dataclass(frozen=True)
class Contributions:
    """Each rating's image, and its target: the rating less its rater's offset."""

    images: Keys
    values: Floats

    @classmethod
    def rounded(cls, images: Keys, targets: Floats) -> Self:
        return cls(images, (np.round(targets.clip(-_LARGEST_TARGET, _LARGEST_TARGET) * GRID) / GRID).astype("<f2"))

    @classmethod
    def unpack(cls, images: Sequence[int] | Keys, rows: Sequence[bytes]) -> Self:
        return cls(np.array(images, np.int64), np.frombuffer(b"".join(rows), "<f2"))

    def pack(self) -> list[bytes]:
        packed: list[bytes] = self.values.view("V2").tolist()
        return packed

    def __getitem__(self, rows: Mask) -> Self:
        return type(self)(self.images[rows], self.values[rows])

    @property
    def targets(self) -> Floats:
        return self.values.astype(float)


class Statistics:
    """The sufficient statistics. `moments[image]` is the count, sum and sum of squares of the image's targets."""

    def __init__(self) -> None:
        self.moments: Floats = np.zeros((0, 3))

    def add(self, contributions: Contributions, sign: int = 1) -> None:
        images, rows = np.unique(contributions.images, return_inverse=True)
        self.moments = grown(self.moments, images.max(initial=-1) + 1)
        self.moments[images] += sign * sum_by(rows, np.vander(contributions.targets, 3, increasing=True), len(images))

    def rated(self) -> Keys:
        return np.flatnonzero(self.moments[:, 0])


def possible(moments: Floats) -> Floats:
    """The nearest moments (images, 3) that some ratings could have: no negative count or variance.

    >>> possible(np.array([[-1.0, 3.0, 9.0], [2.0, 2.0, 0.0]])).tolist()
    [[0.0, 0.0, 0.0], [2.0, 2.0, 2.0]]
    """
    counts, sums, squares = moments.T
    counts = counts.clip(min=0)
    sums = sums.clip(-_LARGEST_TARGET * counts, _LARGEST_TARGET * counts)
    squares = squares.clip(sums**2 / np.maximum(counts, 1 / GRID**2), _LARGEST_TARGET**2 * counts)
    return np.column_stack([counts, sums, squares])


def sum_by(groups: Keys, rows: Floats, count: int) -> Floats:
    """Adds up the rows that have the same group number.

    >>> sum_by(np.array([1, 1, 0]), np.array([1.0, 2.0, 5.0]), 3).tolist()
    [5.0, 3.0, 0.0]
    """
    width = math.prod(rows.shape[1:])
    cells = groups[:, None] * width + np.arange(width)
    sums: Floats = np.bincount(cells.ravel(), rows.ravel(), count * width).astype(float, copy=False)
    return sums.reshape(count, *rows.shape[1:])
