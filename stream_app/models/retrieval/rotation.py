"""A random rotation that costs a twentieth of a dense one. It spreads any vector evenly over the dimensions."""

import numpy as np

from stream_app.core.arrays import Floats

# Narrow vectors are spread over this many dimensions, so that their codes have enough bits.
NARROWEST = 256
COLUMNS = 32


class Rotation:
    """Folds a vector into a matrix, with its entries shuffled, and turns the rows and the columns.

    >>> rotation, vectors = Rotation(3), np.array([[1, 2, 3], [0, 1, 0]], np.float32)
    >>> bool(np.allclose(rotation(vectors) @ rotation(vectors).T, vectors @ vectors.T, atol=1e-5))
    True
    """

    def __init__(self, width: int) -> None:
        self.width, random = max(NARROWEST, -(-width // COLUMNS) * COLUMNS), np.random.default_rng(0)
        self._order = random.permutation(self.width)
        sizes = self.width // COLUMNS, COLUMNS
        self._left, self._right = (np.linalg.qr(random.standard_normal((n, n)))[0].astype(np.float32) for n in sizes)

    def __call__(self, vectors: Floats) -> Floats:
        """(n, width) to (n, self.width)."""
        padded = np.zeros((len(vectors), self.width), np.float32)
        padded[:, : vectors.shape[1]] = vectors
        folded = (padded.take(self._order, axis=1).reshape(-1, COLUMNS) @ self._right).reshape(
            len(vectors), -1, COLUMNS
        )
        return (self._left @ folded).reshape(len(vectors), self.width)
