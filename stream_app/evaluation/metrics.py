"""The measures of a prediction and of a ranking."""

import numpy as np
from scipy.stats import rankdata

from stream_app.core.arrays import Floats, Mask, unit


def rmse(predicted: Floats, actual: Floats) -> float:
    return float(np.sqrt(np.mean((predicted - actual) ** 2)))


def rank_correlation(predicted: Floats, actual: Floats) -> float:
    """Spearman's correlation. Where either side is constant there is no order to agree with, which counts as 0."""
    ranks = rankdata([predicted, actual], axis=1)
    first, second = unit(ranks - ranks.mean(1, keepdims=True))
    return float(first @ second)


def ndcg(hits: Mask, relevant: int, places: int) -> float:
    """The normalised discounted cumulative gain of a page of so many `places`, which may not be full.

    `hits` marks its relevant images, of `relevant` in all.

    >>> round(ndcg(np.array([False, True]), 1, 20), 3)
    0.631
    """
    discounts = 1 / np.log2(np.arange(places) + 2)
    return float(discounts[: len(hits)] @ hits / discounts[:relevant].sum())


def average_precision(hits: Mask, relevant: int) -> float:
    """The average precision (equation 5 of the retrieval paper).

    `hits` marks a ranking's relevant images, of `relevant` in all.
    """
    precisions = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return float(precisions[hits].sum() / max(relevant, 1))
