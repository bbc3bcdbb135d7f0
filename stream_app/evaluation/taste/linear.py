"""The batch methods that are one ridge regression for all, one for each user, or both."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from stream_app.core.arrays import Floats, Keys, unit
from stream_app.evaluation.taste.split import Ratings

# A fitted method. Given some of a user's ratings, it predicts theirs of some images, and learns nothing by it.
Predictor = Callable[[Ratings, Keys], Floats]


def centred(vectors: Floats) -> Floats:
    """The centred vectors, scaled to a mean squared length of 1 so that one grid of penalties suits any encoder."""
    features = unit(vectors.astype(float))
    features -= features.mean(0)
    features /= np.sqrt(np.mean(features**2) * features.shape[1]) or 1
    return features


def design_of(vectors: Floats) -> Floats:
    """A row for each image: its centred vector and a constant."""
    features = centred(vectors)
    if len(features) < features.shape[1]:
        # A rotation keeps every inner product, and leaves no more columns than images.
        features = np.linalg.qr(features.T).R.T
    return np.column_stack([features, np.ones(len(features))])


def regression(design: Floats, images: Keys, targets: Floats, penalty: float) -> Floats:
    """Ridge regression's weights, from the smaller of its two systems.

    >>> regression(np.eye(1), np.array([0, 0]), np.array([2.0, 4.0]), penalty=1).round(6).tolist()
    [2.0]
    """
    distinct, rows, counts = np.unique(images, return_inverse=True, return_counts=True)
    features = design[distinct]
    sums = np.bincount(rows, targets)
    if len(features) < features.shape[1]:
        weights: Floats = np.linalg.solve(features @ features.T + np.diag(penalty / counts), sums / counts) @ features
        return weights
    return np.linalg.solve(_gram(features, counts, penalty), sums @ features)


class Consensus(NamedTuple):
    """The scores (images,) of one model for all, and the design in which a correction of them is fitted."""

    scores: Floats
    design: Floats

    def residuals(self, ratings: Ratings) -> Floats:
        return ratings.values - self.scores[ratings.images]

    def correction(self, ratings: Ratings, penalty: float) -> Floats:
        return regression(self.design, ratings.images, self.residuals(ratings), penalty)

    def personalised(self, penalty: float) -> Predictor:
        return lambda own, images: self.scores[images] + self.design[images] @ self.correction(own, penalty)


def consensus(design: Floats, train: Ratings, penalty: float) -> Consensus:
    mean = train.values.mean()
    return Consensus(mean + design @ regression(design, train.images, train.values - mean, penalty), design)


def reweighting(design: Floats, train: Ratings, penalty: float) -> Consensus:
    """A consensus in whose design a correction with penalty 1/w is the fit that counts its ratings w more times.

    That is Woodbury's identity, and it spares a regression on all the ratings for each user.
    """
    root = cholesky(_gram(design, np.bincount(train.images, minlength=len(design)), penalty), lower=True)
    whitened = np.ascontiguousarray(solve_triangular(root, design.T, lower=True).T)
    return consensus(design, train, penalty)._replace(design=whitened)


def single(design: Floats, train: Ratings, penalty: float) -> Predictor:
    scores = consensus(design, train, penalty).scores
    return lambda own, images: scores[images]


def user(design: Floats, train: Ratings, penalty: float) -> Predictor:
    """The paper's User method. It takes nothing from other users but the mean rating, which it shrinks toward."""
    return Consensus(np.full(len(design), train.values.mean()), design).personalised(penalty)


def adapt_by_weight(design: Floats, train: Ratings, penalty: float, weight: float) -> Predictor:
    return reweighting(design, train, penalty).personalised(1 / weight)


def shared_plus_personal(design: Floats, train: Ratings, penalty: float, own_penalty: float) -> Predictor:
    """A method that is not in the paper: Single, and a regression for each user on what that leaves."""
    return consensus(design, train, penalty).personalised(own_penalty)


def _gram(features: Floats, counts: Keys, penalty: float) -> Floats:
    gram: Floats = (features.T * counts) @ features + penalty * np.eye(features.shape[1])
    return gram
