"""Layer 2: the paper's mixture of linear regressions, fitted to what the shared layer leaves."""

from collections.abc import Iterable
from typing import Self

import numpy as np

from stream_app.core.arrays import Floats, Keys, Mask
from stream_app.core.records import Record
from stream_app.models.taste.parameters import TASTE
from stream_app.models.taste.ridge import ridge
from stream_app.models.taste.statistics import TOPICS, membership

NOBODY = -1


class Topics(Record, frozen=True, kw_only=True):
    """The parameters of layer 2.

    `weights` is (width, topics). For each topic, `masses` holds how many ratings it explains, and `founders` the key
    of the user whom it was seeded from. A topic keeps its slot for good.

    EM fits the users that it has seen better than it predicts them, so scores take the weights times `worth`.
    """

    weights: Floats
    variances: Floats
    masses: Floats
    founders: Keys
    penalty: float = TASTE.topic_penalty
    worth: float = 1.0

    @classmethod
    def blank(cls, width: int) -> Self:
        return cls(
            weights=np.zeros((width, TOPICS), np.float32),
            variances=np.ones(TOPICS),
            masses=np.zeros(TOPICS),
            founders=np.full(TOPICS, NOBODY),
        )

    @property
    def active(self) -> Mask:
        active: Mask = self.masses >= 1
        active[0] = True
        return active

    def theta(self, counts: Floats) -> Floats:
        """Topic distributions from sums of posteriors (equation 6). The last axis is topics."""
        smoothed = np.where(self.active, counts + TASTE.topic_prior, 0)
        theta: Floats = smoothed / smoothed.sum(-1, keepdims=True)
        return theta

    def responsibilities(self, residuals: Floats, means: Floats, theta: Floats) -> Floats:
        """The E step: the posterior over topics for each rating (equations 4 and 5).

        `residuals` is (ratings,), and the rest are (ratings, topics).
        """
        return _normalised(theta * self._likelihoods(residuals, means))

    def infer(self, residuals: Floats, means: Floats, raters: Keys) -> Floats:
        """The E step for all the ratings of some users, alternated with equation 6 until theta settles.

        `raters` numbers the users from 0.
        """
        likelihoods = self._likelihoods(residuals, means)
        users = int(raters.max(initial=-1)) + 1
        posteriors = _normalised(likelihoods)
        by_user = membership(raters, users)
        for _ in range(TASTE.theta_steps):
            posteriors = _normalised(self.theta(by_user @ posteriors)[raters] * likelihoods)
        return posteriors

    def fitted(self, features: Floats, moments: Floats, shared: Floats) -> "Topics":
        """The M step: a weighted regression for each topic.

        `moments` is (images, 3, topics), and `shared` (images,) holds the scores to take out of it.
        """
        masses, sums, squares = moments.transpose(1, 0, 2)
        weights = ridge(features, masses, sums - masses * shared[:, None], self.penalty, self.weights)
        means = shared[:, None] + features @ weights
        errors = (squares - 2 * means * sums + means**2 * masses).sum(0)
        mass = masses.sum(0)
        # A young topic fits its few ratings too well; its variance starts from that of all topics.
        pooled = (errors.sum() + 1) / (mass.sum() + 1)
        variances = (errors + TASTE.founder_ratings * pooled) / (mass + TASTE.founder_ratings)
        return self.replace(weights=weights, variances=variances, masses=mass)

    def seeded(self, candidates: Iterable[int]) -> "Topics":
        """The topics with a founder for each empty slot, from users with `TASTE.founder_ratings` ratings or more."""
        founders = np.where(self.active, self.founders, NOBODY)
        free = (user for user in candidates if user not in founders)
        for slot, user in zip(np.flatnonzero(~self.active), free, strict=False):
            founders[slot] = user
        return self.replace(founders=founders)

    def unfounded(self) -> dict[int, int]:
        """The users whose ratings are to start a topic, each with its slot."""
        slots = np.flatnonzero(~self.active & (self.founders != NOBODY))
        return dict(zip(self.founders[slots].tolist(), slots.tolist(), strict=True))

    def _likelihoods(self, residuals: Floats, means: Floats) -> Floats:
        surprise = (residuals[:, None] - means) ** 2 / self.variances + np.log(self.variances)
        surprise = np.where(self.active, surprise, np.inf)
        likelihoods: Floats = np.exp((surprise.min(1, keepdims=True) - surprise) / 2)
        return likelihoods


def _normalised(rows: Floats) -> Floats:
    shares: Floats = rows / (rows @ np.ones(TOPICS))[:, None]
    return shares
