"""Factors: the ways in which raters depart from an image's mean together, by probabilistic matrix factorisation.

An image's loading on a factor is built as its shared score is: a regression on its features, plus a shrunken effect.
So an image that nobody has rated has loadings too. Layer 3 takes them as further features.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from stream_app.core.arrays import Floats, Keys
from stream_app.core.records import Record
from stream_app.models.taste.parameters import TASTE
from stream_app.models.taste.ridge import ridge


class Panel(NamedTuple):
    """A sample of raters' ratings, each less its rater's offset. `raters` numbers them from 0."""

    raters: Keys
    images: Keys
    targets: Floats

    def of_common_images(self, live: Keys) -> "Panel":
        """The ratings of the most rated `live` images. The loadings of one that few have rated would betray them."""
        counts = np.bincount(self.images, minlength=live.max(initial=0) + 1)
        common = live[counts[live] >= TASTE.fewest_raters]
        common = common[np.argsort(-counts[common], kind="stable")[: TASTE.factored_images]]
        kept = np.isin(self.images, common)
        return Panel(self.raters[kept], self.images[kept], self.targets[kept])


class Factors(Record, frozen=True, kw_only=True):
    """The images' loadings, and the `variances` of the raters' places on each factor.

    `weights` is (width, factors). `rated` holds image keys in order, and `effects` is (rated, factors).
    """

    weights: Floats
    rated: Keys
    effects: Floats
    variances: Floats

    @classmethod
    def fitted(cls, before: Self | None, panel: Panel, images: Keys, features: Floats, shared: Floats) -> Self:
        """The factors after EM on the panel, from where they were `before`.

        `images` are the panel's, in order, with their `features` and `shared` scores.
        """
        cells = panel.raters, np.searchsorted(images, panel.images)
        residuals = csr_array((panel.targets - shared[cells[1]], cells))
        given = csr_array((np.ones(len(panel.targets)), cells))
        # Layer 3 has an offset and a gain already, so no factor is spent on them.
        offset = np.full(len(images), TASTE.offset_variance**0.5)
        gain = (shared - shared.mean()) * TASTE.gain_variance**0.5
        design = np.column_stack([_start(before, images, features), offset, gain])
        weights = before.weights.copy() if before else np.zeros((features.shape[1], TASTE.factors), np.float32)

        for _ in range(TASTE.factor_rounds if before else TASTE.first_factor_rounds):
            squares, products = _expected(design, given, residuals)
            for factor in range(TASTE.factors):
                design[:, factor] = 0
                masses = squares[:, factor, factor]
                totals = products[:, factor] - np.vecdot(squares[:, factor], design)
                weights[:, factor], design[:, factor] = _regressed(features, masses, totals, weights[:, factor])

        effects = design[:, : TASTE.factors] - features @ weights
        variances = squares.sum(0).diagonal()[: TASTE.factors] * TASTE.noise_variance / len(panel.targets)
        return cls(weights=weights, rated=images, effects=effects.astype(np.float32), variances=variances)

    def loadings(self, images: Keys, features: Floats) -> Floats:
        return features @ self.weights + self.effects_of(images)

    def effects_of(self, images: Keys) -> Floats:
        rows = np.searchsorted(self.rated, images).clip(max=len(self.rated) - 1)
        return np.where((self.rated[rows] == images)[:, None], self.effects[rows], 0)


def _start(before: Factors | None, images: Keys, features: Floats) -> Floats:
    """The loadings that EM starts from. A factor that has shrunk to nothing would stay there, so it starts afresh."""
    weights = np.random.default_rng(0).standard_normal((features.shape[1], TASTE.factors), np.float32)
    fresh: Floats = features @ weights * TASTE.factor_weight_variance**0.5
    if before is None:
        return fresh
    loadings = before.loadings(images, features)
    return np.where(loadings.std(0) < TASTE.unused_factor_spread, fresh, loadings)


def _expected(design: Floats, given: Any, residuals: Any) -> tuple[Floats, Floats]:
    """The E step: each image's sums over its raters, of their places squared and of their places times the residual.

    `design` is (images, columns), and the sparse `given` and `residuals` are (raters, images). The answers are
    (images, columns, columns) and (images, columns), in units of a rating's variance.
    """
    columns = design.shape[1]
    noise = TASTE.noise_variance
    grams = (given @ _outer(design)).reshape(-1, columns, columns)
    covariances = np.linalg.inv(grams / noise + np.eye(columns))
    places = np.vecdot(covariances, (residuals @ design)[:, None]) / noise
    squares = given.T @ (_outer(places) + covariances.reshape(len(places), -1))
    return squares.reshape(-1, columns, columns) / noise, residuals.T @ places / noise


def _regressed(features: Floats, masses: Floats, totals: Floats, start: Floats) -> tuple[Floats, Floats]:
    """The M step for one factor: its weights, and the images' loadings with their effects."""
    kept = 1 / (1 + masses * TASTE.factor_effect_variance)
    penalty = 1 / TASTE.factor_weight_variance
    weights = ridge(features, (kept * masses)[:, None], (kept * totals)[:, None], penalty, start[:, None])[:, 0]
    return weights, kept * (features @ weights + TASTE.factor_effect_variance * totals)


def _outer(rows: Floats) -> Floats:
    """Each row's outer product with itself, flattened."""
    return (rows[:, :, None] * rows[:, None, :]).reshape(len(rows), -1)
