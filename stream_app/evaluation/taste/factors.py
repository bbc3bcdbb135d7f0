"""Bayesian probabilistic matrix factorisation, by Gibbs sampling."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky
from scipy.stats import wishart

from stream_app.core.arrays import Floats, Keys
from stream_app.evaluation.taste.ratings import Ratings, groups

WIDTH = 50  # the paper's D
SWEEPS = 15
PRECISION = 2.0  # of a standardised rating
PRIOR_COUNT = 2


class Gaussian(NamedTuple):
    """A normal distribution over a factor."""

    mean: Floats
    precision: Floats

    def given(self, others: Floats, values: Floats, noise: Floats | float = 0.0) -> Floats:
        """The posterior mean of a factor whose products with `others` are `values`; with unit `noise`, a draw."""
        root = cholesky(self.precision + PRECISION * others.T @ others, lower=True, check_finite=False)
        pull = self.precision @ self.mean + PRECISION * values @ others + (root * noise).sum(1)
        factor: Floats = cho_solve((root, True), pull, check_finite=False)
        return factor


class Factors(NamedTuple):
    """Each image's factor, the users' prior, and the mean and standard deviation of a rating."""

    images: Floats
    users: Gaussian
    mean: float
    spread: float

    def place(self, own: Ratings) -> Floats:
        """A user's factor."""
        return self.users.given(self.images[own.images], (own.values - self.mean) / self.spread)


def factorised(train: Ratings, images: int, random: np.random.Generator) -> Factors:
    mean = float(train.values.mean())
    spread = float(train.values.std()) or 1.0
    values = (train.values - mean) / spread
    of_users, of_images = (0.1 * random.standard_normal((rows, WIDTH)) for rows in (train.users.max() + 1, images))
    for _ in range(SWEEPS):
        _sample(of_images, train.images, of_users[train.users], values, random)
        users = _sample(of_users, train.users, of_images[train.images], values, random)
    return Factors(of_images, users, mean, spread)


def _sample(factors: Floats, keys: Keys, others: Floats, values: Floats, random: np.random.Generator) -> Gaussian:
    """Draws one side's prior, and then its factors in place. `keys` and `others` have a row for each rating."""
    rated = groups(keys)
    prior = _prior(factors[list(rated)], random)
    factors[:] = prior.mean
    for key, rows in rated.items():
        factors[key] = prior.given(others[rows], values[rows], random.standard_normal(WIDTH))
    return prior


def _prior(factors: Floats, random: np.random.Generator) -> Gaussian:
    """A draw from the Normal-Wishart posterior of the factors' mean and precision."""
    count = len(factors)
    mean = factors.mean(0)
    shrinkage = count / (count + PRIOR_COUNT)
    scatter = np.eye(WIDTH) + (factors - mean).T @ (factors - mean) + PRIOR_COUNT * shrinkage * np.outer(mean, mean)
    precision = wishart.rvs(WIDTH + count, np.linalg.inv(scatter), random_state=random)
    root = cholesky((count + PRIOR_COUNT) * precision)
    return Gaussian(shrinkage * mean + np.linalg.solve(root, random.standard_normal(WIDTH)), precision)
