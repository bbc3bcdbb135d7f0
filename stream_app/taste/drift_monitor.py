"""Test, then train: predicts a sample of new ratings with a model that has not seen them, and watches the error."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core import clock
from stream_app.core.arrays import Floats
from stream_app.library.tables import ONLY
from stream_app.models.taste.model import Model
from stream_app.taste.e_step import Pair
from stream_app.taste.histories import history_of
from stream_app.taste.tables import ERRORS, Errors
from stream_app.users.activity import activity_of

WINDOW = 500
TESTS_PER_STEP = 16
# A prediction is made from at most this many of the user's earlier ratings, which bounds its cost.
KNOWN = 400
# By hand: a drift is a rise of so many standard errors, with at least so many errors before it and after it.
DRIFT_DEVIATIONS = 5.0
DRIFT_SIDE = 16

logger = logging.getLogger(__name__)


def has_risen(errors: Floats) -> bool:
    """Whether at some point the mean of these errors, oldest first, rises by more than chance.

    >>> steady = np.abs(np.random.default_rng(0).normal(size=500))
    >>> has_risen(steady), has_risen(np.append(steady, 3 * steady[:20])), has_risen(np.append(steady, steady / 3))
    (False, True, False)
    """
    before = np.arange(DRIFT_SIDE, len(errors) - DRIFT_SIDE + 1)
    if not len(before):
        return False
    sums, after = errors.cumsum()[before - 1], len(errors) - before
    rises = (errors.sum() - sums) / after - sums / before
    return bool((rises > DRIFT_DEVIATIONS * errors.std() * np.sqrt(1 / before + 1 / after) + 1e-9).any())


class DriftMonitor:
    """The error of predictions made before their ratings were learned, and a detector of its rises."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._store = replica.library.store
        self._errors = ERRORS.get(self._store, ONLY) or Errors()

    def test(self, model: Model, test_sample: Sequence[Pair]) -> Errors:
        """The record of errors, with those of these ratings."""
        errors = self._errors
        misses = [*self._misses(model, test_sample[:: 1 + (len(test_sample) - 1) // TESTS_PER_STEP])]
        if recent := [*errors.recent, *misses][-WINDOW:]:
            rmse = float(np.sqrt(np.square(recent).mean()))
            errors = errors.replace(recent=recent, rmse=rmse, tested=errors.tested + len(misses))
        if has_risen(np.abs(recent[max(0, len(recent) - errors.tested + errors.tested_at_drift) :])):
            logger.info("Ratings have become harder to predict: tastes, or the images, are changing")
            errors = errors.replace(drifts=errors.drifts + 1, drifted=clock.stamp(), tested_at_drift=errors.tested)
        self._errors = errors
        return errors

    def _misses(self, model: Model, test_sample: Sequence[Pair]) -> Iterator[float]:
        scale = self._replica.library.settings.scale
        for user, image in test_sample:
            own = history_of(self._replica, activity_of(self._replica.library, user), user, model, newest=KNOWN)
            tested = own.rows(own.given & (own.images == image))
            if len(tested.images):
                taste = model.personalised(own.rows(own.times < tested.times[0]))
                score = scale.standardise(scale.restore(taste.scores(tested.images, tested.features)))
                yield float(np.squeeze(tested.ratings - score))
