"""The taste model: its three layers together, and the scorer that they give for one user."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from stream_app.core.arrays import Floats, Keys, Mask
from stream_app.core.records import Record
from stream_app.models.taste.changes import last_change
from stream_app.models.taste.factors import Factors
from stream_app.models.taste.parameters import TASTE
from stream_app.models.taste.personal import (
    CARE,
    FLAWLESS,
    GAIN,
    LEANINGS,
    OFFSET,
    PLACES,
    WEIGHTS,
    Correction,
    Diversity,
    Flaws,
)
from stream_app.models.taste.shared import Shared
from stream_app.models.taste.statistics import TOPICS, sum_by
from stream_app.models.taste.topics import Topics


class History(NamedTuple):
    """One user's ratings on the standard scale, oldest first, and the sums of their topic posteriors.

    A rating that is not `given` is a sampled negative. `rated` has all the user's images, however few of
    their ratings are here.
    """

    images: Keys
    features: Floats
    ratings: Floats
    times: Keys
    given: Mask
    topic_counts: Floats
    rated: Keys

    def rows(self, rows: slice | Keys | Mask) -> "History":
        images, features, ratings, times, given, counts, rated = self
        return History(images[rows], features[rows], ratings[rows], times[rows], given[rows], counts, rated)


class Model(Record, frozen=True, kw_only=True):
    """The parameters that all users share. The weights apply to features taken about `centre`.

    `exposure` is how often an unrated image is drawn as a negative for likes, beside a rated one.
    Likes have no `factors`.
    """

    centre: Floats
    shared: Shared
    topics: Topics
    diversity: Diversity = Diversity()
    exposure: float = 1.0
    factors: Factors | None = None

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
        topics = self.topics
        parts = shared.weights, shared.effects, shared.spread, topics.weights, topics.variances, topics.worth
        if self.factors and not np.isfinite(self.factors.effects).all():  # They are what the weights leave.
            return False
        return all(np.isfinite(part).all() for part in (*parts, self.diversity))

    def layers(
        self, images: Keys, features: Floats, theta: Floats, flaws: Flaws = FLAWLESS
    ) -> tuple[Floats, Floats, Floats]:
        """The shared scores, the topics' scores and the design matrix of layer 3, for a user with this theta."""
        shared = self.shared.scores(images, features)
        by_topic = features @ self.topics.weights * self.topics.worth
        mixed = by_topic @ theta
        departures = (by_topic - mixed[:, None]) * np.sqrt(theta)
        columns = [
            np.ones((len(images), 1)),
            shared[:, None] - self.shared.intercept,
            departures,
            flaws.levels(images),
            features,
        ]
        if self.factors:
            columns.append(self.factors.loadings(images, features))
        return shared - self.cost_of(images, flaws), mixed, np.concatenate(columns, axis=1, dtype=np.float32)

    def cost_of(self, images: Keys, flaws: Flaws) -> Floats:
        """What their flaws take off the images' shared scores. It gives way to the ratings of each image."""
        costs: Floats = flaws.levels(images) @ flaws.costs * self.shared.variances(images) / self.shared.novelty
        return costs

    def unexplained(self, history: History, flaws: Flaws = FLAWLESS) -> tuple[Floats, Floats]:
        """The design and the residuals that a user's personal correction is solved from."""
        theta = self.topics.theta(history.topic_counts)
        shared, mixed, design = self.layers(history.images, history.features, theta, flaws)
        return design, history.ratings - shared - mixed

    def personalised(self, history: History, flaws: Flaws = FLAWLESS) -> "Taste":
        """The scorer for the user with this history. Ratings from before a change of taste are set aside."""
        diversity = self.diversity
        # Sampled negatives have made-up times, so where they are most of the history it shows no change.
        is_mostly_given = 2 * history.given.sum() > len(history.given)
        start = last_change(history.times, lambda rows: self._as_stranger(history.rows(rows))) if is_mostly_given else 0
        if start:
            history = self.recounted(history.rows(slice(start, None)))
            diversity = diversity.widened()
        # Sampled negatives cannot tell what a user dislikes from what they were never shown. So they count for
        # less, and for least as a sign that the user disagrees with everyone.
        given = float(history.given.mean()) if history.given.any() else 1.0
        diversity = diversity._replace(gain=diversity.gain * given**TASTE.given_gain_power)
        rating_weight = given**TASTE.given_weight_power
        places = self.factors.variances if self.factors else None
        correction = Correction.solve(*self.unexplained(history, flaws), diversity, rating_weight, places)
        return Taste(self, self.topics.theta(history.topic_counts), correction, start, flaws)

    def recounted(self, history: History) -> History:
        """The history with the topic counts of these ratings alone."""
        return history._replace(topic_counts=self.topic_counts([history])[0])

    def topic_counts(self, histories: Sequence[History]) -> Floats:
        """The sums of the topic posteriors of each history's given ratings, as (histories, topics)."""
        if not histories:
            return np.zeros((0, TOPICS))
        residuals = [each.ratings - self.shared.scores(each.images, each.features) for each in histories]
        centred = np.concatenate([own - own.sum() / (len(own) + TASTE.offset_strength) for own in residuals])
        means = np.concatenate([each.features @ self.topics.weights for each in histories])
        raters = np.repeat(np.arange(len(histories)), [len(own) for own in residuals])
        given = np.concatenate([each.given for each in histories])
        return sum_by(raters[given], self.topics.infer(centred, means, raters)[given], len(histories))

    def _as_stranger(self, history: History) -> tuple[Floats, Floats]:
        """The covariance and the residuals of ratings by a user who may be like anyone, or unlike all."""
        design, residuals = self.replace(factors=None).unexplained(history._replace(topic_counts=self.topics.masses))
        return self.diversity.widened().covariance(design, ratings=0), residuals


@dataclass(frozen=True)
class Taste:
    """One user's scorer, solved from their history from row `start` on."""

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
        shared, mixed, personal = self.layers(images, features)
        return shared + mixed + personal

    def layers(self, images: Keys, features: Floats) -> tuple[Floats, Floats, Floats]:
        shared, mixed, design = self.model.layers(images, features, self.theta, self.flaws)
        return shared, mixed, design @ self.correction.mean

    def sensitivities(self, images: Keys, features: Floats, history: History) -> Floats:
        """How far each image's personal layer moves with each of the user's ratings, as (images, ratings)."""
        *_, design = self.model.layers(images, features, self.theta, self.flaws)
        *_, rated = self.model.layers(history.images, history.features, self.theta, self.flaws)
        covariances = self.correction.covariances(design, rated)
        covariances[:, : self.start] = 0
        return covariances * self.correction.rating_weight / self.correction.noise

    def known(self, images: Keys, features: Floats) -> float:
        """The share of the personal layer's prior variance on these images that the ratings have removed."""
        *_, design = self.model.layers(images, features, self.theta, self.flaws)
        before = (design**2 @ self.correction.prior).sum()
        return float(1 - self.correction.variances(design).sum() / before) if before else 0.0

    def doubts(self, images: Keys, features: Floats) -> tuple[Floats, Floats]:
        """The covariance of the personal layer among these images, and the rest of each rating's variance."""
        *_, design = self.model.layers(images, features, self.theta, self.flaws)
        return self.correction.covariances(design, design), self.model.shared.variances(images) + self.correction.noise

    def stddevs(self, images: Keys, features: Floats) -> Floats:
        """The standard deviation of the rating that the user would give to each image."""
        *_, design = self.model.layers(images, features, self.theta, self.flaws)
        variances = self.model.shared.variances(images) + self.correction.variances(design)
        return np.sqrt(variances + self.correction.noise)

    def completed(self, images: Keys, projections: Floats) -> Floats:
        """The scores, from the images' features times `direction`."""
        mean = self.correction.mean
        shared = self.model.shared
        scores = projections + shared.intercept + mean[OFFSET] + (1 + mean[GAIN]) * shared.effects_of(images)
        scores = scores + self.craft(images)
        factors = self.model.factors
        return scores + factors.effects_of(images) @ mean[PLACES] if factors else scores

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
        shared = self.model.shared
        factors = self.model.factors
        if not factors:
            return shared.favourites
        effects = self.completed(factors.rated, np.zeros(len(factors.rated)))
        return np.union1d(shared.favourites, factors.rated[np.argsort(-effects)[: TASTE.favourites]])

    @cached_property
    def direction(self) -> Floats:
        """The layers as one weight vector. A score is this times the features, but for effects and flaws."""
        mean = self.correction.mean
        topics = self.model.topics.weights * self.model.topics.worth
        leanings = mean[LEANINGS] * np.sqrt(self.theta)
        mix = self.theta * (1 - leanings.sum()) + leanings
        own = mean[WEIGHTS]
        if factors := self.model.factors:
            own = own[: PLACES.start] + factors.weights @ mean[PLACES]
        direction: Floats = (1 + mean[GAIN]) * self.model.shared.weights + topics @ mix + own
        return direction
