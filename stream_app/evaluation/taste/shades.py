"""Kovashka and Grauman's Shades of Meaning, as the paper adapts it: a model for each school of users."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from stream_app.core.arrays import Floats, Keys
from stream_app.evaluation.taste.factors import Factors, factorised
from stream_app.evaluation.taste.linear import Predictor, reweighting
from stream_app.evaluation.taste.ratings import Ratings, groups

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
