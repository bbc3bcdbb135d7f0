"""What a model learns about itself from users whose ratings it has not seen.

Against a model that has seen them, users would seem to stray less than they do, and topics to explain more.
Each M step hears other users, so each estimate goes only halfway from the last.
"""

from collections.abc import Sequence

import numpy as np

from stream_app.models.taste import personal
from stream_app.models.taste.model import History, Model
from stream_app.models.taste.variances import estimate

USUAL_WORTH, WORTH_VARIANCE, MOST_WORTH = 0.75, 0.1, 1.25


def diversity(blind: Model, histories: Sequence[History]) -> personal.Diversity:
    """How far users stray from layers 1 and 2."""
    evidence = [personal.evidence(*blind.unexplained(history)) for history in histories]
    prior, start = np.array(personal.Diversity()), np.array(blind.diversity)
    variances = estimate(evidence, start=start, prior=prior, strength=np.full(len(prior), 2), steps=3)
    found = personal.Diversity(*np.sqrt(start * variances).tolist())
    return found._replace(leanings=min(found.leanings, personal.WHOLLY))


def worth(blind: Model, histories: Sequence[History]) -> float:
    """The slope of held-out ratings on their topics' scores, once layer 3 has explained what it can of both."""
    precision, pull = 1 / WORTH_VARIANCE, USUAL_WORTH / WORTH_VARIANCE
    known = [history.rows(slice(len(history.images) // 2)) for history in histories]
    for history, theta in zip(histories, blind.topics.theta(blind.topic_counts(known)), strict=True):
        half = len(history.images) // 2
        shared, _, design = blind.layers(history.images, history.features, theta)
        both = np.column_stack([history.ratings - shared, history.features @ (blind.topics.weights @ theta)])
        covariance = blind.diversity.covariance(design, half)
        ratings, topics = np.linalg.solve(np.linalg.cholesky(covariance), both)[half:].T
        precision, pull = precision + topics @ topics, pull + topics @ ratings
    return (blind.topics.worth + float(np.clip(pull / precision, 0, MOST_WORTH))) / 2
