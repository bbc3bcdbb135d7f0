"""Online EM: what each rating contributes as it arrives, and the M step on those sums and on a panel.

A person's E step is `Model.evidence`.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Protocol

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.models.taste import likes, personal
from stream_app.models.taste.model import History, Model
from stream_app.models.taste.parameters import TASTE, TasteParameters
from stream_app.models.taste.statistics import Contributions, Statistics, possible, sum_by
from stream_app.models.taste.topic_step import TopicStep, basis_of, members_of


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


class HeldOutUser(NamedTuple):
    """A user whose newest ratings test the model, and all that they contributed to it."""

    history: History
    contributions: Contributions


class Crowd(NamedTuple):
    """What an M step learns from, after a library has had so many `events`.

    `moments` has a row for each of the rated `images`, in order. The `panel` and those `held_out` are by user key.
    The panel is read only until it is full.
    """

    images: Keys
    moments: Floats
    panel: Iterable[tuple[int, History]]
    held_out: Mapping[int, HeldOutUser]
    events: int


def held_out_count(raters: int) -> int:
    """The number of users to hold out, which is few enough that the rest still make a model."""
    return min(TASTE.held_out_users, 1 + raters // 4)


def contributions(
    model: Model, space: TasteSpace, ratings: Ratings, offsets: Floats, counts: Keys
) -> tuple[Contributions, Floats]:
    """What new ratings teach the shared layer, and their users' new offsets, given those from `counts` ratings.

    An offset is a running mean residual, shrunk toward zero. Likes have none, as it would absorb them.
    """
    if not ratings.likes:
        images, rows = np.unique(ratings.images, return_inverse=True)
        projections = space.taste_projections(images, model.centre, model.shared.weights)
        shared = (model.shared.intercept + projections + model.shared.effects_of(images))[rows]
        weights = counts + TASTE.offset_strength
        arrived = np.bincount(ratings.raters, minlength=len(offsets))
        sums = sum_by(ratings.raters, ratings.values - shared, len(offsets))
        offsets = (offsets * weights + sums) / (weights + arrived)
    return Contributions.rounded(ratings.images, ratings.values - offsets[ratings.raters]), offsets


def m_step(model: Model, space: TasteSpace, crowd: Crowd, search: TasteParameters = TASTE) -> Model:
    """The M step: the model that best explains the crowd's ratings. `search` has the rules for founding topics."""
    # So many images settle the weights, and the cost of a step stops growing with the library.
    rows = np.sort(np.argsort(-crowd.moments[:, 0], kind="stable")[: TASTE.fitted_images])
    images, moments = crowd.images[rows], crowd.moments[rows]
    features = space.taste_features(images, model.centre)

    shared = model.shared.with_spread(features, moments).with_weights(features, moments)
    projections = space.taste_projections(crowd.images, model.centre, shared.weights)
    model = model.replace(shared=shared.with_effects(crowd.images, projections, crowd.moments))

    # Beside a model that has seen them, users would seem to stray less than they do.
    others = _without(images, moments, crowd.held_out.values())
    shared = shared.with_weights(features, others, TASTE.rough_tolerance)
    held_out_model = model.replace(shared=shared.with_effects(images, features @ shared.weights, others))

    if members := members_of(model, crowd.panel, basis_of(features, moments[:, 0])):
        topics = TopicStep(model, members, images, features)
        topics.search(crowd.events, search)
        model, held_out_model = topics.applied_to(model), topics.applied_to(held_out_model, without=crowd.held_out)
    else:
        model, held_out_model = model.without_topics(), held_out_model.without_topics()
    random = np.random.default_rng(crowd.events)
    strays = [_from_a_drawn_topic(held_out_model, user.history, random) for user in crowd.held_out.values()]
    return model.replace(diversity=personal.population(strays, model.diversity))


def is_moving(before: Model, after: Model) -> bool:
    """Whether an M step has founded topics, or changed the variances so much that another would give other scores."""
    variances = np.array(
        [[each.diversity.weights, each.diversity.noise, *each.shared.spread] for each in (before, after)]
    )
    has_more_topics = len(after.topics.slots) > len(before.topics.slots)
    return has_more_topics or bool(abs(np.diff(np.log(variances), axis=0)).max() > TASTE.moving_variance)


def m_step_on_likes(model: Model, space: TasteSpace, crowd: Crowd, library: Keys) -> Model:
    """The M step with sampled negatives.

    `library` holds every live image. Those that only stand in as negatives keep no effect.
    """
    images, moments = likes.with_background(crowd.images, crowd.moments, library)
    model = m_step(model, space, crowd._replace(images=images, moments=moments))
    exposure = likes.exposure(crowd.moments, len(library))
    return model.replace(shared=model.shared.with_effects_of(crowd.images), exposure=exposure)


def _from_a_drawn_topic(model: Model, history: History, random: np.random.Generator) -> tuple[Floats, Floats]:
    """A user's residuals and design under a topic that is drawn from their posterior.

    Under their mix of topics, which is fitted to them, they would seem to stray less than they do.
    """
    return model.beyond_topics(history, random.multinomial(1, model.topics.posterior(model.evidence(history))) * 1.0)


def _without(images: Keys, moments: Floats, users: Iterable[HeldOutUser]) -> Floats:
    """The images' moments as they would be without these users' ratings."""
    seen = Statistics()
    for _, own in users:
        used = own[np.isin(own.images, images)]
        seen.add(Contributions(np.searchsorted(images, used.images), used.values))
    others = moments.copy()
    rows = seen.rated()
    others[rows] -= seen.moments[rows]
    # A held-out user may have rated since the moments were summed, and then takes away what was never added.
    return possible(others)
