"""Negative sampling for likes. Likes say nothing of what is not liked, so images drawn at random stand in.

Images that were shown and not liked take their place as they arrive. A like is 1 here, and its absence -1.
"""

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.models.taste.parameters import TASTE


def missing_negatives(counts: Floats, sums: Floats) -> Floats:
    """The number of negatives to sample, from the number of ratings and their sum.

    >>> missing_negatives(np.array([3.0, 4.0]), np.array([3.0, -2.0])).tolist()
    [6.0, 0.0]
    """
    likes = (counts + sums) / 2
    shown = (counts - sums) / 2
    return np.maximum(0, TASTE.negatives_per_like * likes - shown)


def exposure(moments: Floats, images: int) -> float:
    """The rate at which an unrated image is drawn as a negative, where a rated one's is 1.

    It may never have been shown, so however many negatives there are, it stands for one at most.
    """
    counts, sums, _ = moments.sum(0)
    return images / max(images, float(missing_negatives(counts, sums)))


def with_background(rated: Keys, moments: Floats, library: Keys) -> tuple[Keys, Floats]:
    """The images and moments with the missing negatives spread evenly over the `library`.

    A sample of the unrated images carries the share of them all. `moments` is (rated, 3).
    """
    counts, sums, _ = moments.sum(0)
    per_image = np.array([1, -1, 1]) * missing_negatives(counts, sums) / len(library)
    unrated = np.setdiff1d(library, rated, assume_unique=True)
    of_unrated = per_image * exposure(moments, len(library)) * len(unrated)
    size = min(len(unrated), TASTE.background_images, round(of_unrated[0]))
    images = np.concatenate([rated, unrated[np.linspace(0, len(unrated), size, endpoint=False).astype(int)]])
    padded = np.concatenate([moments + per_image, np.tile(of_unrated / max(size, 1), (size, 1))])
    order = np.argsort(images)
    return images[order], padded[order]


def drawn(seed: int, count: int, rated: Keys, images: int, exposure: float) -> Keys:
    """One user's negatives, spread as the background is. A larger `count` adds to the same draws."""
    kinds, places = np.random.default_rng(seed).random((count, 2)).T
    among_rated = (1 - exposure) * len(rated)
    keys: Keys = (places * images).astype(np.int64)
    from_rated = kinds * (among_rated + exposure * images) < among_rated
    keys[from_rated] = rated[(places[from_rated] * len(rated)).astype(np.int64)]
    return keys
