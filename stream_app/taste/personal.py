"""Layer 3: a Bayesian linear correction from one user's own ratings.

The columns of a design are a constant, the shared score, each topic's departure from the user's mix, and
the features. Their coefficients are the user's offset, gain, leanings and own weights.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from stream_app.arrays import Floats
from stream_app.taste.statistics import TOPICS
from stream_app.taste.variances import Evidence, estimate

OFFSET, GAIN, LEANINGS, WEIGHTS = COLUMNS = (
    slice(0, 1),
    slice(1, 2),
    slice(2, 2 + TOPICS),
    slice(2 + TOPICS, None),
)
RECENT = 200

# How many observations the population's variances are worth when one user's are estimated.
_POPULATION = np.array([4, 4, 4, 4, 10])


class Diversity(NamedTuple):
    """How much users differ in each block of coefficients, then the noise of one rating. All variances."""

    offset: float = 0.2
    gain: float = 0.1
    leanings: float = 0.2
    weights: float = 0.3
    noise: float = 0.5


def evidence(design: Floats, residuals: Floats) -> Evidence:
    kernels = [design[:, block] @ design[:, block].T for block in COLUMNS]
    return Evidence(np.stack([*kernels, np.eye(len(design))]), residuals)


@dataclass(frozen=True)
class Correction:
    """A Gaussian over the coefficients, with covariance `diag(prior) - learned.T @ learned`."""

    mean: Floats
    prior: Floats
    learned: Floats
    noise: float

    @classmethod
    def solve(cls, design: Floats, residuals: Floats, population: Diversity) -> Self:
        """`design` is (ratings, columns), oldest first; `residuals` is what layers 1 and 2 leave."""
        usual, recent = np.array(population), evidence(design[-RECENT:], residuals[-RECENT:])
        *variances, noise = estimate([recent], start=usual, prior=usual, strength=_POPULATION, steps=3)
        prior = np.empty(design.shape[1])
        for block, variance in zip(COLUMNS, variances, strict=True):
            prior[block] = variance
        # Until some ratings have placed the user among the topics, they may belong wholly to any one.
        prior[LEANINGS] += 1 / (1 + len(design))

        if len(design) > design.shape[1]:
            design, residuals = _summary(design, residuals)
        root = cholesky((design * prior) @ design.T + noise * np.eye(len(design)), lower=True)
        learned = solve_triangular(root, design * prior, lower=True)
        mean = solve_triangular(root, residuals, lower=True) @ learned
        return cls(mean.astype(np.float32), prior.astype(np.float32), learned.astype(np.float32), noise)

    def variances(self, design: Floats) -> Floats:
        """How unsure the correction is of each row, before the noise of a rating."""
        unsure: Floats = design**2 @ self.prior - ((design @ self.learned.T) ** 2).sum(1)
        return unsure.clip(min=0)


def _summary(design: Floats, residuals: Floats) -> tuple[Floats, Floats]:
    """As many made-up ratings as there are columns, which give the same posterior as all the real ones."""
    design = design.astype(float)
    root = cholesky(design.T @ design + 1e-6 * np.eye(design.shape[1]))
    return root, solve_triangular(root, residuals @ design, trans="T")
