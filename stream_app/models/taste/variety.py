"""Variety: a page of good images that are not copies of each other, and a showcase spread over subjects and days."""

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.models.taste.parameters import TASTE


def crowding_at(cosines: Floats) -> Floats:
    """The score that each image loses, from its cosine with the nearest of those shown.

    By hand: with the eighth power, 0.97 costs 1.5 steps of a five-star scale, 0.9 costs 0.6, and 0.7 costs 0.06.
    """
    nearest = np.minimum(np.maximum(cosines, 0), TASTE.crowding_cosine_limit)
    lost: Floats = -np.log1p(-np.square(np.square(np.square(nearest))))
    return lost


def merits(predicted: Floats, own: Floats) -> Floats:
    """What each image is worth to a person, on the standard scale. Their `own` rating is NaN where they gave none.

    Their word counts for more than a prediction of the same stars, which only orders the images that they rated alike.

    >>> merits(np.array([1.2, 0.0, 1.0]), np.array([np.nan, 1.0, 1.0])).round(1).tolist()
    [1.2, 2.0, 2.1]
    """
    rated = own + TASTE.own_word_bonus * np.sign(own) + TASTE.rated_prediction_share * predicted
    return np.where(np.isnan(own), predicted, rated)


def showcase(worth: Floats, features: Floats, taken: Floats, count: int, variety: float = 1.0) -> list[int]:
    """The rows to show, in order. Each pick makes those like it, and those of its day, cost more, up to a bound.

    `taken` is in seconds, or NaN.

    >>> showcase(np.array([1.0, 0.9, 0.8]), np.eye(3), np.array([0, 60, 1e6]), count=2, variety=1)
    [0, 2]
    """
    left = worth.astype(float)
    likeness = np.zeros(len(worth))
    same_day = np.zeros(len(worth))
    rows = []
    for _ in range(min(count, len(worth))):
        costs = likeness + TASTE.same_day_cost * np.log2(1 + same_day)
        row = int((left - variety * TASTE.most_variety_cost * np.tanh(costs / TASTE.most_variety_cost)).argmax())
        rows.append(row)
        left[row] = -np.inf
        cosines = np.maximum(features @ features[row], 0)
        likeness += crowding_at(cosines) + TASTE.same_subject_cost * cosines**2
        same_day += abs(taken - taken[row]) < TASTE.same_day_seconds
    return rows
