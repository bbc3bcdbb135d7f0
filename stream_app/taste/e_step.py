"""What is learned about users: each rating's contribution, and each user's offset and evidence for the topics."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import compress

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Floats, Keys, Mask, distinct
from stream_app.core.privacy import STEP_PEOPLE
from stream_app.library.transaction import Transaction
from stream_app.models.taste import online_em
from stream_app.models.taste.model import Model
from stream_app.models.taste.parameters import TASTE
from stream_app.models.taste.statistics import Contributions
from stream_app.models.taste.topics import TOPICS
from stream_app.taste.histories import history_of
from stream_app.taste.tables import EDITS, PACKED_PROFILES, PROFILE, Edits, Profile, Rows
from stream_app.users.activity import Activity, Changes, activities_of
from stream_app.users.tables import CONTRIBUTIONS, Delta

# A revisit leaves a contribution as it is unless it has moved by more than this. One that moves far may move again.
SETTLED = 0.02
FAR = 0.1
# At most so many of a commit's ratings are set aside to test the model.
TESTED_PER_COMMIT = 16
# The images of a user's last edits are listed, up to so many, once reading all their rows takes a millisecond.
LISTED_FROM = 500
MOST_LISTED = 32

_BLANK = Profile().packed()

Pair = tuple[int, int]


def evidence_of(replica: Replica, model: Model, user: int, activity: Activity) -> Floats:
    """The E step for one user: the log Bayes factor of each slot's topic, from their newest ratings."""
    return model.evidence(history_of(replica, activity, user, model, TASTE.placing_ratings))


def posteriors(replica: Replica, model: Model, profiles: Mapping[int, Profile]) -> Floats:
    """Each user's theta, as (users, slots). The E step runs now for those whom the learner has yet to place."""
    evidence: dict[int, Floats] = dict.fromkeys(profiles, np.zeros(TOPICS))
    if model.topics.are_several:
        evidence |= {user: np.array(own.evidence) for user, own in profiles.items() if own.ratings}
        due = [user for user, own in profiles.items() if own.ratings and own.edition != model.topics.edition]
        for user, activity in zip(due, activities_of(replica.library, due), strict=True):
            evidence[user] = evidence_of(replica, model, user, activity)
    return model.topics.posterior(np.array([*evidence.values()]).reshape(-1, TOPICS))


class Profiles:
    """Some users' learned state during one transaction, as arrays with a row for each user."""

    def __init__(self, transaction: Transaction, replica: Replica, users: Collection[int]) -> None:
        self._transaction = transaction
        self._replica = replica
        self._catalog = replica.catalog
        self._model = replica.model
        self._scale = replica.library.settings.scale
        self._users: Keys = np.array(sorted(users), np.int64)
        stored = PACKED_PROFILES.read(replica.library.store, users)
        self._before: Rows = np.frombuffer(b"".join([stored.get(key, _BLANK) for key in self._users.tolist()]), PROFILE)
        self._offsets: Floats = self._before["offset"].copy()
        self._evidence: Floats = self._before["evidence"].copy()
        self._editions: Keys = self._before["edition"].astype(np.int64)
        self._counts: Keys = self._before["ratings"].astype(np.int64)
        self._unrated: Keys = self._before["unrated"].astype(np.int64)
        self._added = self._removed = Contributions.unpack([], [])
        self._test_sample: list[Pair] = []
        self._contributors: tuple[int, ...] = ()
        self._changes: Changes | None = None

    def replace(self, changes: Changes) -> None:
        """Takes back what the changed ratings contributed, and adds their new values."""
        self._changes = changes
        pairs, users, before, after = changes
        raters = np.searchsorted(self._users, users)
        had, has = np.isfinite(before.ratings), np.isfinite(after.ratings)
        np.add.at(self._unrated, raters, (after.standing() & ~has).astype(np.int64) - (before.standing() & ~had))
        is_changed = before.ratings != after.ratings
        says_more = is_changed & ((had & ~before.where("shown")) | (has & ~after.where("shown")))
        self._contributors = tuple(distinct(users[says_more])[:STEP_PEOPLE].tolist())
        goes, comes = is_changed & had, is_changed & has
        if withdrawn := _where(goes, pairs):
            stored = CONTRIBUTIONS.read(self._replica.library.store, withdrawn)
            self._withdraw(withdrawn, raters[goes], _unpacked(withdrawn, stored))

        ratings = self._ratings(raters[comes], after.images[comes], after.ratings[comes])
        added, self._offsets = online_em.contributions(self._model, self._catalog, ratings, self._offsets, self._counts)
        rated = _where(comes, pairs)
        self._contribute(rated, ratings.raters, added)
        self._editions[raters[is_changed]] = 0
        self._test_sample = rated[:: 1 + len(rated) // TESTED_PER_COMMIT]

    def revisit(self, *, placing: bool) -> int:
        """Works out these users' offsets afresh and, if it is `placing`, their evidence for the topics.

        Returns how many of their ratings have moved far.
        """
        users = self._users.tolist()
        activities = activities_of(self._replica.library, users)
        if placing and self._model.topics.are_several:
            self._editions[:] = self._model.topics.edition
            for row, activity in enumerate(activities):
                self._evidence[row] = evidence_of(self._replica, self._model, users[row], activity)
        if self._scale.likes or not users:
            return 0
        return self._revisit_offsets([each.rows(np.isfinite(each.ratings)) for each in activities])

    def close(self, pending: Counter[int]) -> tuple[Delta, Counter[str]]:
        """Writes the profiles. Returns the change to the statistics, and that to the partition's totals."""
        after = self._before.copy()
        after["edition"] = self._editions
        after["ratings"] = self._counts
        after["unrated"] = self._unrated
        after["offset"] = np.where(after["ratings"], self._offsets, 0)
        after["evidence"] = np.where(self._counts[:, None], self._evidence, 0)
        if pending:
            after["pending"] = after["pending"] + np.array([pending[user] for user in self._users.tolist()])
        if self._changes:
            after["edited"] = self._transaction.number
            self._list_edits(self._changes, after)
        profiles = self._transaction[PACKED_PROFILES].written
        profiles.update(zip(self._users.tolist(), after.view(f"V{PROFILE.itemsize}").tolist(), strict=True))
        profiles.update(dict.fromkeys(self._users[_is_empty(after)].tolist()))
        totals = Counter(users=int(_is_empty(self._before).sum() - _is_empty(after).sum()))
        totals["with_ratings"] = int((self._counts > 0).sum() - (self._before["ratings"] > 0).sum())
        totals["ratings"] = len(self._added.images) - len(self._removed.images)
        totals["pending"] = pending.total()
        added, removed = ((each.images, each.values) for each in (self._added, self._removed))
        return Delta(added, removed, self._test_sample, self._contributors), totals

    def turnover(self) -> tuple[list[int], list[int]]:
        """The users who have their first rating or interaction now, and those who have lost their last."""
        had = self._before["ratings"] + self._before["unrated"] > 0
        has = self._counts + self._unrated > 0
        return self._users[has & ~had].tolist(), self._users[had & ~has].tolist()

    def _revisit_offsets(self, rated: Sequence[Activity]) -> int:
        raters = np.repeat(np.arange(len(rated)), [len(own.images) for own in rated])
        images, values, *_ = map(np.concatenate, zip(*rated, strict=True))
        unknown = np.zeros(len(rated)), np.zeros(len(rated), np.int64)
        ratings = self._ratings(raters, images, values)
        fresh, self._offsets = online_em.contributions(self._model, self._catalog, ratings, *unknown)
        pairs = list(zip(self._users[raters].tolist(), images.tolist(), strict=True))
        old = _unpacked(pairs, CONTRIBUTIONS.scan(self._replica.library.store, self._users.tolist()))
        shifts = abs(fresh.targets - old.targets)
        moved = shifts > SETTLED
        self._withdraw(_where(moved, pairs), raters[moved], old[moved])
        self._contribute(_where(moved, pairs), raters[moved], fresh[moved])
        return int((shifts > FAR).sum())

    def _list_edits(self, changes: Changes, after: Rows) -> None:
        """Lists the changed images of the users who have many ratings. One who has few has no list."""
        had_many, has_many = (each["ratings"] + each["unrated"] >= LISTED_FROM for each in (self._before, after))
        if not had_many.any():
            return
        edits = self._transaction[EDITS]
        edits.prefetch(self._users[had_many].tolist())
        order = np.argsort(changes.users, kind="stable")
        changed = np.split(changes.after.images[order], np.searchsorted(changes.users[order], self._users[1:]))
        for row in np.flatnonzero(had_many).tolist():
            user = self._users.item(row)
            images = tuple(changed[row].tolist())
            earlier = edits[user]
            if not has_many[row] or len(images) > MOST_LISTED:
                edits[user] = None
            elif earlier and len(earlier.images) + len(images) <= MOST_LISTED:
                edits[user] = Edits(earlier.since, earlier.images + images)
            else:
                edits[user] = Edits(self._before["edited"].item(row), images)

    def _ratings(self, raters: Keys, images: Keys, values: Floats) -> online_em.Ratings:
        return online_em.Ratings(raters, images, self._scale.standardise(values), self._scale.likes)

    def _withdraw(self, pairs: Sequence[Pair], raters: Keys, contributions: Contributions) -> None:
        self._removed = contributions
        self._counts -= np.bincount(raters, minlength=len(self._users))
        self._transaction[CONTRIBUTIONS].written.update(dict.fromkeys(pairs))

    def _contribute(self, pairs: Sequence[Pair], raters: Keys, contributions: Contributions) -> None:
        self._added = contributions
        self._counts += np.bincount(raters, minlength=len(self._users))
        self._transaction[CONTRIBUTIONS].written.update(zip(pairs, contributions.pack(), strict=True))


def _is_empty(profiles: Rows) -> Mask:
    is_empty: Mask = (profiles["ratings"] | profiles["pending"] | profiles["unrated"]) == 0
    return is_empty


def _where(mask: Mask, pairs: list[Pair]) -> list[Pair]:
    return list(compress(pairs, mask.tolist()))


def _unpacked(pairs: Sequence[Pair], rows: Mapping[Pair, bytes]) -> Contributions:
    return Contributions.unpack([image for _, image in pairs], [rows[pair] for pair in pairs])
