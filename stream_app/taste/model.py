"""The three layers together."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from stream_app.arrays import Floats, Keys
from stream_app.records import Record
from stream_app.taste.personal import GAIN, LEANINGS, WEIGHTS, Correction, Diversity
from stream_app.taste.shared import Shared
from stream_app.taste.topics import Topics


class History(NamedTuple):
    """One user's ratings on the standard scale, oldest first, and the sums of their topic posteriors."""

    images: Keys
    features: Floats
    ratings: Floats
    topic_counts: Floats


class Model(Record, frozen=True, kw_only=True):
    """What all users share. Its weights apply to features taken about `centre`."""

    centre: Floats
    shared: Shared
    topics: Topics
    diversity: Diversity = Diversity()

    @classmethod
    def blank(cls, centre: Floats) -> Self:
        return cls(centre=centre, shared=Shared.blank(len(centre)), topics=Topics.blank(len(centre)))

    def layers(self, images: Keys, features: Floats, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """For a user with this theta: the shared scores, the topics' scores, and the design of layer 3."""
        shared = self.shared.scores(images, features)
        by_topic = features @ self.topics.weights
        mixed = by_topic @ theta
        departures = (by_topic - mixed[:, None]) * np.sqrt(theta)
        columns = [np.ones((len(images), 1)), shared[:, None] - self.shared.intercept, departures, features]
        return shared, mixed, np.concatenate(columns, axis=1, dtype=np.float32)

    def unexplained(self, history: History) -> tuple[Floats, Floats]:
        """The design and the residuals that a user's personal correction is solved from."""
        theta = self.topics.theta(history.topic_counts)
        shared, mixed, design = self.layers(history.images, history.features, theta)
        return design, history.ratings - shared - mixed

    def personalised(self, history: History) -> "Taste":
        correction = Correction.solve(*self.unexplained(history), self.diversity)
        return Taste(self, self.topics.theta(history.topic_counts), correction)


@dataclass(frozen=True)
class Taste:
    """One user's scorer."""

    model: Model
    theta: Floats
    correction: Correction

    def scores(self, images: Keys, features: Floats) -> Floats:
        shared, mixed, design = self.model.layers(images, features, self.theta)
        return shared + mixed + design @ self.correction.mean

    def stddevs(self, images: Keys, features: Floats) -> Floats:
        """The standard deviation of the rating that the user would give to each image."""
        *_, design = self.model.layers(images, features, self.theta)
        unsure = self.model.shared.variances(images) + self.correction.variances(design)
        return np.sqrt(unsure + self.correction.noise)

    def direction(self) -> Floats:
        """The layers as one weight vector. A score is this times the features, but for the image's effect."""
        mean, topics = self.correction.mean, self.model.topics.weights
        leanings = mean[LEANINGS] * np.sqrt(self.theta)
        mix = self.theta * (1 - leanings.sum()) + leanings
        direction: Floats = (1 + mean[GAIN]) * self.model.shared.weights + topics @ mix + mean[WEIGHTS]
        return direction
