"""Finds where a user's taste changed: where two users explain their ratings far better than one does."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from stream_app.core.arrays import Floats, Keys

SHORTEST = 4  # ratings on each side of a change
ODDS = 9.0  # the log Bayes factor that a change needs
EXAMINED = 128
# The size of a user's variances is unknown; the population's counts as this many ratings.
_SCALE_PRIOR = 4

Evidence = Callable[[Keys], tuple[Floats, Floats]]
"""Gives the covariance (n, n) and the residuals (n,) of the ratings in these rows."""


def last_change(times: Keys, evidence: Evidence) -> int:
    """The first row of the user's present taste. `times` rise; a change never splits ratings of one time."""
    start = 0
    while len(times) - start >= 2 * SHORTEST and times[start] < times[-1]:
        rows = _examined(start, len(times))
        odds = _log_odds(*evidence(rows))
        odds[np.diff(times[rows]) == 0] = -np.inf
        cut = SHORTEST + int(odds[SHORTEST - 1 : len(rows) - SHORTEST].argmax())
        if odds[cut - 1] < ODDS:
            break
        start = int(rows[cut])
    return start


def _examined(start: int, end: int) -> Keys:
    """The newest rows, and an even sample of the rest, so that an old change stays in sight."""
    newest = max(start, end - EXAMINED // 2)
    older = np.linspace(start, newest, min(newest - start, EXAMINED // 2), endpoint=False)
    return np.concatenate([older.astype(np.int64), np.arange(newest, end)])


def _log_odds(covariance: Floats, residuals: Floats) -> Floats:
    """For a change after each rating but the last. One factorisation from each end serves all the splits."""
    before, after = _running(covariance, residuals), _running(covariance[::-1, ::-1], residuals[::-1])[::-1]
    (whole_misfit, whole_volume), (misfit, volume) = before[-1], (before[:-1] + after[1:]).T
    gain = np.log((_SCALE_PRIOR + whole_misfit) / (_SCALE_PRIOR + misfit))
    odds: Floats = (_SCALE_PRIOR + len(residuals)) / 2 * gain + whole_volume - volume
    return odds


def _running(covariance: Floats, residuals: Floats) -> Floats:
    """(n, 2): the squared Mahalanobis length, and half the log determinant, of each prefix."""
    root = cholesky(covariance, lower=True, check_finite=False)
    surprises = solve_triangular(root, residuals, lower=True, check_finite=False)
    return np.column_stack([surprises**2, np.log(root.diagonal())]).cumsum(0)
