"""The paper's own method: a mixture of linear regressions, fitted by batch EM."""

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.evaluation.taste.linear import Predictor, consensus
from stream_app.evaluation.taste.split import Ratings
from stream_app.models.taste.ridge import ridge
from stream_app.models.taste.statistics import sum_by

STEPS = 20


def founders(train: Ratings, topics: int) -> Keys:
    """The users with the most ratings. Counting them, in place of a threshold K, settles ties."""
    users, counts = np.unique(train.users, return_counts=True)
    return users[np.argsort(-counts, kind="stable")[:topics]]


def mixture(
    design: Floats, train: Ratings, penalty: float, topics: int, topic_penalty: float, prior: float
) -> Predictor:
    """Each topic adapts the single model, so it is fitted to what that leaves. `prior` is the paper's A."""
    shared = consensus(design, train, penalty)
    seeds = founders(train, topics)
    residuals = shared.residuals(train)
    features = design.astype(np.float32)
    topics = len(seeds)
    theta = np.full((train.users.max() + 1, topics), 1 / topics)
    theta[seeds] = np.eye(topics)
    posteriors = theta[train.users]
    weights: Floats = np.zeros((design.shape[1], topics))
    for _ in range(STEPS):
        masses = sum_by(train.images, posteriors, len(design))
        totals = sum_by(train.images, posteriors * residuals[:, None], len(design))
        weights = ridge(features, masses, totals, topic_penalty, start=weights)
        means = features @ weights
        squares = (residuals[:, None] - means[train.images]) ** 2
        # One more observation, of the residuals' own variance, keeps a small topic from collapsing.
        variances = ((posteriors * squares).sum(0) + residuals.var() + 1e-9) / (masses.sum(0) + 1)
        posteriors = _shares(theta[train.users] * _likelihoods(squares, variances))  # equations 4 and 5
        theta = _shares(sum_by(train.users, posteriors, len(theta)) + prior)  # equation 6

    def predict(own: Ratings, images: Keys) -> Floats:
        likelihoods = _likelihoods((shared.residuals(own)[:, None] - means[own.images]) ** 2, variances)
        theta = np.full(topics, 1 / topics)
        for _ in range(STEPS):
            theta = (theta * ((1 / (likelihoods @ theta)) @ likelihoods) + prior) / (len(own) + topics * prior)
        scores: Floats = shared.scores[images] + means[images] @ theta
        return scores

    return predict


def _likelihoods(squares: Floats, variances: Floats) -> Floats:
    """The likelihood (equation 1) of each rating under each topic, up to a factor for each rating."""
    surprise = squares / variances + np.log(variances)
    likelihoods: Floats = np.exp((surprise.min(1, keepdims=True) - surprise) / 2)
    return likelihoods


def _shares(rows: Floats) -> Floats:
    shares: Floats = rows / rows.sum(1, keepdims=True)
    return shares
