"""Layer 1: what everyone agrees on. A ridge regression, plus a shrunken effect for each rated image."""

from typing import NamedTuple, Self

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.core.records import Record
from stream_app.models.taste.parameters import TASTE
from stream_app.models.taste.ridge import ridge
from stream_app.models.taste.variances import Evidence, estimate


class Spread(NamedTuple):
    """The variances of a weight, of an image's effect, and of one rating about its image's mean."""

    weight: float = TASTE.shared_weight_variance
    effect: float = TASTE.shared_effect_variance
    noise: float = TASTE.shared_noise_variance


class Shared(Record, frozen=True, kw_only=True):
    """The parameters of layer 1.

    `rated` holds image keys in order, and `effects` and `counts` have an entry for each.

    `novelty` is the variance of the score of an image that nobody has rated. `favourites` are the images with the
    largest effects.

    `prior` is the prior mean of the weights, if the encoder gives one. The ratings bear out `trust` times as much.
    """

    weights: Floats
    intercept: float = 0.0
    spread: Spread = Spread()
    novelty: float = Spread().weight + Spread().effect
    rated: Keys
    effects: Floats
    counts: Floats
    favourites: Keys
    prior: Floats | None = None
    trust: float = 1.0

    @classmethod
    def blank(cls, width: int, prior: Floats | None = None) -> Self:
        weights = np.zeros(width, np.float32) if prior is None else prior
        no_values = np.zeros(0, np.float32)
        no_keys = np.zeros(0, np.int64)
        return cls(weights=weights, prior=prior, rated=no_keys, effects=no_values, counts=no_values, favourites=no_keys)

    def with_prior(self, prior: Floats | None) -> "Shared":
        """The layer with this prior, if it was fitted without one. No score changes until it is fitted again."""
        return self if prior is None or self.prior is not None else self.replace(prior=prior, trust=0.0)

    def expected(self, features: Floats) -> Floats:
        """The scores that these images had before anyone rated."""
        return np.zeros(len(features)) if self.prior is None else features @ self.prior

    def scores(self, images: Keys, features: Floats) -> Floats:
        return self.intercept + features @ self.weights + self.effects_of(images)

    def effects_of(self, images: Keys) -> Floats:
        return of_images(self.rated, self.effects, images)

    def variances(self, images: Keys) -> Floats:
        return 1 / (1 / self.novelty + of_images(self.rated, self.counts, images) / self.spread.noise)

    def with_spread(self, features: Floats, moments: Floats) -> "Shared":
        """The layer with its variances estimated from each image's count, sum and sum of squares, (images, 3)."""
        counts, sums, squares = moments.T
        within = (squares - sums**2 / counts).sum()
        repeats = (counts - 1).clip(min=0).sum()
        prior = np.array(Spread())
        strength = np.array(
            [TASTE.shared_prior_strength, TASTE.shared_prior_strength, TASTE.shared_noise_strength + repeats]
        )
        prior[-1] = (TASTE.shared_noise_strength * prior[-1] + within) / strength[-1]

        some = slice(None, None, 1 + len(counts) // (TASTE.shared_variance_images + 1))
        features = features[some]
        counts = counts[some]
        means = sums[some] / counts - self.trust * self.expected(features)
        kernels = np.stack([features @ features.T, np.eye(len(means)), np.diag(1 / counts)])
        evidence = Evidence(kernels, means - _intercept(means, counts, self.spread))
        variances = estimate(
            [evidence], start=np.array(self.spread), prior=prior, strength=strength, steps=TASTE.shared_variance_steps
        )
        spread = Spread(*variances.tolist())

        left_out = 1 / np.linalg.inv(evidence.covariance(variances)).diagonal() - spread.noise / counts
        return self.replace(spread=spread, novelty=max(float(left_out.mean()), spread.effect))

    def with_weights(self, features: Floats, moments: Floats, tolerance: float = TASTE.ridge_tolerance) -> "Shared":
        """The layer with its weights fitted again.

        An image's mean rating counts by its precision, which the image's own effect limits.
        """
        counts, sums, _ = moments.T
        means = sums / np.maximum(counts, 1e-9)
        intercept = _intercept(means, counts, self.spread)
        precisions = _precisions(counts, self.spread)
        expected = self.expected(features)
        totals = precisions * (means - intercept - expected)

        def fitted(design: Floats, start: Floats) -> Floats:
            penalty = 1 / self.spread.weight
            return ridge(design, precisions[:, None], totals[:, None], penalty, start[:, None], tolerance)[:, 0]

        if self.prior is None:
            return self.replace(weights=fitted(features, self.weights), intercept=intercept)
        # The gain on the prior is one more weight, whose column is scaled so that it can share the others' penalty.
        scale = (TASTE.appeal_gain_variance / self.spread.weight) ** 0.5
        start = np.append(self.weights - self.trust * self.prior, [(self.trust - 1) / scale])
        found = fitted(np.column_stack([features, scale * expected]), start)
        trust = 1 + scale * float(found[-1])
        return self.replace(weights=found[:-1] + trust * self.prior, trust=trust, intercept=intercept)

    def with_effects(self, images: Keys, projections: Floats, moments: Floats) -> "Shared":
        """The layer with its effects fitted again. `projections` is the images' features times the weights."""
        counts, sums, _ = moments.T
        unexplained = sums - counts * (self.intercept + projections)
        effects = unexplained / (counts + self.spread.noise / self.spread.effect)
        return self._with_rated(images, effects.astype(np.float32), counts.astype(np.float32))

    def with_effects_of(self, images: Keys) -> "Shared":
        """The layer with the effects of these images alone."""
        kept = np.isin(self.rated, images)
        return self._with_rated(self.rated[kept], self.effects[kept], self.counts[kept])

    def _with_rated(self, rated: Keys, effects: Floats, counts: Floats) -> "Shared":
        favourites = rated
        if len(rated) > TASTE.favourites:
            favourites = rated[np.argpartition(effects, -TASTE.favourites)[-TASTE.favourites :]]
        return self.replace(rated=rated, effects=effects, counts=counts, favourites=favourites)


def of_images(rated: Keys, values: Floats, images: Keys) -> Floats:
    """The images' rows of `values`, which has one for each of those `rated`, in order. Any other image gets zeros."""
    if not len(rated):
        return np.zeros((len(images), *values.shape[1:]), values.dtype)
    rows = rated.searchsorted(images)
    found = values.take(rows, axis=0, mode="clip")
    found[rated.take(rows, mode="clip") != images] = 0
    return found


def _precisions(counts: Floats, spread: Spread) -> Floats:
    return counts / (counts * spread.effect + spread.noise)


def _intercept(means: Floats, counts: Floats, spread: Spread) -> float:
    precisions = _precisions(counts, spread)
    return float(precisions @ means / (precisions.sum() + 1))
