"""Layer 3: a Bayesian linear correction from one user's own ratings.

The columns of a design are a constant, the shared score, each topic's departure from the user's mix, the flaws, and
the features. Their coefficients are the user's offset, gain, leanings, care and own weights. The images' loadings come
last, if the model has factors, and their coefficients are the user's places on those.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import LinAlgError, cholesky, solve_triangular

from stream_app.core.arrays import Floats, Keys
from stream_app.models.taste.parameters import TASTE
from stream_app.models.taste.statistics import TOPICS
from stream_app.models.taste.variances import Evidence, estimate, whitening

FLAW_COLUMNS = 7
OFFSET = slice(0, 1)
GAIN = slice(1, 2)
LEANINGS = slice(2, 2 + TOPICS)
CARE = slice(LEANINGS.stop, LEANINGS.stop + FLAW_COLUMNS)
WEIGHTS = slice(CARE.stop, None)
COLUMNS = OFFSET, GAIN, LEANINGS, WEIGHTS
PLACES = slice(-TASTE.factors, None)


class Flaws:
    """Extra columns of the design, for what lowers an image's score whatever it shows. By default no image has any.

    `costs` is what each takes off a score before anyone has rated, in steps of a five-star scale.
    """

    names: tuple[str, ...] = ()

    @property
    def costs(self) -> Floats:
        return np.zeros(FLAW_COLUMNS)

    def levels(self, images: Keys) -> Floats:
        """How much of each flaw the images have, from 0 to 1, as (images, flaws)."""
        return np.zeros((len(images), FLAW_COLUMNS), np.float32)


FLAWLESS = Flaws()


class Diversity(NamedTuple):
    """The variances between users of each block of coefficients, then the noise variance of one rating."""

    offset: float = TASTE.offset_variance
    gain: float = TASTE.gain_variance
    leanings: float = TASTE.leanings_variance
    weights: float = TASTE.weights_variance
    noise: float = TASTE.noise_variance

    def widened(self) -> "Diversity":
        """The variances for a user whose taste has changed, and may now be the reverse of everyone's."""
        return self._replace(gain=self.gain + TASTE.change_gain_variance)

    def prior(self, columns: int, ratings: int) -> Floats:
        """The variance of each coefficient."""
        prior = np.empty(columns)
        for block, variance in zip(COLUMNS, self, strict=False):
            prior[block] = variance
        prior[CARE] = TASTE.care_variance
        # Until some ratings have placed the user among the topics, they may belong wholly to any one.
        prior[LEANINGS] = min(self.leanings, TASTE.widest_leanings) + TASTE.widest_leanings / (1 + ratings)
        return prior

    def covariance(self, design: Floats, ratings: int) -> Floats:
        """The prior covariance of ratings with this design."""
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
    rating_weight: float

    @classmethod
    def solve(
        cls,
        design: Floats,
        residuals: Floats,
        population: Diversity,
        rating_weight: float = 1.0,
        places: Floats | None = None,
    ) -> Self:
        """The posterior from one user's ratings, each of which counts as `rating_weight` observations.

        `design` is (ratings, columns), oldest first; `residuals` is what layers 1 and 2 leave. `places` has
        the variance of the raters' places on each factor, if the design has loadings.
        """
        # The factors may have been fitted to these very ratings, which would then seem less noisy than they are.
        own = _own_diversity(design if places is None else design[:, : PLACES.start], residuals, population)
        prior = own.prior(design.shape[1], len(design))
        if places is not None:
            prior[PLACES] = TASTE.place_variance_share * places
        noise = own.noise

        if len(design) > design.shape[1]:
            design, residuals = _summary(design, residuals)
        spread = np.sqrt(prior, dtype=np.float32)
        scaled = np.multiply(design, spread, dtype=np.float32)
        factor = whitening(scaled @ scaled.T + noise / rating_weight * np.eye(len(design)))
        learned = factor.astype(np.float32) @ scaled
        learned *= spread
        mean = (factor @ residuals).astype(np.float32) @ learned
        return cls(mean, prior.astype(np.float32), learned, noise, rating_weight)

    def covariances(self, left: Floats, right: Floats) -> Floats:
        """The posterior covariances between the rows of two designs."""
        return (left * self.prior - (left @ self.learned.T) @ self.learned) @ right.T

    def variances(self, design: Floats) -> Floats:
        """The posterior variance of each row, without the noise of a rating."""
        variances: Floats = design**2 @ self.prior - ((design @ self.learned.T) ** 2).sum(1)
        return variances.clip(min=0)


def _own_diversity(design: Floats, residuals: Floats, population: Diversity) -> Diversity:
    """One user's variances, estimated from their newest ratings with the population's as the prior."""
    newest = slice(-TASTE.personal_variance_ratings, None)
    recent = evidence(design[newest], residuals[newest])
    usual = np.array(population)
    strength = np.array(TASTE.population_strength)
    variances = estimate([recent], start=usual, prior=usual, strength=strength, steps=TASTE.personal_variance_steps)
    return Diversity(*variances.tolist())


def _summary(design: Floats, residuals: Floats) -> tuple[Floats, Floats]:
    """Pseudo-ratings, as many as there are columns, which give the same posterior as all the real ones."""
    try:
        root = _root_of_gram(design)
    except LinAlgError:  # The rounding errors of thousands of copies of an image add up, where others cancel.
        design = design.astype(float)
        root = _root_of_gram(design)
    return root, solve_triangular(root, residuals.astype(design.dtype) @ design, trans="T")


def _root_of_gram(design: Floats) -> Floats:
    gram = (design.T @ design).astype(float)
    root: Floats = cholesky(gram + 1e-5 * np.diag(gram.diagonal() + 1))  # Float32 sums are exact only so far.
    return root
