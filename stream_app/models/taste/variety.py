"""Variety: a page of good images that are not copies of each other."""

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.models.taste.parameters import TASTE


def crowding(features: Floats, shown: Floats) -> Floats:
    """The score that each image (images, width) loses for being like the nearest of those `shown` (n, width)."""
    return crowding_at(features @ shown.T)


def crowding_at(cosines: Floats) -> Floats:
    """The same from the cosines (images, n) between them."""
    nearest = cosines.max(1, initial=0).clip(max=TASTE.crowding_cosine_limit)
    lost: Floats = -np.log1p(-(nearest**TASTE.crowding_power))
    return lost


def varied(scores: Floats, features: Floats, count: int, variety: float) -> tuple[list[int], float]:
    """The rows for a page, in order, and what the last of them scores after its crowding.

    >>> varied(np.array([1.0, 0.9, 0.5]), np.array([[1.0, 0], [1.0, 0], [0, 1.0]]), 2, variety=1)
    ([0, 2], 0.5)
    """
    adjusted = scores.astype(float)
    rows = []
    last = np.inf
    for _ in range(min(count, len(scores))):
        best = int(adjusted.argmax())
        rows.append(best)
        last = float(adjusted[best])
        adjusted[best] = -np.inf
        if variety:
            adjusted -= variety * crowding(features, features[best, None])
    return rows, last
