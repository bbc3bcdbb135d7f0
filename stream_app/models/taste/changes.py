"""Change-point detection: the point in a user's ratings where two users explain them far better than one does."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import dtrsv

from stream_app.core.arrays import Floats, Keys
from stream_app.models.taste.parameters import TASTE
from stream_app.models.taste.variances import root_of

Residuals = Callable[[Keys], tuple[Floats, Floats]]
"""A function that gives the covariance (n, n) and the residuals (n,) of the ratings in these rows."""


def last_change(times: Keys, residuals_of: Residuals) -> int:
    """The first row of the user's present taste. `times` rise; a change never splits ratings of one time."""
    shortest = TASTE.change_side_ratings
    start = 0
    while len(times) - start >= 2 * shortest and times[start] < times[-1]:
        rows = _examined(start, len(times))
        odds = _log_odds(*residuals_of(rows))
        odds[np.diff(times[rows]) == 0] = -np.inf
        cut = shortest + int(odds[shortest - 1 : len(rows) - shortest].argmax())
        if odds[cut - 1] < TASTE.change_log_odds:
            break
        start = int(rows[cut])
    return start


def _examined(start: int, end: int) -> Keys:
    """The newest rows, and an even sample of the rest, so that an old change stays in sight."""
    newest = max(start, end - TASTE.change_examined_ratings // 2)
    older = np.linspace(start, newest, min(newest - start, TASTE.change_examined_ratings // 2), endpoint=False)
    return np.concatenate([older.astype(np.int64), np.arange(newest, end)])


def _log_odds(covariance: Floats, residuals: Floats) -> Floats:
    """The log Bayes factor for a change after each rating but the last.

    One factorisation from each end serves all the splits.
    """
    before = _running(covariance, residuals)
    after = _running(covariance[::-1, ::-1], residuals[::-1])[::-1]
    whole_misfit, whole_log_det = before[-1]
    misfit, log_det = (before[:-1] + after[1:]).T
    gain = np.log((TASTE.change_scale_strength + whole_misfit) / (TASTE.change_scale_strength + misfit))
    odds: Floats = (TASTE.change_scale_strength + len(residuals)) / 2 * gain + whole_log_det - log_det
    return odds


def _running(covariance: Floats, residuals: Floats) -> Floats:
    """The squared Mahalanobis length, and half the log determinant, of each prefix, as (n, 2)."""
    root = root_of(covariance)
    whitened = dtrsv(root, residuals, lower=True)
    return np.column_stack([whitened**2, np.log(root.diagonal())]).cumsum(0)
