"""Likes as the feed sees them: any positive interaction, with its strength and its time."""

import numpy as np
from numpy.typing import NDArray

from stream_app.core.arrays import Floats, Keys
from stream_app.models.feed.parameters import FEED

LIKE = np.dtype([("image", "<u4"), ("time", "<u4"), ("strength", "<f2")])
"""One like. `time` is in seconds since 1970."""

Likes = NDArray[np.void]
"""One user's likes, oldest first."""

_LAST_SECOND = 2**32 - 1


def likes_of(images: Keys, seconds: Floats | Keys, strengths: Floats) -> Likes:
    """Likes from their columns, in the order given."""
    likes = np.empty(len(images), LIKE)
    likes["image"] = images
    likes["time"] = np.clip(seconds, 0, _LAST_SECOND)
    likes["strength"] = strengths
    return likes


def images_of(likes: Likes) -> Keys:
    return likes["image"].astype(np.int64)


def interest_weights(likes: Likes) -> Floats:
    """How much each like says about the user's present interests. An old one counts for less, but still counts."""
    ages = likes["time"].max(initial=0) - likes["time"].astype(float)
    recency = FEED.interest_floor + (1 - FEED.interest_floor) * 0.5 ** (ages / FEED.interest_half_life)
    weights: Floats = likes["strength"] * recency
    return weights


def lately_weights(likes: Likes) -> Floats:
    """How much each like says about what the user is looking at now, by how many likes ago it was."""
    weights: Floats = likes["strength"] * 0.5 ** (np.arange(len(likes))[::-1] / FEED.lately)
    return weights


def sampled(count: int, most: int) -> tuple[Keys, Floats]:
    """At most so many rows of `count`, half of them the newest and the rest evenly spread, and what each stands for.

    >>> [each.tolist() for each in sampled(10, 4)]
    [[0, 4, 8, 9], [4.0, 4.0, 1.0, 1.0]]
    """
    if count <= most:
        return np.arange(count), np.ones(count)
    older, spread = count - most // 2, most - most // 2
    rows = np.concatenate([np.linspace(0, older, spread, endpoint=False).astype(np.int64), np.arange(older, count)])
    return rows, np.where(rows < older, older / spread, 1.0)
