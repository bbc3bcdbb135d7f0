"""The learner of a rating partition."""

import sys
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from stream_app.catalog.tables import SUMMARY, Summary
from stream_app.core.events import OfAnImage, RatingEvent
from stream_app.feed.tables import LIKE_CHANGES, queue_likes, spent_batches
from stream_app.learners.base import EventLearner, rating_events
from stream_app.library.publishing import publish
from stream_app.library.tables import ONLY
from stream_app.library.transaction import Transaction
from stream_app.storage.log import Entry
from stream_app.taste.e_step import Profiles
from stream_app.taste.tables import COVERAGE, PROFILES, Coverage, Profile
from stream_app.users.ledger import RatingLedger
from stream_app.users.roster import raters_in, update_roster
from stream_app.users.tables import DELTAS, TOTALS, Totals

# An offset and a posterior are worked out with the model of their time, so each changed rating also pays for this
# many revisits, up to one round of the partition. The cost of an event stays constant.
REVISITS_PER_RATING = 8
# A revisit that moves a rating far pays for part of another, so that rounds go on only until they converge.
REVISITS_PER_MOVE = 0.7
TRIMS_PER_COMMIT = 10_000  # deltas
RATINGS_PER_STEP = 2000
USERS_PER_STEP = 200


class RatingLearner(EventLearner[RatingEvent]):
    """The learner of one rating partition. It runs the E step, and revisits old ratings while it is idle."""

    def idle(self) -> bool:
        self.replica.refresh()
        has_arrivals = self._totals.pending and self._totals.library_commit < self.replica.summary.arrived
        # Any commit drops the spent batches of likes, a revisit's too.
        if has_arrivals or (
            self._totals.revisit_budget <= 0 and spent_batches(self.store, self.partition, self._totals)
        ):
            self._apply([], through=None)
            return True
        # A new round waits for an M step on the last, or it would only repeat it.
        is_due = self._totals.revisit_budget > 0 and self._is_fitted(self._totals.last_sweep)
        if not is_due or not self.replica.slow_work.acquire(blocking=False):
            return False
        try:
            with self._checking_fence_on_missing_rows():
                self._revisit()
        finally:
            self.replica.slow_work.release()
        return True

    def _load(self) -> None:
        self._totals = TOTALS.get(self.store, self.partition) or Totals()
        self._changed: set[int] = set()  # the users who are first in line for a revisit
        arrivals = len(self.replica.catalog.arrivals)
        has_followed = self._totals.library_commit >= (SUMMARY.get(self.store, ONLY) or Summary()).arrived
        self._arrivals_seen = arrivals if has_followed else 0

    def _decode(self, payload: bytes) -> list[RatingEvent]:
        return rating_events(self.library, payload)

    def _apply(self, events: Sequence[RatingEvent], through: Entry | None) -> None:
        transaction = self._begin()
        catalog = self.replica.catalog
        named = {event.image for event in events if isinstance(event, OfAnImage)}
        with self.replica.lock.read_lock():
            images = catalog.keys.among(named)
            unseen = catalog.arrivals[self._arrivals_seen :] if self._totals.waiting else []
            arrivals = {id_: catalog.keys[id_] for id_ in unseen if id_ in catalog.keys}
            self._arrivals_seen = len(catalog.arrivals)
            library_commit = self.replica.commits

        ledger = RatingLedger(transaction, self.replica, self.partition, self._totals.keys)
        ledger.admit(arrivals)
        ledger.apply(events, images)
        ledger.close()
        if ledger.outgoing:
            # A crash here publishes these again; they are idempotent. A full backlog must not stop its own learner.
            publish(self.library, ledger.outgoing, backlog=sys.maxsize)
        rows = ledger.rows
        changes = rows.changes(self.library.settings.scale)
        profiles = Profiles(transaction, self.replica, {*changes.users.tolist(), *rows.pending})
        profiles.replace(changes)
        self._totals = queue_likes(transaction, self.partition, self._totals, changes, self.library.settings.scale)
        self._totals = self._totals.replace(
            keys=ledger.keys,
            library_commit=library_commit,
            waiting=self._totals.waiting + rows.waiting,
            revisit_budget=self._totals.revisit_budget + REVISITS_PER_RATING * len(rows.before),
            events=self._totals.events + len(events),
            erasures=self._totals.erasures + ledger.erasures,
        )
        self._changed.update(changes.users.tolist())
        if self._totals.revisit_budget >= self._totals.ratings:  # Everyone is due, and waits for an M step on all this.
            self._changed.clear()
            self._totals = self._totals.replace(cursor=0, last_sweep=transaction.number)
        self._commit(transaction, profiles, rows.pending, through)

    def _revisit(self) -> None:
        """Revisits and places some users who have just changed or, if there are none, revisits the roster's next."""
        transaction = self._begin()
        budget = self._totals.revisit_budget
        cursor = self._totals.cursor
        changed = [*islice(self._changed, USERS_PER_STEP)]
        if self.library.settings.scale.likes and not changed:  # Likes have no offsets, so a round would change nothing.
            cursor, budget = self._totals.raters, 0
        keys = changed or raters_in(self.store, self.partition, range(cursor, cursor + USERS_PER_STEP))
        stored = PROFILES.read(self.store, keys)
        users = []
        size = 0
        for user in keys:
            users.append(user)
            size += stored.get(user, Profile()).ratings
            if size >= min(RATINGS_PER_STEP, budget):
                break

        profiles = Profiles(transaction, self.replica, users)
        earned = int(REVISITS_PER_MOVE * profiles.revisit(placing=bool(changed)))
        self._changed.difference_update(users)
        cursor += 0 if changed else len(users)
        self._totals = self._totals.replace(revisit_budget=budget - size + earned, cursor=cursor)
        if cursor >= self._totals.raters:
            self._totals = self._totals.replace(cursor=0, last_sweep=transaction.number)
        self._commit(transaction, profiles, Counter(), through=None)

    def _commit(
        self, transaction: Transaction, profiles: Profiles, pending: Counter[int], through: Entry | None
    ) -> None:
        delta, changes = profiles.close(pending)
        transaction[DELTAS][self.partition, transaction.number] = delta
        saved = min(self._coverage().saved.get(self.partition, 0), self._totals.trimmed + TRIMS_PER_COMMIT)
        for number in range(self._totals.trimmed + 1, saved + 1):
            transaction[DELTAS][self.partition, number] = None
        for number in spent_batches(self.store, self.partition, self._totals):
            transaction[LIKE_CHANGES][self.partition, number] = None
            changes["dropped_batches"] += 1
        totals = self._totals.replace(**{name: getattr(self._totals, name) + by for name, by in changes.items()})
        totals = totals.replace(raters=update_roster(transaction, self.partition, totals.raters, *profiles.turnover()))
        self._totals = totals.replace(trimmed=saved, revisit_budget=min(totals.revisit_budget, totals.ratings))
        transaction[TOTALS][self.partition] = self._totals
        self.checkpoint = transaction.commit(through)

    def _is_fitted(self, commit: int) -> bool:
        """Whether the replica has a model that has seen this commit of the partition."""
        return self._coverage().fitted.get(self.partition, 0) >= commit and self.replica.has_the_newest_model()

    def _coverage(self) -> Coverage:
        return COVERAGE.get(self.store, ONLY) or Coverage()
