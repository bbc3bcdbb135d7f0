"""Layer 3: a Bayesian linear correction from one user's own ratings.

The columns of a design are a constant, the shared score, each topic's departure from the user's mix, and
the features. Their coefficients are the user's offset, gain, leanings and own weights.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from stream_app.core.arrays import Floats
from stream_app.models.taste.statistics import TOPICS
from stream_app.models.taste.variances import Evidence, estimate

OFFSET, GAIN, LEANINGS, WEIGHTS = COLUMNS = (
    slice(0, 1),
    slice(1, 2),
    slice(2, 2 + TOPICS),
    slice(2 + TOPICS, None),
)
RECENT = 200
WHOLLY = 1.0  # the variance of the leanings of a user who may belong to any one topic
OFFSET_PRIOR = 3  # a quick estimate of an offset counts this many ratings of zero

# How many observations the population's variances are worth when one user's are estimated.
_POPULATION = np.array([4, 4, 4, 4, 10])


class Diversity(NamedTuple):
    """How much users differ in each block of coefficients, then the noise of one rating. All variances."""

    offset: float = 0.2
    gain: float = 0.1
    leanings: float = 0.2
    weights: float = 0.3
    noise: float = 0.5

    def widened(self) -> "Diversity":
        """For a user whose taste has changed, and may now be the reverse of everyone's."""
        return self._replace(gain=self.gain + 1)

    def prior(self, columns: int, ratings: int) -> Floats:
        """The variance of each coefficient."""
        prior = np.empty(columns)
        for block, variance in zip(COLUMNS, self, strict=False):
            prior[block] = variance
        # Until some ratings have placed the user among the topics, they may belong wholly to any one.
        prior[LEANINGS] = min(self.leanings, WHOLLY) + WHOLLY / (1 + ratings)
        return prior

    def covariance(self, design: Floats, ratings: int) -> Floats:
        """That of ratings with this design, before any is seen."""
        scaled = design * np.sqrt(self.prior(design.shape[1], ratings), dtype=np.float32)
        return scaled @ scaled.T + self.noise * np.eye(len(design))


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
    trust: float

    @classmethod
    def solve(cls, design: Floats, residuals: Floats, population: Diversity, trust: float = 1.0) -> Self:
        """`design` is (ratings, columns), oldest first; `residuals` is what layers 1 and 2 leave.

        Each row counts as `trust` ratings.
        """
        usual, recent = np.array(population), evidence(design[-RECENT:], residuals[-RECENT:])
        own = Diversity(*estimate([recent], start=usual, prior=usual, strength=_POPULATION, steps=3).tolist())
        prior, noise = own.prior(design.shape[1], len(design)), own.noise

        if len(design) > design.shape[1]:
            design, residuals = _summary(design, residuals)
        root = cholesky((design * prior) @ design.T + noise / trust * np.eye(len(design)), lower=True)
        learned = solve_triangular(root, design * prior, lower=True)
        mean = solve_triangular(root, residuals, lower=True) @ learned
        return cls(mean.astype(np.float32), prior.astype(np.float32), learned.astype(np.float32), noise, trust)

    def covariances(self, left: Floats, right: Floats) -> Floats:
        """Between the rows of two designs."""
        return (left * self.prior - (left @ self.learned.T) @ self.learned) @ right.T

    def variances(self, design: Floats) -> Floats:
        """How unsure the correction is of each row, before the noise of a rating."""
        unsure: Floats = design**2 @ self.prior - ((design @ self.learned.T) ** 2).sum(1)
        return unsure.clip(min=0)


def _summary(design: Floats, residuals: Floats) -> tuple[Floats, Floats]:
    """As many made-up ratings as there are columns, which give the same posterior as all the real ones."""
    gram = (design.T @ design).astype(float)
    root = cholesky(gram + 1e-5 * np.diag(gram.diagonal() + 1))  # Float32 sums are exact only so far.
    return root, solve_triangular(root, residuals.astype(design.dtype) @ design, trans="T")
