"""Calibration: the variances and the topics' worth, measured on users whom the model was fitted without.

Against a model that has seen them, users would seem to stray less than they do, and topics to explain more. Each M
step holds out other users, so each estimate goes only halfway from the last.
"""

from collections.abc import Sequence

import numpy as np

from stream_app.models.taste import personal
from stream_app.models.taste.model import History, Model
from stream_app.models.taste.parameters import TASTE
from stream_app.models.taste.variances import estimate


def diversity(held_out_model: Model, histories: Sequence[History]) -> personal.Diversity:
    """The population's variances: how far users stray from layers 1 and 2."""
    evidence = [personal.evidence(*held_out_model.unexplained(history)) for history in histories]
    prior = np.array(personal.Diversity())
    start = np.array(held_out_model.diversity)
    strength = np.full(len(prior), TASTE.diversity_strength)
    variances = estimate(evidence, start=start, prior=prior, strength=strength, steps=TASTE.personal_variance_steps)
    found = personal.Diversity(*np.sqrt(start * variances).tolist())
    return found._replace(leanings=min(found.leanings, TASTE.widest_leanings))


def worth(held_out_model: Model, histories: Sequence[History]) -> float:
    """The slope of held-out ratings on their topics' scores, once layer 3 has explained what it can of both."""
    precision = 1 / TASTE.worth_variance
    weighted_sum = TASTE.worth_mean / TASTE.worth_variance
    known = [history.rows(slice(len(history.images) // 2)) for history in histories]
    for history, theta in zip(histories, held_out_model.topics.theta(held_out_model.topic_counts(known)), strict=True):
        half = len(history.images) // 2
        shared, _, design = held_out_model.layers(history.images, history.features, theta)
        both = np.column_stack([history.ratings - shared, history.features @ (held_out_model.topics.weights @ theta)])
        covariance = held_out_model.diversity.covariance(design, half)
        ratings, topics = np.linalg.solve(np.linalg.cholesky(covariance), both)[half:].T
        precision = precision + topics @ topics
        weighted_sum = weighted_sum + topics @ ratings
    return (held_out_model.topics.worth + float(np.clip(weighted_sum / precision, 0, TASTE.most_worth))) / 2
