"""Weighted ridge regression, several at once, without forming a Gram matrix."""

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.models.taste.parameters import TASTE

ROWS_AT_ONCE = 1024  # Their features are still in the processor's cache for the second product.


def ridge(
    features: Floats,
    masses: Floats,
    totals: Floats,
    penalty: float,
    start: Floats,
    tolerance: float = TASTE.ridge_tolerance,
) -> Floats:
    """Solves one regression for each column of `masses`, by conjugate gradients from `start`.

    `features` is (images, width). `masses` and `totals` are (images, regressions): the weight of an
    image's observations, and their weighted sum. `start` and the answer are (width, regressions).

    >>> ridge(np.eye(1), np.array([[3.0]]), np.array([[8.0]]), 1.0, np.zeros((1, 1))).tolist()
    [[2.0]]
    """
    masses, totals, weights = (array.astype(features.dtype) for array in (masses, totals, start))

    def normal(direction: Floats) -> Floats:
        product = float(penalty) * direction.T
        for start in range(0, len(features), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            product = product + (masses[rows] * (features[rows] @ direction)).T @ features[rows]
        return product.T

    right_side = (totals.T @ features).T
    enough = tolerance**2 * (right_side**2).sum(0) + 1e-12
    direction = residual = right_side - normal(weights)
    error = (residual**2).sum(0)
    for _ in range(TASTE.ridge_steps):
        unsolved = error > enough
        if not unsolved.any():
            break
        product = normal(direction)
        step = np.divide(error, (direction * product).sum(0), out=np.zeros_like(error), where=unsolved)
        weights = weights + step * direction
        residual = residual - step * product
        before = error
        error = (residual**2).sum(0)
        direction = residual + np.divide(error, before, out=np.zeros_like(error), where=unsolved) * direction
    return weights
