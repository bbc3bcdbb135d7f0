"""The two halves of online EM: the E step on ratings, and the M step on their summed contributions."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from stream_app.arrays import Floats, Keys, blocks
from stream_app.taste import personal
from stream_app.taste.model import History, Model
from stream_app.taste.statistics import TOPICS, Contributions, Statistics, sum_by
from stream_app.taste.variances import estimate

FITTED_IMAGES = 50_000
OFFSET_PRIOR = 3

Features = Callable[[Keys], Floats]


class Ratings(NamedTuple):
    """Ratings on the standard scale. `raters` numbers their users from 0."""

    raters: Keys
    images: Keys
    values: Floats


class Raters(NamedTuple):
    """Each user's offset (users,) and the sums of their topic posteriors (users, topics)."""

    offsets: Floats
    topic_counts: Floats


class Witness(NamedTuple):
    """A user whose newest ratings test the model, and all that they contributed to it."""

    history: History
    contributions: Contributions


def e_step(model: Model, features: Features, ratings: Ratings, known: Raters) -> tuple[Contributions, Floats]:
    """What new ratings contribute, given what is known of their users; and those users' new offsets."""
    residuals, means = _predict(model, features, ratings)
    offsets = _offsets(ratings, residuals, known.offsets, known.topic_counts.sum(1))
    theta = model.topics.theta(known.topic_counts)[ratings.raters]
    own = offsets[ratings.raters]
    posteriors = model.topics.responsibilities(residuals - own, means, theta)
    return Contributions.rounded(ratings.images, ratings.values - own, posteriors), offsets


def revisit(model: Model, features: Features, ratings: Ratings, users: Keys) -> tuple[Contributions, Floats]:
    """The E step afresh, on all the ratings of the users with these keys."""
    residuals, means = _predict(model, features, ratings)
    offsets = _offsets(ratings, residuals, np.zeros(len(users)), np.zeros(len(users)))
    own = offsets[ratings.raters]
    posteriors = model.topics.infer(residuals - own, means, ratings.raters)
    for founder, slot in model.topics.unfounded().items():
        posteriors[users[ratings.raters] == founder] = np.eye(TOPICS)[slot]
    return Contributions.rounded(ratings.images, ratings.values - own, posteriors), offsets


def m_step(model: Model, features: Features, images: Keys, moments: Floats, witnesses: Sequence[Witness]) -> Model:
    """The model that best explains `moments`, which has a row for each of the rated `images`, in order."""
    totals = moments.sum(2)
    # So many images settle the weights, and the cost of a step stops growing with the library.
    rows = np.sort(np.argsort(-totals[:, 0], kind="stable")[:FITTED_IMAGES])
    fitted = features(images[rows])

    model = model.but(shared=model.shared.with_spread(fitted, totals[rows]))
    model = _regressed(model, images[rows], fitted, moments[rows])
    diversity = _diversity(model, images[rows], fitted, moments[rows], witnesses)
    projections = np.concatenate([features(block) @ model.shared.weights for block in blocks(images)])
    return model.but(shared=model.shared.with_effects(images, projections, totals), diversity=diversity)


def _predict(model: Model, features: Features, ratings: Ratings) -> tuple[Floats, Floats]:
    """What the shared layer leaves of each rating, and each topic's mean for that."""
    images, rows = np.unique(ratings.images, return_inverse=True)
    found = features(images)
    return ratings.values - model.shared.scores(images, found)[rows], (found @ model.topics.weights)[rows]


def _offsets(ratings: Ratings, residuals: Floats, before: Floats, counts: Floats) -> Floats:
    """Each user's running mean residual, shrunk toward zero."""
    weights, users = counts + OFFSET_PRIOR, len(before)
    arrived = np.bincount(ratings.raters, minlength=users)
    offsets: Floats = (before * weights + sum_by(ratings.raters, residuals, users)) / (weights + arrived)
    return offsets


def _regressed(model: Model, images: Keys, features: Floats, moments: Floats) -> Model:
    totals = moments.sum(2)
    shared = model.shared.with_weights(features, totals)
    shared = shared.with_effects(images, features @ shared.weights, totals)
    topics = model.topics.fitted(features, moments, shared.scores(images, features))
    return model.but(shared=shared, topics=topics)


def _diversity(
    model: Model, images: Keys, features: Floats, moments: Floats, witnesses: Sequence[Witness]
) -> personal.Diversity:
    """How far users stray from a model that has not seen their ratings.

    Against the full model they would seem to stray less than they do, and layer 3 would learn too slowly.
    """
    seen = Statistics()
    for _, contributions in witnesses:
        used = contributions[np.isin(contributions.images, images)]
        seen.add(Contributions(np.searchsorted(images, used.images), used.values))
    others, rows = moments.copy(), seen.rated()
    others[rows] -= seen.moments[rows]
    # A witness may have rated since the moments were summed; that leaves negative masses.
    others *= others[:, :1] > 0
    blind = _regressed(model, images, features, others)
    blind = blind.but(topics=blind.topics.but(masses=model.topics.masses))

    evidence = [personal.evidence(*blind.unexplained(history)) for history, _ in witnesses]
    prior, start = np.array(personal.Diversity()), np.array(model.diversity)
    variances = estimate(evidence, start=start, prior=prior, strength=np.full(len(prior), 2), steps=3)
    # Each step hears other witnesses, so it goes only halfway.
    return personal.Diversity(*np.sqrt(start * variances).tolist())
