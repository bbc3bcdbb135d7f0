"""A partition's stored ratings during one transaction: those of known images, and those that wait for theirs."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import cast

from stream_app.catalog.tables import ImageName
from stream_app.core.actions import Rating
from stream_app.core.scale import Scale
from stream_app.library.tables import Tombstone, group_of
from stream_app.library.tombstones import TombstoneQueue
from stream_app.library.transaction import Transaction
from stream_app.storage.store import Store
from stream_app.users.activity import Changes
from stream_app.users.tables import PENDING, RATINGS, WAITING


class RatingRows:
    """The stored ratings during one transaction, and a note of what the models must then learn.

    `before` holds, for each user and image key whose row has changed, the row that it had, if any. `pending` holds
    the change in each user's number of pending ratings, and `waiting` that in the rows of WAITING.
    """

    def __init__(self, transaction: Transaction, store: Store, partition: int, tombstones: TombstoneQueue) -> None:
        self.before: dict[tuple[int, int], Rating | None] = {}
        self.pending: Counter[int] = Counter()
        self.waiting = 0
        self._store = store
        self._partition = partition
        self._tombstones = tombstones
        self._ratings = transaction[RATINGS]
        self._pending = transaction[PENDING]
        self._index = transaction[WAITING]

    def prefetch(self, pairs: Iterable[tuple[int, ImageName]]) -> None:
        pairs = list(pairs)
        known = [pair for pair in pairs if isinstance(pair[1], int)]
        self._ratings.prefetch(cast("list[tuple[int, int]]", known))
        if len(known) < len(pairs):
            self._pending.prefetch((user, image) for user, image in pairs if isinstance(image, str))

    def assume_none(self, user: int) -> None:
        self._ratings.assume_empty(user)
        self._pending.assume_empty(user)

    def get(self, user: int, image: ImageName) -> Rating | None:
        return self._ratings[user, image] if isinstance(image, int) else self._pending[user, image]

    def of_user(self, user: int) -> Mapping[ImageName, Rating]:
        rows: dict[ImageName, Rating] = {image: rating for (_, image), rating in self._ratings.rows(user).items()}
        return rows | {id_: rating for (_, id_), rating in self._pending.rows(user).items()}

    def waiting_for(self, ids: Iterable[str]) -> list[tuple[int, str]]:
        """The users who had rated these ids before this transaction, each with the id."""
        rows = WAITING.scan(self._store, [group_of(self._partition, id_) for id_ in ids])
        return [(user, id_) for (_, user), id_ in rows.items()]

    def add_first(self, user: int, image: int, rating: Rating) -> bool:
        """Stores a standing row if there is none, without the checks of `put`, and tells whether it did."""
        pair = user, image
        if self._ratings[pair]:
            return False
        self.before.setdefault(pair, None)
        self._ratings.written[pair] = rating
        return True

    def put(self, user: int, image: ImageName, rating: Rating | None) -> None:
        old = self.get(user, image)
        if isinstance(image, int):
            self._put_known((user, image), old, rating)
        elif old != rating:
            group = group_of(self._partition, image)
            self.pending[user] += _stands(rating) - _stands(old)
            self.waiting += bool(rating) - bool(old)
            self._pending[user, image] = rating
            self._index[group, user] = image if rating else None
            if rating and _is_new_tombstone(rating, old):
                self._tombstones.add(Tombstone("pending", (user, group), rating.time))

    def changes(self, scale: Scale) -> Changes:
        """The rows of known images that have changed."""
        return Changes.of(self.before, [*map(self._ratings.written.__getitem__, self.before)], scale)

    def drop(self, tombstones: list[Tombstone]) -> None:
        """Removes those of the tombstones that nothing has replaced."""
        rows = [(each, *each.row) for each in tombstones if isinstance(each.row, tuple)]
        self._index.prefetch((group, user) for each, user, group in rows if each.kind == "pending")
        named = [
            (each.time, user, image)
            for each, user, number in rows
            if (image := number if each.kind == "rating" else self._index[number, user]) is not None
        ]
        self.prefetch((user, image) for _, user, image in named)
        for time, user, image in named:
            if (rating := self.get(user, image)) and not rating.stands and rating.time == time:
                self.put(user, image, None)

    def _put_known(self, row: tuple[int, int], old: Rating | None, rating: Rating | None) -> None:
        if old != rating:
            self.before.setdefault(row, old)
            self._ratings.written[row] = rating
            if rating and _is_new_tombstone(rating, old):
                self._tombstones.add(Tombstone("rating", row, rating.time))


def _is_new_tombstone(rating: Rating, old: Rating | None) -> bool:
    return not rating.stands and not (old and not old.stands and old.time == rating.time)


def _stands(rating: Rating | None) -> bool:
    return rating is not None and rating.stands
