"""The M step: sums the rating partitions' deltas, fits the model, and publishes it."""

from collections.abc import Collection

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Keys
from stream_app.library.tables import ONLY
from stream_app.library.transaction import Transaction
from stream_app.models.taste.model import Model
from stream_app.models.taste.online_em import Crowd, m_step, m_step_on_likes
from stream_app.models.taste.parameters import TASTE
from stream_app.storage.partitions import LIBRARY, MODEL
from stream_app.storage.store import Checkpoint
from stream_app.taste.drift_monitor import DriftMonitor
from stream_app.taste.panel import PanelReader
from stream_app.taste.sums import SummedStatistics
from stream_app.taste.tables import COVERAGE, ERRORS, Coverage, PartWriter
from stream_app.users.tables import TOTALS, Totals

# The statistics are saved once the deltas to replay after a restart outweigh them, and at least this many.
UNSAVED_ROWS = 10_000


class MStep:
    """The writer of the model partition. It runs beside the library's learner, and is fenced in the same way."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._library = replica.library
        self._store = replica.library.store
        self._checkpoint = self._library.checkpoint(MODEL)
        self._coverage = COVERAGE.get(self._store, ONLY) or Coverage()
        self._parts = PartWriter(self._store)
        self._sums = SummedStatistics(self._store, self._parts, self._coverage.saved)
        self._drift_monitor = DriftMonitor(replica)
        self._panel = PanelReader(replica)
        self.statistics = self._sums.statistics

    def step(self) -> bool:
        """Publishes a new model if anything has changed, and tells whether it has."""
        checkpoints, raters = self._crowd()
        due = {p: checkpoints[p].commits for p in self._library.rating_partitions if p in checkpoints}
        self._replica.follow_model()
        with self._replica.lock.read_lock():
            revised = self._replica.summary.revised
            model = self._replica.model.replace(centre=self._replica.taste_centre)
        if {**due, LIBRARY: revised} == {LIBRARY: 0, **self._coverage.fitted}:
            return False
        test_sample = self._sums.add_up_to(due, self._coverage.fitted)

        transaction = Transaction(self._store, MODEL, self._checkpoint)
        if test_sample:
            transaction[ERRORS][ONLY] = self._drift_monitor.test(model, test_sample)
        rated = self.statistics.rated()
        images = rated[self._replica.catalog.live(rated)]
        has_a_crowd = len(images) > 0 and raters >= TASTE.fewest_raters
        self._panel.activities.forget_erased()
        self._parts.put_model(transaction, self._fitted(model, images) if has_a_crowd else None)

        self._coverage = self._coverage.replace(fitted={**due, LIBRARY: revised})
        if self._sums.unsaved_rows >= max(UNSAVED_ROWS, len(rated)):
            self._sums.save()
            self._coverage = self._coverage.replace(saved=dict(self._sums.summed))
        transaction[COVERAGE][ONLY] = self._coverage
        self._checkpoint = transaction.commit()
        self._replica.follow_model()
        return True

    def _fitted(self, model: Model, images: Keys) -> Model:
        """The model after one M step on these rated images."""
        catalog = self._replica.catalog
        random = np.random.default_rng(self._checkpoint.commits)
        crowd = Crowd(
            images=images,
            moments=self.statistics.moments[images],
            panel=self._panel.members(model, random),
            held_out=self._panel.held_out(model, self._raters(), random),
            events=sum(totals.events for totals in self._all_totals()),
        )
        if self._library.settings.scale.likes:
            model = m_step_on_likes(model, catalog, crowd, catalog.live_keys())
        else:
            model = m_step(model, catalog, crowd)
        if not model.is_finite():  # Each model starts from the last, so one like this would never mend.
            raise ArithmeticError("the M step has given a model that is not finite")
        return model

    def _crowd(self) -> tuple[dict[int, Checkpoint], int]:
        """The partitions' checkpoints, and the number of raters at them. While it is in doubt, they are read again."""
        while True:
            before = self._raters()
            checkpoints = self._store.checkpoints()
            after = self._raters()
            if (before >= TASTE.fewest_raters) == (after >= TASTE.fewest_raters):
                return checkpoints, after

    def _raters(self) -> int:
        """The number of users who have ratings. The roster's is larger, since it has those who have only clicked."""
        return sum(totals.with_ratings for totals in self._all_totals())

    def _all_totals(self) -> Collection[Totals]:
        return TOTALS.read(self._store, self._library.rating_partitions).values()
