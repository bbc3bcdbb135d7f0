"""Variance components: the size of each source of variation, estimated by marginal likelihood."""

from collections.abc import Sequence
from typing import NamedTuple

from scipy.linalg import LinAlgError
from scipy.linalg.lapack import dpotrf, dtrtri

from stream_app.core.arrays import Floats


class Evidence(NamedTuple):
    """Observations (n,) whose covariance is a weighted sum of `kernels` (sources, n, n)."""

    kernels: Floats
    observed: Floats

    def covariance(self, variances: Floats) -> Floats:
        return (variances @ self.flat()).reshape(self.kernels.shape[1:])

    def flat(self) -> Floats:
        return self.kernels.reshape(len(self.kernels), -1)


def estimate(evidence: Sequence[Evidence], *, start: Floats, prior: Floats, strength: Floats, steps: int) -> Floats:
    """The weight of each kernel, by MacKay's fixed point: squared size over degrees of freedom used.

    `prior` counts as much as `strength` observations of each source. All three are (sources,).
    """
    variances = start
    for _ in range(steps):
        size = strength * prior
        freedom = strength
        for each in evidence:
            precision = _inverse(each.covariance(variances))
            pull = precision @ each.observed
            size = size + variances**2 * (each.kernels @ pull @ pull)
            freedom = freedom + variances * (each.flat() @ precision.ravel())
        variances = size / freedom
    return variances


def whitening(covariance: Floats) -> Floats:
    """The inverse of a covariance's lower Cholesky factor.

    >>> import numpy as np
    >>> whitening(np.diag([4.0, 16.0])).diagonal().tolist()
    [0.5, 0.25]
    """
    if not len(covariance):
        return covariance
    root, failure = dpotrf(covariance.T, lower=True)  # SciPy's own checks take longer than this does on one user.
    if failure:
        raise LinAlgError("a covariance is not positive definite")
    inverse: Floats = dtrtri(root, lower=True, overwrite_c=True)[0]
    return inverse


def _inverse(covariance: Floats) -> Floats:
    """It takes a third of the time of a general inverse."""
    factor = whitening(covariance)
    return factor.T @ factor
