"""The M step: sums the rating partitions' deltas, fits the model, and publishes it."""

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Keys
from stream_app.core.privacy import STEP_PEOPLE, Step
from stream_app.library.tables import ONLY
from stream_app.library.transaction import Transaction
from stream_app.models.taste.model import Model
from stream_app.models.taste.online_em import Crowd, is_moving, m_step, m_step_on_likes
from stream_app.storage.partitions import LIBRARY, MODEL
from stream_app.storage.store import Checkpoint
from stream_app.taste.drift_monitor import DriftMonitor
from stream_app.taste.panel import PanelReader
from stream_app.taste.sums import SummedStatistics
from stream_app.taste.tables import COVERAGE, ERRORS, Coverage, PartWriter
from stream_app.users.tables import TOTALS, Totals

# The statistics are saved once the deltas to replay after a restart outweigh them, and at least this many.
UNSAVED_ROWS = 10_000
# While the model moves, so many more M steps follow one that had something new.
FURTHER_STEPS = 3
# Revisits call for an M step if they have moved more than this share of the ratings far.
SETTLED_SHARE = 0.05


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
        self._counts = -1, -1  # of the library's events and ratings at the last step
        self.statistics = self._sums.statistics

    def step(self) -> bool:
        """Takes in all that has changed, and tells whether anything has. As a rule that publishes a new model."""
        checkpoints, before = self._crowd()
        due = {p: checkpoints[p].commits for p in self._library.rating_partitions if p in checkpoints}
        self._replica.follow_model()
        with self._replica.lock.read_lock():
            revised = self._replica.summary.revised
            model = self._replica.model.replace(centre=self._replica.taste_centre)
        fitted_to = {**due, LIBRARY: revised}
        steps_left = self._coverage.steps_left
        if fitted_to == {LIBRARY: 0, **self._coverage.fitted} and not steps_left:
            return False
        news = self._sums.add_up_to(due, self._coverage.fitted)
        has_news = revised != self._coverage.fitted.get(LIBRARY, 0) or (before.events, before.ratings) != self._counts
        has_news |= sum(each.moved for each in news) > SETTLED_SHARE * before.ratings
        self._counts = before.events, before.ratings

        transaction = Transaction(self._store, MODEL, self._checkpoint)
        if test_sample := [pair for each in news for pair in each.test_sample]:
            transaction[ERRORS][ONLY] = self._drift_monitor.test(model, test_sample)
        step = self._coverage.step.joined(user for each in news for user in each.contributors)
        has_had_a_crowd = self._coverage.has_had_a_crowd or step.is_full
        rated = self.statistics.rated()
        images = rated[self._replica.catalog.live(rated)]
        self._panel.activities.forget_erased()
        fitted = None
        if not (len(images) and before.with_ratings >= STEP_PEOPLE and has_had_a_crowd):
            self._parts.put_model(transaction, None)
        elif (has_news or steps_left) and (fitted := self._next_model(model, images, step, before)):
            self._parts.put_model(transaction, fitted.replace(raters=before.with_ratings))
            step = Step(erasures=before.erasures)
        further = (FURTHER_STEPS if has_news else steps_left - 1) if fitted and is_moving(model, fitted) else 0
        self._coverage = self._coverage.replace(
            fitted=fitted_to, step=step, has_had_a_crowd=has_had_a_crowd, steps_left=further
        )
        if self._sums.unsaved_rows >= max(UNSAVED_ROWS, len(rated)):
            self._sums.save()
            self._coverage = self._coverage.replace(saved=dict(self._sums.summed))
        transaction[COVERAGE][ONLY] = self._coverage
        self._checkpoint = transaction.commit()
        self._replica.follow_model()
        return True

    def _next_model(self, model: Model, images: Keys, step: Step, before: Totals) -> Model | None:
        """The model to publish, unless a token could tell from it what one of a few people has done."""
        if not (self._replica.summary.has_tokens and model.has_a_crowd) or step.is_due(before.erasures):
            return self._fitted(model, images, before)
        if step.people:
            return None
        # With nothing new it only converges. But the panel is read as it stands, so it may have met a newer rating.
        fitted = self._fitted(model, images, before)
        return fitted if self._totals().events == before.events else None

    def _fitted(self, model: Model, images: Keys, totals: Totals) -> Model:
        """The model after one M step on these rated images."""
        catalog = self._replica.catalog
        random = np.random.default_rng([totals.events, self._coverage.steps_left])
        crowd = Crowd(
            images=images,
            moments=self.statistics.moments[images],
            panel=self._panel.members(model, random),
            held_out=self._panel.held_out(model, totals.with_ratings, random),
            events=totals.events,
        )
        if self._library.settings.scale.likes:
            model = m_step_on_likes(model, catalog, crowd, catalog.live_keys())
        else:
            model = m_step(model, catalog, crowd)
        if not model.is_finite():  # Each model starts from the last, so one like this would never mend.
            raise ArithmeticError("the M step has given a model that is not finite")
        return model

    def _crowd(self) -> tuple[dict[int, Checkpoint], Totals]:
        """The partitions' checkpoints, and their totals just before. Both agree on the crowd and on erasures."""
        while True:
            before = self._totals()
            checkpoints = self._store.checkpoints()
            after = self._totals()
            if len({(each.with_ratings >= STEP_PEOPLE, each.erasures) for each in (before, after)}) == 1:
                return checkpoints, before

    def _totals(self) -> Totals:
        """The sums over the partitions of the counts that an M step needs."""
        each = TOTALS.read(self._store, self._library.rating_partitions).values()
        names = "events", "erasures", "ratings", "with_ratings"
        return Totals(**{name: sum(getattr(own, name) for own in each) for name in names})
