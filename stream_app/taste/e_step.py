"""What is learned about users: each rating's contribution, and the profiles that add them up."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import compress

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Floats, Keys, Mask
from stream_app.library.transaction import Transaction
from stream_app.models.taste import online_em
from stream_app.models.taste.statistics import GRID, Contributions, sum_by
from stream_app.taste.tables import EDITS, PACKED_PROFILES, PROFILE, Edits, Profile, Rows
from stream_app.users.activity import Changes, columns_of
from stream_app.users.tables import CONTRIBUTIONS, RATINGS, Delta

# A revisit leaves a contribution as it is unless some part of it has moved by more than this.
SETTLED = 0.02
# At most so many of a commit's ratings are set aside to test the model.
TESTED_PER_COMMIT = 16
# The images of a user's last edits are listed, up to so many, once reading all their rows takes a millisecond.
LISTED_FROM = 500
MOST_LISTED = 32

_BLANK = Profile().packed()

Pair = tuple[int, int]


class Profiles:
    """Some users' learned state during one transaction, as arrays with a row for each user."""

    def __init__(self, transaction: Transaction, replica: Replica, users: Collection[int]) -> None:
        self._transaction = transaction
        self._replica = replica
        self._model = replica.model
        self._scale = replica.library.settings.scale
        self._users: Keys = np.array(sorted(users), np.int64)
        stored = PACKED_PROFILES.read(replica.library.store, users)
        self._before: Rows = np.frombuffer(b"".join([stored.get(key, _BLANK) for key in self._users.tolist()]), PROFILE)
        self._offsets: Floats = self._before["offset"].copy()
        self._counts_before: Floats = self._before["topic_counts"] / GRID
        self._counts = self._counts_before.copy()
        self._unrated: Keys = self._before["unrated"].astype(np.int64)
        self._added = self._removed = Contributions.unpack([], [])
        self._test_sample: list[Pair] = []
        self._changes: Changes | None = None

    def replace(self, changes: Changes) -> None:
        """Takes back what the changed ratings contributed, and runs the E step on their new values."""
        self._changes = changes
        pairs, users, before, after = changes
        raters = np.searchsorted(self._users, users)
        had, has = np.isfinite(before.ratings), np.isfinite(after.ratings)
        np.add.at(self._unrated, raters, (after.standing() & ~has).astype(np.int64) - (before.standing() & ~had))
        is_changed = before.ratings != after.ratings
        goes, comes = is_changed & had, is_changed & has
        if withdrawn := _where(goes, pairs):
            stored = CONTRIBUTIONS.read(self._replica.library.store, withdrawn)
            self._withdraw(withdrawn, raters[goes], _unpacked(withdrawn, stored))

        known = online_em.Raters(self._offsets, self._counts)
        ratings = self._ratings(raters[comes], after.images[comes], after.ratings[comes])
        added, self._offsets = online_em.e_step(self._model, self._replica.catalog, ratings, known)
        rated = _where(comes, pairs)
        self._contribute(rated, ratings.raters, added)
        self._test_sample = rated[:: 1 + len(rated) // TESTED_PER_COMMIT]

    def revisit(self) -> None:
        """Runs the E step afresh on all these users' ratings."""
        stored = RATINGS.scan(self._replica.library.store, self._users.tolist())
        values = {pair: rating.value for pair, rating in stored.items() if rating.value is not None}
        pairs = list(values)
        users, images = columns_of(pairs)
        ratings = self._ratings(np.searchsorted(self._users, users), images, np.array([*values.values()]))
        fresh, self._offsets = online_em.revisit(self._model, self._replica.catalog, ratings, self._users)
        old = _unpacked(pairs, CONTRIBUTIONS.scan(self._replica.library.store, self._users.tolist()))
        moved = (abs(fresh.values.astype(float) - old.values) > SETTLED).any(1)
        moved_pairs, raters = _where(moved, pairs), ratings.raters[moved]
        self._withdraw(moved_pairs, raters, old[moved])
        self._contribute(moved_pairs, raters, fresh[moved])

    def close(self, pending: Counter[int]) -> tuple[Delta, Counter[str]]:
        """Writes the profiles. Returns the change to the statistics, and that to the partition's totals."""
        after = self._before.copy()
        after["version"] = self._transaction.number
        after["ratings"] = self._counts.sum(1).round()
        after["unrated"] = self._unrated
        after["offset"] = np.where(after["ratings"], self._offsets, 0)
        after["topic_counts"] = self._counts * GRID
        if pending:
            after["pending"] = after["pending"] + np.array([pending[user] for user in self._users.tolist()])
        if self._changes:
            after["edited"] = self._transaction.number
            self._list_edits(self._changes, after)
        profiles = self._transaction[PACKED_PROFILES].written
        profiles.update(zip(self._users.tolist(), after.view(f"V{PROFILE.itemsize}").tolist(), strict=True))
        profiles.update(dict.fromkeys(self._users[_is_empty(after)].tolist()))
        totals = Counter(users=int(_is_empty(self._before).sum() - _is_empty(after).sum()))
        totals["ratings"] = len(self._added.images) - len(self._removed.images)
        totals["pending"] = pending.total()
        delta = Delta(
            (self._added.images, self._added.values), (self._removed.images, self._removed.values), self._test_sample
        )
        return delta, totals

    def turnover(self) -> tuple[list[int], list[int]]:
        """The users who have their first rating or interaction now, and those who have lost their last."""
        had = self._counts_before.sum(1).round() + self._before["unrated"] > 0
        has = self._counts.sum(1).round() + self._unrated > 0
        return self._users[has & ~had].tolist(), self._users[had & ~has].tolist()

    def shares(self) -> Floats:
        """The change in each topic's number of users. A user is split among topics as their ratings are."""
        now, then = (each / each.sum(1, keepdims=True).clip(min=1) for each in (self._counts, self._counts_before))
        change: Floats = (now - then).sum(0)
        return change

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
        self._counts -= sum_by(raters, contributions.posteriors, len(self._users))
        self._transaction[CONTRIBUTIONS].written.update(dict.fromkeys(pairs))

    def _contribute(self, pairs: Sequence[Pair], raters: Keys, contributions: Contributions) -> None:
        self._added = contributions
        self._counts += sum_by(raters, contributions.posteriors, len(self._users))
        self._transaction[CONTRIBUTIONS].written.update(zip(pairs, contributions.pack(), strict=True))


def _is_empty(profiles: Rows) -> Mask:
    is_empty: Mask = (profiles["ratings"] | profiles["pending"] | profiles["unrated"]) == 0
    return is_empty


def _where(mask: Mask, pairs: list[Pair]) -> list[Pair]:
    return list(compress(pairs, mask.tolist()))


def _unpacked(pairs: Sequence[Pair], rows: Mapping[Pair, bytes]) -> Contributions:
    return Contributions.unpack([image for _, image in pairs], [rows[pair] for pair in pairs])
