"""The M step: sums the rating partitions' deltas, fits the model, and publishes it."""

from functools import partial

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Keys
from stream_app.library.tables import ONLY
from stream_app.library.transaction import Transaction
from stream_app.models.taste.model import Model
from stream_app.models.taste.online_em import HeldOutUser, m_step, m_step_on_likes, with_factors
from stream_app.models.taste.parameters import TASTE
from stream_app.models.taste.statistics import Contributions
from stream_app.storage.partitions import LIBRARY, MODEL
from stream_app.storage.store import Checkpoint
from stream_app.taste.drift_monitor import DriftMonitor
from stream_app.taste.histories import history
from stream_app.taste.panel import PanelReader
from stream_app.taste.sums import SummedStatistics
from stream_app.taste.tables import COVERAGE, ERRORS, PROFILES, Coverage, PartWriter
from stream_app.users.roster import sample_raters
from stream_app.users.tables import CONTRIBUTIONS, TOTALS

HELD_OUT_USERS = 128
HELD_OUT_RATINGS = 64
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
        self._panel = PanelReader(self._library)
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
        if not has_a_crowd:
            self._panel = PanelReader(self._library)  # The last would hold on to the ratings of those who have left.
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
        held_out = self._held_out_users(model)
        likes = self._library.settings.scale.likes
        step = partial(m_step_on_likes, library=catalog.live_keys()) if likes else m_step
        model = step(model, catalog, images, self.statistics.moments[images], list(held_out.values()))
        if not likes:
            model = with_factors(model, catalog, self._panel.read(np.random.default_rng(self._checkpoint.commits)))
        if not model.is_finite():  # Each model starts from the last, so one like this would never mend.
            raise ArithmeticError("the M step has given a model that is not finite")
        eligible = [user for user, each in held_out.items() if len(each.contributions.images) >= TASTE.founder_ratings]
        return model.replace(topics=model.topics.seeded(eligible))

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
        all_totals = TOTALS.read(self._store, self._library.rating_partitions).values()
        return round(sum(sum(totals.shares) for totals in all_totals))

    def _held_out_users(self, model: Model) -> dict[int, HeldOutUser]:
        """A fresh random sample of users, few enough that the rest still make a model."""
        count = min(HELD_OUT_USERS, 1 + self._raters() // 4)
        drawn = sample_raters(self._library, count, np.random.default_rng(self._checkpoint.commits))
        profiles = PROFILES.read(self._store, drawn)
        held_out = {}
        for user in [user for user in drawn if user in profiles and profiles[user].ratings]:
            rows = CONTRIBUTIONS.scan(self._store, [user])
            contributions = Contributions.unpack([image for _, image in rows], list(rows.values()))
            own = history(self._replica, user, profiles[user], model, newest=HELD_OUT_RATINGS)
            held_out[user] = HeldOutUser(own, contributions)
        return held_out
