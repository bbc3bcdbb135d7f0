"""Layer 2: the paper's topics, each a linear model of how its people depart from the shared taste.

All of a person's ratings belong to one topic, which is the paper's model as its prior A goes to zero. So theta is the
posterior of that topic. With a topic for each rating, EM would also divide the noise: one topic high and another low.
"""

from typing import Self

import numpy as np

from stream_app.core.arrays import Floats, Keys, squared_lengths
from stream_app.core.records import Record
from stream_app.models.taste.parameters import TASTE
from stream_app.models.taste.shared import of_images

TOPICS = TASTE.topics


class Topics(Record, frozen=True, kw_only=True):
    """The parameters of layer 2, with a column for each slot. A topic keeps its slot for as long as it lasts.

    `weights` is (width, slots), and `shares` (slots,) are of all people. As in the shared layer, the `rated` images
    have `effects` (rated, slots), which hold what their features do not show.

    The last search for topics to found or retire was after `searched` events. The `edition` rises with each search and
    each such change, and a person's evidence holds for as long as it does not.
    """

    weights: Floats
    rated: Keys
    effects: Floats
    shares: Floats
    edition: int = 0
    searched: int = 0

    @classmethod
    def blank(cls, width: int) -> Self:
        weights = np.zeros((width, TOPICS), np.float32)
        return cls(weights=weights, rated=np.zeros(0, np.int64), effects=weights[:0], shares=np.eye(TOPICS)[0])

    @property
    def slots(self) -> Keys:
        """The slots that hold a topic."""
        return np.flatnonzero(self.shares)

    @property
    def are_several(self) -> bool:
        """Whether people differ in groups. A lone topic is the shared taste itself."""
        return len(self.slots) > 1

    def means(self, images: Keys, features: Floats) -> Floats:
        """What each topic adds to each image's shared score, as (images, slots)."""
        return features @ self.weights + self.effects_of(images)

    def effects_of(self, images: Keys) -> Floats:
        return of_images(self.rated, self.effects, images)

    def posterior(self, evidence: Floats, outsiders: float = 0.0) -> Floats:
        """Theta (equations 4 to 6), from the log Bayes factor of each topic over the shared taste.

        The last axis is slots. With a prior share of `outsiders`, who belong to no topic, it adds up to less than 1.
        """
        evidence = np.where(self.shares > 0, evidence, -np.inf)
        most = evidence.max(-1, keepdims=True, initial=0 if outsiders else -np.inf)
        odds = self.shares * np.exp(evidence - most)
        theta: Floats = odds / (odds.sum(-1, keepdims=True) + (outsiders and outsiders * np.exp(-most)))
        return theta

    def spread(self, theta: Floats) -> Floats:
        """A root (width, topics) of the covariance of the weights of someone with this theta."""
        return self.weights @ ((np.eye(TOPICS) - theta[:, None]) * np.sqrt(theta))[:, self.slots].astype(np.float32)


def evidence_from(means: Floats, residuals: Floats, whitening: Floats) -> Floats:
    """The log Bayes factor of each topic over the shared taste, from its `means` (ratings, slots) for one person."""
    left = whitening @ np.column_stack([residuals[:, None] - means, residuals])
    found = log_likelihoods(squared_lengths(left.T), len(residuals))
    evidence: Floats = found[:-1] - found[-1]
    return evidence


def log_likelihoods(misfits: Floats, ratings: Floats | int) -> Floats:
    """The log likelihood of a person's ratings from the sum of their squared, whitened residuals (equation 1).

    The paper has a variance for each topic, which sorts people by how noisy they are and not by what they like. Here
    each person has their own, and it is integrated out.
    """
    strength = TASTE.own_scale_strength
    found: Floats = -(ratings + strength) / 2 * np.log1p(misfits / strength)
    return found
