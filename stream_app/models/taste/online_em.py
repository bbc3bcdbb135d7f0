"""The two halves of online EM: the E step on ratings, and the M step on their summed contributions."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.models.taste import likes
from stream_app.models.taste.calibration import diversity, worth
from stream_app.models.taste.factors import Factors, Panel
from stream_app.models.taste.model import History, Model
from stream_app.models.taste.parameters import TASTE
from stream_app.models.taste.statistics import TOPICS, Contributions, Statistics, possible, sum_by


class TasteSpace(Protocol):
    """The images' features as the taste model sees them, and their products with some directions."""

    def taste_features(self, keys: Keys, centre: Floats) -> Floats: ...
    def taste_projections(self, keys: Keys, centre: Floats, directions: Floats) -> Floats: ...


class Ratings(NamedTuple):
    """Ratings on the standard scale. `raters` numbers their users from 0."""

    raters: Keys
    images: Keys
    values: Floats
    likes: bool = False


class Raters(NamedTuple):
    """Each user's offset (users,) and the sums of their topic posteriors (users, topics)."""

    offsets: Floats
    topic_counts: Floats


class HeldOutUser(NamedTuple):
    """A user whose newest ratings test the model, and all that they contributed to it."""

    history: History
    contributions: Contributions


def e_step(model: Model, space: TasteSpace, ratings: Ratings, known: Raters) -> tuple[Contributions, Floats]:
    """The E step on new ratings: their contributions, given what is known of their users, and the new offsets."""
    residuals, means = _predict(model, space, ratings)
    offsets = _offsets(ratings, residuals, known.offsets, known.topic_counts.sum(1))
    theta = model.topics.theta(known.topic_counts)[ratings.raters]
    own = offsets[ratings.raters]
    posteriors = model.topics.responsibilities(residuals - own, means, theta)
    return Contributions.rounded(ratings.images, ratings.values - own, posteriors), offsets


def revisit(model: Model, space: TasteSpace, ratings: Ratings, users: Keys) -> tuple[Contributions, Floats]:
    """The E step afresh, on all the ratings of the users with these keys."""
    residuals, means = _predict(model, space, ratings)
    offsets = _offsets(ratings, residuals, np.zeros(len(users)), np.zeros(len(users)))
    own = offsets[ratings.raters]
    posteriors = model.topics.infer(residuals - own, means, ratings.raters)
    for founder, slot in model.topics.unfounded().items():
        posteriors[users[ratings.raters] == founder] = np.eye(TOPICS)[slot]
    return Contributions.rounded(ratings.images, ratings.values - own, posteriors), offsets


def m_step(model: Model, space: TasteSpace, images: Keys, moments: Floats, held_out: Sequence[HeldOutUser]) -> Model:
    """The M step: the model that best explains `moments`, which has a row for each of the rated `images`, in order."""
    totals = moments.sum(2)
    # So many images settle the weights, and the cost of a step stops growing with the library.
    rows = np.sort(np.argsort(-totals[:, 0], kind="stable")[: TASTE.fitted_images])
    fitted = space.taste_features(images[rows], model.centre)

    model = model.replace(shared=model.shared.with_spread(fitted, totals[rows]))
    model = _regressed(model, images[rows], fitted, moments[rows])
    held_out_model = _fitted_without(model, images[rows], fitted, moments[rows], held_out)
    histories = [user.history for user in held_out]
    topics = model.topics.replace(worth=worth(held_out_model, histories))
    # The factors have seen the held-out users, who would seem less noisy beside them than they are.
    model = model.replace(diversity=diversity(held_out_model.replace(factors=None), histories), topics=topics)
    projections = space.taste_projections(images, model.centre, model.shared.weights)
    return model.replace(shared=model.shared.with_effects(images, projections, totals))


def m_step_on_likes(
    model: Model, space: TasteSpace, images: Keys, moments: Floats, held_out: Sequence[HeldOutUser], library: Keys
) -> Model:
    """The M step with sampled negatives.

    `library` holds every live image. Those that only stand in as negatives keep no effect.
    """
    model = model.replace(topics=model.topics.replace(penalty=TASTE.topic_penalty_on_likes))
    model = m_step(model, space, *likes.with_background(images, moments, library), held_out)
    return model.replace(shared=model.shared.with_effects_of(images), exposure=likes.exposure(moments, len(library)))


def with_factors(model: Model, space: TasteSpace, panel: Panel) -> Model:
    """The model with its factors fitted again, to what its shared layer leaves of the panel's ratings."""
    panel = panel.of_common_images(model.shared.rated)
    images = np.unique(panel.images)
    if not len(images):
        return model.replace(factors=None)
    features = space.taste_features(images, model.centre)
    shared = model.shared.scores(images, features)
    return model.replace(factors=Factors.fitted(model.factors, panel, images, features, shared))


def _predict(model: Model, space: TasteSpace, ratings: Ratings) -> tuple[Floats, Floats]:
    """The residual of each rating after the shared layer, and each topic's prediction of that residual."""
    images, rows = np.unique(ratings.images, return_inverse=True)
    found = space.taste_projections(images, model.centre, np.column_stack([model.shared.weights, model.topics.weights]))
    shared = model.shared.intercept + found[:, 0] + model.shared.effects_of(images)
    return ratings.values - shared[rows], found[rows, 1:]


def _offsets(ratings: Ratings, residuals: Floats, before: Floats, counts: Floats) -> Floats:
    """Each user's running mean residual, shrunk toward zero. Likes have none, as it would absorb them."""
    if ratings.likes:
        return np.zeros(len(before))
    weights = counts + TASTE.offset_strength
    users = len(before)
    arrived = np.bincount(ratings.raters, minlength=users)
    offsets: Floats = (before * weights + sum_by(ratings.raters, residuals, users)) / (weights + arrived)
    return offsets


def _regressed(model: Model, images: Keys, features: Floats, moments: Floats) -> Model:
    totals = moments.sum(2)
    shared = model.shared.with_weights(features, totals)
    shared = shared.with_effects(images, features @ shared.weights, totals)
    topics = model.topics.fitted(features, moments, shared.scores(images, features))
    return model.replace(shared=shared, topics=topics)


def _fitted_without(
    model: Model, images: Keys, features: Floats, moments: Floats, held_out: Sequence[HeldOutUser]
) -> Model:
    """The model as it would be without the held-out users' ratings."""
    seen = Statistics()
    for _, contributions in held_out:
        used = contributions[np.isin(contributions.images, images)]
        seen.add(Contributions(np.searchsorted(images, used.images), used.values))
    others = moments.copy()
    rows = seen.rated()
    others[rows] -= seen.moments[rows]
    # A held-out user may have rated since the moments were summed, and then takes away what was never added.
    held_out_model = _regressed(model, images, features, possible(others))
    return held_out_model.replace(topics=held_out_model.topics.replace(masses=model.topics.masses))
