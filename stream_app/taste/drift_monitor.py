"""Test, then train: predicts a sample of new ratings with a model that has not seen them, and watches the error."""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core import clock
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

logger = logging.getLogger(__name__)


class DriftMonitor:
    """The error of predictions made before their ratings were learned, and a detector of its rises."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._store = replica.library.store
        self._errors = ERRORS.get(self._store, ONLY) or Errors()

    def test(self, model: Model, test_sample: Sequence[Pair]) -> Errors:
        """The record of errors, with those of these ratings."""
        (mean, detector) = self._trackers
        errors = self._errors
        for error in self._misses(model, test_sample[:: 1 + (len(test_sample) - 1) // TESTS_PER_STEP]):
            before = detector.estimation
            mean.update(error**2)
            detector.update(abs(error))
            errors = errors.replace(recent=[*errors.recent, error][-WINDOW:], tested=errors.tested + 1)
            errors = errors.replace(rmse=max(0, mean.get()) ** 0.5)
            if detector.drift_detected and detector.estimation > before:
                logger.info("Ratings have become harder to predict: tastes, or the images, are changing")
                errors = errors.replace(drifts=errors.drifts + 1, drifted=clock.stamp())
        self._errors = errors
        return errors

    @cached_property
    def _trackers(self) -> tuple[Any, Any]:
        """The rolling mean and the drift detector. They are made on first use, since River takes a second to import."""
        from river import drift, stats, utils

        mean = utils.Rolling(stats.Mean, WINDOW)
        detector = drift.ADWIN()
        for error in self._errors.recent:
            mean.update(error**2)
            detector.update(abs(error))
        return mean, detector

    def _misses(self, model: Model, test_sample: Sequence[Pair]) -> Iterator[float]:
        scale = self._replica.library.settings.scale
        for user, image in test_sample:
            own = history_of(self._replica, activity_of(self._replica.library, user), user, model, newest=KNOWN)
            tested = own.rows(own.given & (own.images == image))
            if len(tested.images):
                taste = model.personalised(own.rows(own.times < tested.times[0]))
                score = scale.standardise(scale.restore(taste.scores(tested.images, tested.features)))
                yield float(np.squeeze(tested.ratings - score))
