"""A random rotation that costs a twentieth of a dense one. It spreads any vector evenly over the dimensions."""

import math

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.models.retrieval.parameters import INDEX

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
