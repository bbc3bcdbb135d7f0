"""A user's likes: their packed form, their weights, and the interests that they fall into."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stream_app.core.arrays import Floats, Keys, unit
from stream_app.models.clusters import average_linkage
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


def like_weights(likes: Likes) -> Floats:
    """(3, likes): each like's share among all of them, among the recent ones, and among the last one or two."""
    ago = np.arange(len(likes))[::-1]
    weights = likes["strength"] * 0.5 ** (ago / np.array([[np.inf], [FEED.recent], [FEED.last]]))
    shares: Floats = weights / weights.sum(1, keepdims=True)
    return shares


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


NO_INTEREST = -1


class Interests(NamedTuple):
    """The interests of some likes. `groups` (likes,) has each like's.

    `shares` add up to 1 over the interests. One more is what images of no interest are due, while the likes are few.
    """

    features: Floats
    weights: Floats
    groups: Keys
    shares: Floats

    @classmethod
    def of(cls, features: Floats, weights: Floats) -> Self:
        """Groups likes (likes, width), oldest first, by average linkage.

        >>> likes = np.array([[1.0, 0], [0, 1], [1, 0.1]])
        >>> Interests.of(likes, np.ones(3)).shares.round(2).tolist()
        [0.63, 0.37, 0.1]
        """
        groups = average_linkage(1 - features @ features.T, 1 - FEED.interest_cosine)
        masses = np.bincount(groups, weights) ** FEED.interest_power
        return cls(
            features, weights, groups, np.append(masses / (masses.sum() or 1), FEED.undecided / (weights.sum() or 1))
        )

    def directions(self) -> Floats:
        """(interests, width): where to look for the interest of the newest like, and for the largest ones."""
        wanted = dict.fromkeys([*self.groups[-1:].tolist(), *np.argsort(-self.shares[:-1], kind="stable").tolist()])
        members = self.groups == np.array([*wanted][: FEED.searched_interests], np.int64)[:, None]
        return unit((members * self.weights).astype(np.float32) @ self.features)

    def of_images(self, cosines: Floats) -> Keys:
        """The interest of each image, or `NO_INTEREST`, from its cosines (images, likes) with the likes."""
        if not len(self.groups):
            return np.full(len(cosines), NO_INTEREST)
        members = self.groups[:, None] == np.arange(len(self.shares) - 1)
        means = cosines @ (members / members.sum(0)).astype(np.float32)
        return np.where(means.max(1) >= FEED.interest_cosine, means.argmax(1), NO_INTEREST)
