"""Attribute shades, a baseline of the taste paper, and the matrix factorisation that it rests on."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky
from scipy.spatial.distance import cdist
from scipy.stats import wishart

from stream_app.core.arrays import Floats, Keys
from stream_app.evaluation.taste.linear import Predictor, reweighting
from stream_app.evaluation.taste.split import Ratings, groups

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


MOST_SCHOOLS = 15
CLUSTERED_USERS = 2000
STEPS = 25


class Schools(NamedTuple):
    """Clusters of users, by the centres of their factors."""

    factors: Factors
    centres: Floats

    def of(self, own: Ratings) -> int:
        return int(_nearest(self.factors.place(own)[None], self.centres)[0])


def schools_in(train: Ratings, images: int) -> Schools:
    """The schools that k-means finds in the users' factors, as many as give the best silhouette."""
    random = np.random.default_rng(0)
    factors = factorised(train, images, random)
    places = random.permutation([factors.place(train[rows]) for rows in train.by_user().values()])[:CLUSTERED_USERS]
    distances = cdist(places, places)
    tries = [_k_means(places, places[:count]) for count in range(2, MOST_SCHOOLS + 1)]
    return Schools(factors, max(tries, key=lambda centres: silhouette(distances, _nearest(places, centres))))


def shades_of_meaning(design: Floats, train: Ratings, schools: Schools, penalty: float, weight: float) -> Predictor:
    shared = reweighting(design, train, penalty)
    school = np.zeros(len(train), np.int64)
    for rows in train.by_user().values():
        school[rows] = schools.of(train[rows])
    corrections = [shared.correction(train[school == each], 1 / weight) for each in range(len(schools.centres))]
    return lambda own, images: shared.scores[images] + shared.design[images] @ corrections[schools.of(own)]


def silhouette(distances: Floats, clusters: Keys) -> float:
    """
    >>> places = np.array([[0.0], [1.0], [10.0], [11.0]])
    >>> round(silhouette(cdist(places, places), np.array([0, 0, 1, 1])), 2)
    0.9
    """
    members = clusters[:, None] == np.unique(clusters)
    if members.shape[1] < 2:
        return -1.0
    sizes = members.sum(0)
    sums = distances @ members
    company = members @ sizes - 1
    within = sums[members] / np.maximum(company, 1)
    between = np.where(members, np.inf, sums / sizes).min(1)
    margins = np.where(company > 0, between - within, 0)
    return float(np.mean(margins / np.maximum(within, between)))


def _k_means(places: Floats, centres: Floats) -> Floats:
    for _ in range(STEPS):
        centres = np.stack([places[rows].mean(0) for rows in groups(_nearest(places, centres)).values()])
    return centres


def _nearest(places: Floats, centres: Floats) -> Keys:
    nearest: Keys = cdist(places, centres).argmin(1)
    return nearest
