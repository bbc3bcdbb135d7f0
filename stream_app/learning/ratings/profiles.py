"""What is learned about users: each rating's contribution, and the profiles that add them up."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import chain

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.core.events import Rating
from stream_app.models.taste import online_em
from stream_app.models.taste.statistics import TOPICS, Contributions, sum_by
from stream_app.replica.follower import Replica
from stream_app.state.tables.ratings import CONTRIBUTIONS, PROFILES, RATINGS, Delta, Profile
from stream_app.state.transaction import Transaction

# A revisit leaves a contribution as it is unless some part of it has moved by more than this.
SETTLED = 0.02
# At most so many of a commit's ratings are set aside to test the model.
TESTED_PER_COMMIT = 16

Pair = tuple[int, int]


class Profiles:
    """Some users' learned state during one transaction, as arrays with a row for each user."""

    def __init__(self, transaction: Transaction, replica: Replica, users: Collection[int]) -> None:
        self._transaction = transaction
        self._replica = replica
        self._model = replica.model
        self._scale = replica.library.settings.scale
        self._users: Keys = np.array(sorted(users), np.int64)
        stored = PROFILES.read(replica.library.store, users)
        self._before = [stored.get(user) or Profile() for user in self._users.tolist()]
        self._offsets: Floats = np.array([profile.offset for profile in self._before])
        self._counts: Floats = np.array([profile.topic_counts for profile in self._before]).reshape(-1, TOPICS)
        self._added = self._removed = Contributions.unpack([], [])
        self._test_sample: list[Pair] = []
        self._unrated: Counter[int] = Counter()  # the change in each user's interactions that imply no rating

    def replace(self, changes: Mapping[Pair, tuple[Rating | None, Rating | None]]) -> None:
        """Takes back what the changed ratings contributed, and runs the E step on their new values."""
        before = {pair: old.value if old else None for pair, (old, _) in changes.items()}
        now = {pair: new.value if new else None for pair, (_, new) in changes.items()}
        for (user, _), (old, new) in changes.items():
            if (old and old.interaction) or (new and new.interaction):
                self._unrated[user] += _is_unrated(new) - _is_unrated(old)
        changed = [pair for pair, value in before.items() if value != now[pair]]
        withdrawn = [pair for pair in changed if before[pair] is not None]
        self._withdraw(withdrawn, _unpacked(withdrawn, CONTRIBUTIONS.read(self._replica.library.store, withdrawn)))

        values = {pair: value for pair in changed if (value := now[pair]) is not None}
        known = online_em.Raters(self._offsets, self._counts)
        added, self._offsets = online_em.e_step(self._model, self._replica.catalog, self._ratings(values), known)
        self._contribute(list(values), added)
        self._test_sample = list(values)[:: 1 + len(values) // TESTED_PER_COMMIT]

    def revisit(self) -> None:
        """Runs the E step afresh on all these users' ratings."""
        stored = RATINGS.scan(self._replica.library.store, self._users.tolist())
        values = {pair: rating.value for pair, rating in stored.items() if rating.value is not None}
        fresh, self._offsets = online_em.revisit(self._model, self._replica.catalog, self._ratings(values), self._users)
        old = _unpacked(list(values), CONTRIBUTIONS.scan(self._replica.library.store, self._users.tolist()))
        moved = (abs(fresh.values.astype(float) - old.values) > SETTLED).any(1)
        pairs = [pair for pair, has_moved in zip(values, moved.tolist(), strict=True) if has_moved]
        self._withdraw(pairs, old[moved])
        self._contribute(pairs, fresh[moved])

    def close(self, pending: Counter[int]) -> tuple[Delta, Counter[str]]:
        """Writes the profiles. Returns the change to the statistics, and that to the partition's totals."""
        profiles = self._transaction[PROFILES]
        totals = Counter[str]()
        rows = zip(self._users.tolist(), self._before, self._offsets.tolist(), self._counts.tolist(), strict=True)
        for user, before, offset, counts in rows:
            ratings = round(sum(counts))
            waiting = before.pending + pending[user]
            unrated = before.unrated + self._unrated[user]
            after = Profile(
                self._transaction.number, ratings, waiting, offset if ratings else 0, tuple(counts), unrated
            )
            profiles[user] = None if after.is_empty else after
            totals["users"] += before.is_empty - after.is_empty
        totals["ratings"] = len(self._added.images) - len(self._removed.images)
        totals["pending"] = pending.total()
        delta = Delta(
            (self._added.images, self._added.values), (self._removed.images, self._removed.values), self._test_sample
        )
        return delta, totals

    def turnover(self) -> tuple[list[int], list[int]]:
        """The users who have their first rating or interaction now, and those who have lost their last."""
        had = np.array([profile.ratings + profile.unrated > 0 for profile in self._before], bool)
        unrated = [
            each.unrated + self._unrated[user] for user, each in zip(self._users.tolist(), self._before, strict=True)
        ]
        has = self._counts.sum(1).round() + unrated > 0
        return self._users[has & ~had].tolist(), self._users[had & ~has].tolist()

    def shares(self) -> Floats:
        """The change in each topic's number of users. A user is split among topics as their ratings are."""
        before = np.array([profile.topic_counts for profile in self._before]).reshape(-1, TOPICS)
        now, then = (counts / counts.sum(1, keepdims=True).clip(min=1) for counts in (self._counts, before))
        change: Floats = (now - then).sum(0)
        return change

    def _ratings(self, values: Mapping[Pair, float]) -> online_em.Ratings:
        raters, images = self._columns(list(values))
        return online_em.Ratings(
            raters, images, self._scale.standardise(np.array(list(values.values()))), self._scale.likes
        )

    def _columns(self, pairs: Sequence[Pair]) -> tuple[Keys, Keys]:
        users, images = np.fromiter(chain.from_iterable(pairs), np.int64, 2 * len(pairs)).reshape(-1, 2).T
        return np.searchsorted(self._users, users), images

    def _withdraw(self, pairs: Sequence[Pair], contributions: Contributions) -> None:
        self._removed = contributions
        self._counts -= sum_by(self._columns(pairs)[0], contributions.posteriors, len(self._users))
        self._transaction[CONTRIBUTIONS].written.update(dict.fromkeys(pairs))

    def _contribute(self, pairs: Sequence[Pair], contributions: Contributions) -> None:
        self._added = contributions
        self._counts += sum_by(self._columns(pairs)[0], contributions.posteriors, len(self._users))
        self._transaction[CONTRIBUTIONS].written.update(zip(pairs, contributions.pack(), strict=True))


def _is_unrated(rating: Rating | None) -> bool:
    return rating is not None and rating.stands and rating.value is None


def _unpacked(pairs: Sequence[Pair], rows: Mapping[Pair, bytes]) -> Contributions:
    return Contributions.unpack([image for _, image in pairs], [rows[pair] for pair in pairs])
