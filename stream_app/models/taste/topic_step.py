"""The M step for the topics: from a panel's histories to the mixture's few directions, and back to the model's."""

from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.core.privacy import STEP_PEOPLE
from stream_app.models.taste import mixture
from stream_app.models.taste.model import History, Model
from stream_app.models.taste.parameters import TASTE, TasteParameters
from stream_app.models.taste.ridge import ridge
from stream_app.models.taste.statistics import sum_by
from stream_app.models.taste.topics import TOPICS, evidence_from
from stream_app.models.taste.variances import Evidence, estimate


class Member(NamedTuple):
    """A rater of the panel. `posterior` is theirs under the last topics.

    `sums` is the Gram matrix of their whitened residuals beside their whitened features in the basis.
    """

    user: int
    images: Keys
    residuals: Floats
    sums: Floats
    posterior: Floats


def members_of(model: Model, histories: Iterable[tuple[int, History]], basis: Floats) -> list[Member]:
    """The panel, from users' keys and histories. It takes one at a time, as their features would not fit in memory."""
    members = []
    room = TASTE.panel_ratings
    for user, history in islice(histories, TASTE.panel_raters):
        residuals, design = model.unexplained(history)
        whitening = model.whitening(design)
        whitened = whitening @ np.column_stack([residuals, history.features @ basis]).astype(np.float32)
        means = model.topics.means(history.images, history.features)
        posterior = model.topics.posterior(evidence_from(means, residuals, whitening))
        members.append(Member(user, history.images, residuals, whitened.T @ whitened, posterior[model.topics.slots]))
        if (room := room - len(residuals)) <= 0:
            break
    return members


class TopicStep:
    """A mixture that is fitted to what a model's shared layer leaves of the `members`' ratings.

    `images` are the most rated, in order, with their `features`.
    """

    def __init__(self, model: Model, members: Sequence[Member], images: Keys, features: Floats) -> None:
        self._model = model
        self._members = members
        self._images = images
        self._features = features
        self._searched = model.topics.searched
        self._edition = model.topics.edition
        upper, _ = mixture.triangle(len(members[0].sums) - 1)
        grams = np.array([each.sums[1:, 1:].take(upper) for each in members])
        firsts = np.array([each.sums[0] for each in members], float)
        counts = np.array([len(each.residuals) for each in members], float)
        self._panel = mixture.Panel(grams, firsts[:, 1:], firsts[:, 0], counts, model.diversity.weights)
        self._mixture = mixture.fitted(self._panel, model.topics.slots, np.array([each.posterior for each in members]))
        self._start = model.topics.weights[:, self._mixture.slots]  # where the next regression begins

    def search(self, events: int, parameters: TasteParameters) -> None:
        """Founds, merges and retires topics, if the library has had enough `events` since the last time."""
        if events >= TASTE.search_growth * self._searched:
            before = self._mixture
            self._mixture = mixture.searched(self._panel, before, parameters.topics, parameters.founding_evidence)
            self._start = self._model.topics.weights[:, self._mixture.slots]
            self._edition = max(self._edition + 1, events)
            # New topics make people seem less noisy, and that may bring out others at the next step.
            self._searched = 0 if len(self._mixture.slots) > len(before.slots) else events

    def applied_to(self, model: Model, without: Collection[int] = ()) -> Model:
        """The model with these topics, fitted `without` some users."""
        found = self._mixture
        last = self._model.topics
        edition = max(self._edition, last.edition + (set(found.slots) != set(last.slots)))
        shares = np.bincount(found.slots, found.people / found.people.sum(), TOPICS)
        topics = model.without_topics().topics.replace(shares=shares, edition=edition, searched=self._searched)
        if topics.are_several:
            masses = found.posteriors * np.array([[each.user not in without] for each in self._members])
            # What all topics have in common is the shared layer's.
            to_slots = np.eye(TOPICS)[found.slots] - np.outer(shares[found.slots], shares > 0)
            weights, rows, effects = self._regressed(masses)
            weights, effects = ((each @ to_slots).astype(np.float32) for each in (weights, effects))
            topics = topics.replace(weights=weights, rated=self._images[rows], effects=effects)
        shared = model.shared.replace(intercept=model.shared.intercept + self._common_offset())
        return model.replace(shared=shared, topics=topics)

    def _common_offset(self) -> float:
        """What all raters' offsets have in common, and so have hidden from the shared layer."""
        counts = self._panel.counts
        precisions = 1 / (counts * self._model.diversity.offset + self._model.diversity.noise)
        totals = np.array([each.residuals.sum() for each in self._members])
        return float(precisions @ totals / (precisions @ counts + 1 / TASTE.offset_variance))

    def _regressed(self, masses: Floats) -> tuple[Floats, Keys, Floats]:
        """A regression for each topic, in which a rater counts by their entry in `masses` (raters, topics).

        Returns the weights (width, topics), the rows of the most rated images, and their effects (rows, topics).
        """
        residuals = [each.residuals for each in self._members]
        centred = np.concatenate([own - own.sum() / (len(own) + TASTE.offset_strength) for own in residuals])
        rated = np.concatenate([each.images for each in self._members])
        rows = np.searchsorted(self._images, rated).clip(max=len(self._images) - 1)
        by_rating = masses.repeat(self._panel.counts.astype(int), axis=0) * (self._images[rows] == rated)[:, None]
        counts, sums = (sum_by(rows, each, len(self._images)) for each in (by_rating, by_rating * centred[:, None]))

        weight, effect, noise = self._variances(counts, sums)
        kept = 1 / (counts * effect + noise)
        used = counts.any(1)
        features = self._features if used.all() else self._features[used]
        weights = ridge(
            features, (kept * counts)[used], (kept * sums)[used], 1 / weight, self._start, TASTE.rough_tolerance
        )
        self._start = weights
        # The effects of an image that few have rated would betray them.
        common = np.flatnonzero(counts.sum(1).round() >= STEP_PEOPLE)
        common = np.sort(common[np.argsort(-counts[common].sum(1), kind="stable")[: TASTE.topic_images]])
        effects = effect * kept[common] * (sums[common] - counts[common] * (self._features[common] @ weights))
        return weights, common, effects

    def _variances(self, counts: Floats, sums: Floats) -> Floats:
        """The variances of a topic's weight, of its effect on an image, and of a rating, from some of the images."""
        evidence = []
        for own_counts, own_sums in zip(counts.T, sums.T, strict=True):
            rows = np.argsort(-own_counts, kind="stable")[: TASTE.topic_variance_images // counts.shape[1]]
            rows = rows[own_counts[rows] >= 0.5]
            features = self._features[rows]
            kernels = np.stack([features @ features.T, np.eye(len(rows)), np.diag(1 / own_counts[rows])])
            evidence += [Evidence(kernels, own_sums[rows] / own_counts[rows])] if len(rows) else []
        noise = self._model.diversity.noise + self._model.diversity.weights
        prior = np.array([self._mixture.variances.mean(), TASTE.topic_effect_variance, noise])
        strength = np.array([1, 1, 1 + counts.sum()])  # The noise is known from the ratings themselves.
        return estimate(evidence, start=prior, prior=prior, strength=strength, steps=TASTE.topic_variance_steps)


def basis_of(features: Floats, counts: Floats) -> Floats:
    """The directions in which rated images differ most, in that order, as (width, directions)."""
    random = np.random.default_rng(0)
    drawn = features[random.choice(len(features), TASTE.basis_images, p=counts / counts.sum())]
    directions = random.standard_normal((features.shape[1], min(features.shape[1], TASTE.topic_directions)), np.float32)
    for _ in range(TASTE.basis_steps):  # subspace iteration
        directions = np.linalg.qr(drawn.T @ (drawn @ directions)).Q
    projected = drawn @ directions
    basis: Floats = directions @ np.linalg.eigh(projected.T @ projected).eigenvectors[:, ::-1]
    return basis
