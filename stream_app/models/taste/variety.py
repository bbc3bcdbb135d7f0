"""Fills a page with good images that are not copies of each other."""

import numpy as np

from stream_app.core.arrays import Floats

# With this power, a cosine of 0.97 costs 1.5 steps of a five-star scale, 0.9 costs 0.6, and 0.7 costs 0.06.
SHARPNESS = 8


def crowding(features: Floats, shown: Floats) -> Floats:
    """What each image (images, width) loses for its likeness to the most like of those `shown` (n, width)."""
    lost: Floats = -np.log1p(-((features @ shown.T).max(1, initial=0).clip(max=0.999) ** SHARPNESS))
    return lost


def varied(scores: Floats, features: Floats, count: int, variety: float) -> tuple[list[int], float]:
    """The rows for a page, in order, and what the last of them is worth after its crowding.

    >>> varied(np.array([1.0, 0.9, 0.5]), np.array([[1.0, 0], [1.0, 0], [0, 1.0]]), 2, variety=1)
    ([0, 2], 0.5)
    """
    worth, rows, last = scores.astype(float), [], np.inf
    for _ in range(min(count, len(scores))):
        rows.append(best := int(worth.argmax()))
        last, worth[best] = float(worth[best]), -np.inf
        if variety:
            worth -= variety * crowding(features, features[best, None])
    return rows, last
