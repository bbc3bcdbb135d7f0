"""Variance components: the size of each source of variation, estimated by marginal likelihood."""

from collections.abc import Sequence
from typing import NamedTuple

from scipy.linalg import LinAlgError
from scipy.linalg.lapack import dpotrf, dtrtri

from stream_app.core.arrays import Floats

CONVERGED = 0.05  # The steps end once no variance changes by this share.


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
        before, variances = variances, size / freedom
        if (abs(variances - before) < CONVERGED * before).all():
            break
    return variances


def whitening(covariance: Floats) -> Floats:
    """The inverse of a covariance's lower Cholesky factor.

    >>> import numpy as np
    >>> whitening(np.diag([4.0, 16.0])).diagonal().tolist()
    [0.5, 0.25]
    """
    root = root_of(covariance)
    inverse: Floats = dtrtri(root, lower=True, overwrite_c=True)[0] if len(root) else root
    return inverse


def root_of(covariance: Floats) -> Floats:
    """The lower Cholesky factor. On one user's ratings, SciPy's own checks would take longer than the work."""
    root: Floats
    root, failure = dpotrf(covariance.T, lower=True) if len(covariance) else (covariance, 0)
    if failure:
        raise LinAlgError("a covariance is not positive definite")
    return root


def _inverse(covariance: Floats) -> Floats:
    """It takes a third of the time of a general inverse."""
    factor = whitening(covariance)
    return factor.T @ factor
