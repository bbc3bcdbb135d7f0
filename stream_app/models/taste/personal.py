"""Layer 3: a Bayesian linear correction from one user's own ratings.

The columns of a design are a constant, the shared score, the flaws and the features. Their coefficients are the user's
offset, gain, care and own weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import LinAlgError, cholesky, solve_triangular

from stream_app.core.arrays import Floats, Keys, squared_lengths
from stream_app.models.taste.parameters import TASTE
from stream_app.models.taste.variances import Evidence, estimate, whitening

FLAW_COLUMNS = 7
OFFSET = slice(0, 1)
GAIN = slice(1, 2)
CARE = slice(GAIN.stop, GAIN.stop + FLAW_COLUMNS)
WEIGHTS = slice(CARE.stop, None)
COLUMNS = OFFSET, GAIN, WEIGHTS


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
    weights: float = TASTE.weights_variance
    noise: float = TASTE.noise_variance

    def widened(self) -> "Diversity":
        """The variances for a user whose taste has changed, and may now be the reverse of everyone's."""
        return self._replace(gain=self.gain + TASTE.change_gain_variance)

    def prior(self, columns: int) -> Floats:
        """The variance of each coefficient."""
        prior = np.empty(columns)
        for block, variance in zip(COLUMNS, self, strict=False):
            prior[block] = variance
        prior[CARE] = TASTE.care_variance
        return prior

    def covariance(self, design: Floats, gram: Floats | None = None) -> Floats:
        """The prior covariance of ratings with this design. A `gram_of` it, or of more ratings, spares that work."""
        count = len(design)
        gram = gram_of(design) if gram is None or len(gram) < count else gram[len(gram) - count :, len(gram) - count :]
        others = design[:, : WEIGHTS.start]
        covariance: Floats = (others * self.prior(WEIGHTS.start)) @ others.T + self.weights * gram
        covariance.flat[:: count + 1] += self.noise
        return covariance


def gram_of(design: Floats) -> Floats:
    """The products of the rated images' features with each other."""
    return design[:, WEIGHTS] @ design[:, WEIGHTS].T


def population(users: Sequence[tuple[Floats, Floats]], before: Diversity) -> Diversity:
    """The population's variances, from some users' residuals and designs.

    Each M step has other users, so a change from the estimate `before` that chance could explain is halved.
    """
    prior = np.array(Diversity())
    start = np.array(before)
    strength = np.full(len(prior), TASTE.diversity_strength)
    observed = [_evidence(design, residuals, gram_of(design)) for residuals, design in users]
    variances = estimate(observed, start=start, prior=prior, strength=strength, steps=TASTE.diversity_steps)
    change = np.log(variances / start)
    damping = np.clip(change / 2, -TASTE.chance_change, TASTE.chance_change)
    return Diversity(*(variances / np.exp(damping)).tolist())


def _evidence(design: Floats, residuals: Floats, gram: Floats) -> Evidence:
    kernels = [design[:, block] * design[:, block].T for block in (OFFSET, GAIN)]
    return Evidence(np.array([*kernels, gram, np.eye(len(design))]), residuals)


@dataclass(frozen=True)
class Correction:
    """A Gaussian over the coefficients, with covariance `diag(prior) - L.T @ L` for `L = factor @ design * prior`."""

    mean: Floats
    prior: Floats
    factor: Floats
    design: Floats
    noise: float
    rating_weight: float

    @classmethod
    def solve(
        cls,
        residuals: Floats,
        design: Floats,
        population: Diversity,
        rating_weight: float = 1.0,
        gram: Floats | None = None,
    ) -> Self:
        """The posterior from one user's ratings, each of which counts as `rating_weight` observations.

        `residuals` is what layers 1 and 2 leave, and `design` is (ratings, columns), oldest first. `gram` is
        its `newest_gram`, if that is at hand.
        """
        gram = newest_gram(design) if gram is None else gram
        own = _own_diversity(design, residuals, population, gram)
        prior = own.prior(design.shape[1]).astype(np.float32)
        noise = own.noise

        if len(design) > design.shape[1]:
            design, residuals = _summary(design, residuals)
            gram = None
        factor = whitening(own._replace(noise=noise / rating_weight).covariance(design, gram))
        design = design.astype(np.float32, copy=False)
        mean = (factor @ residuals @ factor).astype(np.float32) @ design * prior
        return cls(mean, prior, factor.astype(np.float32), design, noise, rating_weight)

    def covariances(self, left: Floats, right: Floats) -> Floats:
        """The posterior covariances between the rows of two designs."""
        return (left - self._learned(left * self.prior) @ self.factor @ self.design) * self.prior @ right.T

    def remains_of(self, shifts: Floats) -> Floats:
        """How far the posterior mean would move with these `shifts` (width, n) of the weights' prior mean."""
        shifts = np.concatenate([np.zeros((WEIGHTS.start, shifts.shape[1]), shifts.dtype), shifts])
        return shifts - (self._learned(shifts.T) @ self.factor @ self.design * self.prior).T

    def variances(self, design: Floats) -> Floats:
        """The posterior variance of each row, without the noise of a rating."""
        scaled = design * self.prior
        variances: Floats = np.vecdot(scaled, design) - squared_lengths(self._learned(scaled))
        return np.maximum(variances, 0)

    def _learned(self, scaled: Floats) -> Floats:
        return scaled @ self.design.T @ self.factor.T


def newest_gram(design: Floats) -> Floats:
    """The `gram_of` the ratings from which a user's own variances are estimated."""
    return gram_of(design[-TASTE.personal_variance_ratings :])


def _own_diversity(design: Floats, residuals: Floats, population: Diversity, gram: Floats) -> Diversity:
    """One user's variances, estimated from their newest ratings with the population's as the prior."""
    newest = slice(-TASTE.personal_variance_ratings, None)
    recent = _evidence(design[newest], residuals[newest], gram)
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
