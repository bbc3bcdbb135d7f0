"""A user's interests: groups of their likes that look alike."""

from typing import NamedTuple, Self

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from stream_app.core.arrays import Floats, Keys, unit
from stream_app.models.feed.parameters import FEED

NO_INTEREST = -1


class Interests(NamedTuple):
    """The interests of some likes. `groups` (likes,) has each like's, and `shares` (interests,) add up to 1."""

    features: Floats
    weights: Floats
    groups: Keys
    shares: Floats

    @classmethod
    def of(cls, features: Floats, weights: Floats) -> Self:
        """Groups likes (likes, width), oldest first, by average linkage.

        >>> likes = np.array([[1.0, 0], [0, 1], [1, 0.1]])
        >>> Interests.of(likes, np.ones(3)).shares.round(2).tolist()
        [0.63, 0.37]
        """
        groups = np.zeros(len(features), np.int64)
        if len(features) > 1:
            distances = squareform((1 - features @ features.T).clip(min=0), checks=False)
            groups = fcluster(linkage(distances, "average"), 1 - FEED.interest_cosine, "distance").astype(np.int64) - 1
        masses = np.bincount(groups, weights) ** FEED.interest_power
        return cls(features, weights, groups, masses / (masses.sum() or 1))

    def directions(self) -> Floats:
        """(interests, width): where to look for the interest of the newest like, and for the largest ones."""
        wanted = dict.fromkeys([*self.groups[-1:].tolist(), *np.argsort(-self.shares, kind="stable").tolist()])
        members = self.groups == np.array([*wanted][: FEED.searched_interests], np.int64)[:, None]
        return unit((members * self.weights).astype(np.float32) @ self.features)

    def of_images(self, cosines: Floats) -> Keys:
        """The interest of each image, or `NO_INTEREST`, from its cosines (images, likes) with the likes."""
        if not len(self.groups):
            return np.full(len(cosines), NO_INTEREST)
        members = self.groups[:, None] == np.arange(len(self.shares))
        means = cosines @ (members / members.sum(0)).astype(np.float32)
        return np.where(means.max(1) >= FEED.interest_cosine, means.argmax(1), NO_INTEREST)
