"""The taste model: its three layers together, and the scorer that they give for one user."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from stream_app.core.arrays import Floats, Keys, Mask, squared_lengths
from stream_app.core.records import Record
from stream_app.models.taste.changes import last_change
from stream_app.models.taste.parameters import TASTE
from stream_app.models.taste.personal import (
    CARE,
    FLAWLESS,
    GAIN,
    OFFSET,
    WEIGHTS,
    Correction,
    Diversity,
    Flaws,
    newest_gram,
)
from stream_app.models.taste.shared import Shared
from stream_app.models.taste.topics import TOPICS, Topics, evidence_from
from stream_app.models.taste.variances import whitening


class History(NamedTuple):
    """One user's ratings on the standard scale, oldest first.

    A rating that is not `given` is a sampled negative. `rated` has all the user's images, however few of
    their ratings are here.
    """

    images: Keys
    features: Floats
    ratings: Floats
    times: Keys
    given: Mask
    rated: Keys

    def rows(self, rows: slice | Keys | Mask) -> "History":
        images, features, ratings, times, given, rated = self
        return History(images[rows], features[rows], ratings[rows], times[rows], given[rows], rated)


class Model(Record, frozen=True, kw_only=True):
    """The parameters that all users share. The weights apply to features taken about `centre`.

    `exposure` is how often an unrated image is drawn as a negative for likes, beside a rated one. The library
    had so many `raters` when it was fitted.
    """

    centre: Floats
    shared: Shared
    topics: Topics
    diversity: Diversity = Diversity()
    exposure: float = 1.0
    raters: int = 0

    @classmethod
    def blank(cls, centre: Floats, prior: Floats | None = None) -> Self:
        """The model of a library without a crowd, where a user's own weights must also learn what all would share.

        `prior` is the prior mean of the weights.
        """
        shared = Shared.blank(len(centre), prior)
        diversity = Diversity(weights=Diversity().weights + shared.spread.weight)
        if prior is not None:
            diversity = diversity._replace(gain=TASTE.appeal_gain_variance)
        return cls(centre=centre, shared=shared, topics=Topics.blank(len(centre)), diversity=diversity)

    @property
    def has_a_crowd(self) -> bool:
        """Whether it has been fitted to people's ratings."""
        return bool(len(self.shared.rated))

    def is_finite(self) -> bool:
        shared = self.shared
        parts = shared.weights, shared.effects, shared.spread, self.topics.weights, self.topics.effects
        return all(np.isfinite(part).all() for part in (*parts, self.diversity))

    def without_topics(self) -> "Model":
        return self.replace(topics=Topics.blank(len(self.centre)))

    def layers(self, images: Keys, features: Floats, flaws: Flaws = FLAWLESS) -> tuple[Floats, Floats]:
        """The shared scores, and the design matrix of layer 3."""
        shared = self.shared.scores(images, features)
        columns = [np.ones((len(images), 1)), shared[:, None] - self.shared.intercept, flaws.levels(images), features]
        return shared - self.cost_of(images, flaws), np.concatenate(columns, axis=1, dtype=np.float32)

    def cost_of(self, images: Keys, flaws: Flaws) -> Floats:
        """What their flaws take off the images' shared scores. It gives way to the ratings of each image."""
        costs: Floats = flaws.levels(images) @ flaws.costs
        return costs * self.shared.variances(images) / self.shared.novelty if costs.any() else costs

    def unexplained(self, history: History, flaws: Flaws = FLAWLESS) -> tuple[Floats, Floats]:
        """What the shared layer leaves of a user's ratings, and their design."""
        shared, design = self.layers(history.images, history.features, flaws)
        return history.ratings - shared, design

    def evidence(self, history: History) -> Floats:
        """The E step on a whole history: the log Bayes factor of each slot's topic over the shared taste."""
        history = history.rows(slice(-TASTE.placing_ratings, None))
        residuals, design = self.unexplained(history)
        return self._placed(self.topics.means(history.images, history.features), residuals, design)

    def whitening(self, design: Floats, gram: Floats | None = None) -> Floats:
        """The matrix that makes a user's residuals independent. Twenty ratings of horses say little more than five."""
        return whitening(self.diversity.covariance(design, gram)).astype(np.float32)

    def beyond_topics(self, history: History, theta: Floats, flaws: Flaws = FLAWLESS) -> tuple[Floats, Floats]:
        """What layers 1 and 2 leave of a user's ratings, and their design."""
        residuals, design = self.unexplained(history, flaws)
        return residuals - self.topics.means(history.images, history.features) @ theta, design

    def personalised(self, history: History, flaws: Flaws = FLAWLESS) -> "Taste":
        """The scorer for the user with this history. Ratings from before a change of taste are set aside."""
        diversity = self.diversity
        # Sampled negatives have made-up times, so where they are most of the history it shows no change.
        is_mostly_given = 2 * history.given.sum() > len(history.given)
        start = last_change(history.times, lambda rows: self._as_stranger(history.rows(rows))) if is_mostly_given else 0
        if start:
            history = history.rows(slice(start, None))
            diversity = diversity.widened()
        residuals, design = self.unexplained(history, flaws)
        gram = newest_gram(design)
        # Sampled negatives cannot tell what a user dislikes from what they were never shown. So they count for
        # less, least as a sign that the user disagrees with everyone, and not at all as a sign of a topic.
        given = float(history.given.mean()) if history.given.any() else 1.0
        theta: Floats = np.zeros(TOPICS)
        if given > 0.5:
            means = self.topics.means(history.images, history.features)
            evidence = self.replace(diversity=diversity)._placed(means, residuals, design, gram)
            theta = self.topics.posterior(evidence, TASTE.outsiders) * given**TASTE.given_topic_power
            residuals = residuals - means @ theta
        diversity = diversity._replace(gain=diversity.gain * given**TASTE.given_gain_power)
        rating_weight = given**TASTE.given_weight_power
        correction = Correction.solve(residuals, design, diversity, rating_weight, gram)
        return Taste(self, theta, correction, start, flaws)

    def _placed(self, means: Floats, residuals: Floats, design: Floats, gram: Floats | None = None) -> Floats:
        if not self.topics.are_several:
            return np.zeros(TOPICS)
        newest = slice(-TASTE.placing_ratings, None)
        return evidence_from(means[newest], residuals[newest], self.whitening(design[newest], gram))

    def _as_stranger(self, history: History) -> tuple[Floats, Floats]:
        """The covariance and the residuals of ratings by a user who may be like anyone, or unlike all."""
        residuals, design = self.unexplained(history)
        by_topic = history.features @ self.topics.spread(self.topics.shares)
        return self.diversity.widened().covariance(design) + by_topic @ by_topic.T, residuals


@dataclass(frozen=True)
class Taste:
    """One user's scorer, solved from their history from row `start` on. `theta` weighs the topics in it."""

    model: Model
    theta: Floats
    correction: Correction
    start: int = 0
    flaws: Flaws = FLAWLESS

    @property
    def is_prior(self) -> bool:
        """Whether the scores come from the prior alone, and from nobody's ratings."""
        return self.model.shared.prior is not None and not (self.model.has_a_crowd or self.correction.mean.any())

    def scores(self, images: Keys, features: Floats) -> Floats:
        return self.completed(images, features @ self.direction)

    def layers(self, images: Keys, features: Floats) -> tuple[Floats, Floats, Floats]:
        shared, design = self.model.layers(images, features, self.flaws)
        return shared, self.model.topics.means(images, features) @ self.theta, design @ self.correction.mean

    def sensitivities(self, images: Keys, features: Floats, history: History) -> Floats:
        """How far each image's personal layer moves with each of the user's ratings, as (images, ratings)."""
        rated = self._design(history.images, history.features)
        covariances = self.correction.covariances(self._design(images, features), rated)
        covariances[:, : self.start] = 0
        return covariances * self.correction.rating_weight / self.correction.noise

    def known(self, images: Keys, features: Floats) -> float:
        """The share of the prior variance of layers 2 and 3 on these images that the ratings have removed."""
        design = self._design(images, features)
        topics = self.model.topics
        before = (design**2 @ self.correction.prior).sum() + np.square(features @ topics.spread(topics.shares)).sum()
        return max(0.0, float(1 - self._variances(design).sum() / before)) if before else 0.0

    def doubts(self, images: Keys, features: Floats) -> tuple[Floats, Floats]:
        """The covariance of layers 2 and 3 among these images, and the rest of each rating's variance."""
        design = self._design(images, features)
        by_topic = design @ self._topic_spread
        covariances = self.correction.covariances(design, design) + by_topic @ by_topic.T
        return covariances, self.model.shared.variances(images) + self.correction.noise

    def predictions(self, images: Keys, features: Floats) -> tuple[Floats, Floats]:
        """The mean and the standard deviation of the rating that the user would give to each image."""
        variances = self.model.shared.variances(images) + self._variances(self._design(images, features))
        return self.scores(images, features), np.sqrt(variances + self.correction.noise)

    def completed(self, images: Keys, projections: Floats) -> Floats:
        """The scores, from the images' features times `direction`."""
        own = self.correction.mean
        shared = self.model.shared
        scores = projections + shared.intercept + own[OFFSET] + (1 + own[GAIN]) * shared.effects_of(images)
        if self.theta.any():
            scores = scores + self.model.topics.effects_of(images) @ self.theta
        return scores + self.craft(images)

    def craft(self, images: Keys) -> Floats:
        """What the images' flaws add to this user's scores."""
        return self.flaws.levels(images) @ self.correction.mean[CARE] - self.model.cost_of(images, self.flaws)

    def held_against(self, image: int) -> list[str]:
        """The names of the flaws that lower an image's score markedly for this user."""
        effects = self.flaws.levels(np.array([image]))[0] * (self.correction.mean[CARE] - self.flaws.costs)
        return [
            name for name, effect in zip(self.flaws.names, effects, strict=False) if effect <= -TASTE.marked_flaw_cost
        ]

    def favourites(self) -> Keys:
        """The images whose effects add most to this user's scores, which `direction` cannot find."""
        rated = self.model.topics.rated
        effects = self.completed(rated, np.zeros(len(rated)))
        return np.union1d(self.model.shared.favourites, rated[np.argsort(-effects)[: TASTE.favourites]])

    @cached_property
    def direction(self) -> Floats:
        """The layers as one weight vector. A score is this times the features, but for effects and flaws."""
        own = self.correction.mean
        mix = self.model.topics.weights @ self.theta.astype(np.float32)
        direction: Floats = (1 + own[GAIN]) * self.model.shared.weights + mix + own[WEIGHTS]
        return direction

    @cached_property
    def _topic_spread(self) -> Floats:
        """The doubt about the user's topic, but for what their personal layer would make up for."""
        return self.correction.remains_of(self.model.topics.spread(self.theta))

    def _design(self, images: Keys, features: Floats) -> Floats:
        return self.model.layers(images, features, self.flaws)[1]

    def _variances(self, design: Floats) -> Floats:
        variances = self.correction.variances(design)
        return variances + squared_lengths(design @ self._topic_spread) if self.theta.any() else variances
