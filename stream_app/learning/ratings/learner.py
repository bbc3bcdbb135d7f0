"""The learner of a rating partition."""

import sys
from collections import Counter
from collections.abc import Sequence

from stream_app.core.events import OfAnImage, RatingEvent
from stream_app.ingest.publishing import publish, rating_events
from stream_app.learning.learner import EventLearner
from stream_app.learning.ratings.ledger import RatingLedger
from stream_app.learning.ratings.profiles import Profiles
from stream_app.learning.ratings.roster import raters_in, update_roster
from stream_app.state.tables.images import SUMMARY, Summary
from stream_app.state.tables.keys import ONLY
from stream_app.state.tables.model import COVERAGE, Coverage
from stream_app.state.tables.ratings import DELTAS, PROFILES, TALLIES, Tally
from stream_app.state.transaction import Transaction
from stream_app.storage.log import Entry

# One E step for each rating is not enough for EM to converge, so each changed rating also pays for this
# many revisits of others, up to so many rounds of the partition. The cost of an event stays constant.
REVISITS_PER_RATING = 32
MOST_ROUNDS = 10
RATINGS_PER_STEP = 2000
USERS_PER_STEP = 200


class RatingLearner(EventLearner[RatingEvent]):
    def idle(self) -> bool:
        self.replica.refresh()
        if self._tally.pending and self._tally.followed < self.replica.summary.arrived:
            self._apply([], through=None)
            return True
        # A new round waits for an M step on the last, or it would only repeat it.
        if self._tally.owed > 0 and self._coverage().fitted.get(self.partition, 0) >= self._tally.swept:
            with self._suspecting_a_rival():
                self._revisit()
            return True
        return False

    def _load(self) -> None:
        self._tally = TALLIES.get(self.store, self.partition) or Tally()
        arrivals = len(self.replica.catalog.arrivals)
        has_followed = self._tally.followed >= (SUMMARY.get(self.store, ONLY) or Summary()).arrived
        self._arrivals_seen = arrivals if has_followed else 0

    def _decode(self, payload: bytes) -> list[RatingEvent]:
        return rating_events(payload)

    def _apply(self, events: Sequence[RatingEvent], through: Entry | None) -> None:
        transaction, catalog = self._begin(), self.replica.catalog
        named = {event.image for event in events if isinstance(event, OfAnImage)}
        with self.replica.lock:
            images = {id_: key for id_ in named if (key := catalog.keys.get(id_)) is not None}
            unseen = catalog.arrivals[self._arrivals_seen :] if self._tally.waiting else []
            arrivals = {id_: catalog.keys[id_] for id_ in unseen if id_ in catalog.keys}
            self._arrivals_seen, followed = len(catalog.arrivals), self.replica.commits

        ledger = RatingLedger(transaction, self.replica, self.partition, self._tally.keys)
        ledger.admit(arrivals)
        ledger.apply(events, images)
        ledger.close()
        if ledger.moved:
            # A crash here publishes these again; they are idempotent. A full backlog must not stop its own learner.
            publish(self.library, ledger.moved, backlog=sys.maxsize)
        rows = ledger.rows
        profiles = Profiles(transaction, self.replica, {user for user, _ in rows.before} | {*rows.pending})
        profiles.replace(rows.before)
        self._tally = self._tally.but(
            keys=ledger.keys,
            followed=followed,
            waiting=self._tally.waiting + rows.waiting,
            owed=self._tally.owed + REVISITS_PER_RATING * len(rows.before),
            events=self._tally.events + len(events),
            erasures=self._tally.erasures + ledger.erasures,
        )
        self._commit(transaction, profiles, rows.pending, through)

    def _revisit(self) -> None:
        transaction, tally = self._begin(), self._tally
        founders = self.replica.model.topics.unfounded()
        users = {user for user in founders if user % self.library.settings.partitions == self.partition}
        keys = raters_in(self.store, self.partition, range(tally.cursor, tally.cursor + USERS_PER_STEP))
        stored, cursor, size = PROFILES.read(self.store, keys), tally.cursor, 0
        for user in keys:
            cursor += 1
            users.add(user)
            size += stored[user].ratings
            if size >= min(RATINGS_PER_STEP, tally.owed):
                break

        profiles = Profiles(transaction, self.replica, users)
        profiles.revisit()
        self._tally = tally.but(owed=tally.owed - size, cursor=cursor)
        if cursor >= tally.raters:
            self._tally = self._tally.but(cursor=0, swept=transaction.number)
        self._commit(transaction, profiles, Counter(), through=None)

    def _commit(
        self, transaction: Transaction, profiles: Profiles, pending: Counter[int], through: Entry | None
    ) -> None:
        delta, changes = profiles.close(pending)
        transaction[DELTAS][self.partition, transaction.number] = delta
        saved = self._coverage().saved.get(self.partition, 0)
        for number in range(self._tally.trimmed + 1, saved + 1):
            transaction[DELTAS][self.partition, number] = None
        tally = self._tally.but(**{name: getattr(self._tally, name) + by for name, by in changes.items()})
        tally = tally.but(raters=update_roster(transaction, self.partition, tally.raters, *profiles.turnover()))
        shares = tuple((profiles.shares() + tally.shares).tolist())
        self._tally = tally.but(shares=shares, trimmed=saved, owed=min(tally.owed, MOST_ROUNDS * tally.ratings))
        transaction[TALLIES][self.partition] = self._tally
        self.checkpoint = transaction.commit(through)

    def _coverage(self) -> Coverage:
        return COVERAGE.get(self.store, ONLY) or Coverage()
