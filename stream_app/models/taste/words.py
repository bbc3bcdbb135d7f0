"""The words for a taste: the subjects whose images it rates above what is usual, beyond chance."""

import numpy as np

from stream_app.core.arrays import Floats, Mask
from stream_app.models.taste.parameters import TASTE


def subjects(cosines: Floats) -> Mask:
    """Which words each image shows, from its `cosines` (images, words): the nearest, and any that are about as near."""
    shows: Mask = cosines >= np.maximum(TASTE.word_cosine, cosines.max(1, keepdims=True) - TASTE.word_margin)
    return shows


def favoured(shows: Mask, high: Floats, above_usual: Floats, noise: float) -> list[int]:
    """The columns of `shows` (images, words) whose images are rated both `high` and `above_usual`, the surest first.

    `noise` is the variance of one rating. A word is judged on the images that no earlier word has taken, so a
    synonym is not named.

    >>> shows = np.array([[1, 1, 0]] * 3 + [[0, 1, 0]] + [[0, 0, 1]] * 3, bool)
    >>> favoured(shows, high=np.array([2, 2, 2, 2, 0, 0, 0]), above_usual=np.ones(7), noise=0.2)
    [1]
    """
    left = shows.astype(np.float32)
    chosen: list[int] = []
    bar = TASTE.word_deviations
    while left.size and len(chosen) < TASTE.words:
        counts = left.sum(0)
        leads = np.minimum(high @ left, above_usual @ left) / counts.clip(min=1)
        is_enough = (counts >= TASTE.word_ratings) & (leads >= TASTE.word_lead)
        deviations = is_enough * leads * np.sqrt(counts / noise)
        if deviations.max() < bar:
            break
        bar = max(bar, TASTE.word_share * deviations.max())
        chosen.append(int(deviations.argmax()))
        left[shows[:, chosen[-1]]] = 0
    return chosen
