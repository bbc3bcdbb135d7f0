"""The facts about ratings: who gave what to which image, where the latest time wins."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from stream_app.events import Rated, RatingDeleted, RatingEvent, UserErased
from stream_app.library import Library
from stream_app.storage.layout import PENDING, RATINGS, USERS, WAITING, Rating, User
from stream_app.storage.store import Store
from stream_app.storage.transaction import Transaction

Waiting = defaultdict[str, set[int]]
"""For each image id that has not arrived, the keys of the users who have rated it."""


def waiting_in(store: Store, partition: int) -> Waiting:
    waiting: Waiting = defaultdict(set)
    for _, name in WAITING.scan(store, [partition]):
        user, _, image = name.partition(":")
        waiting[image].add(int(user))
    return waiting


class RatingLedger:
    """Applies the rating events of one transaction, and notes what the models must then learn.

    `before` holds, for each user and image key whose rating has changed, the value that it had, if any.
    `pending` holds the change in each user's number of pending ratings.
    """

    def __init__(self, transaction: Transaction, library: Library, partition: int, waiting: Waiting, keys: int) -> None:
        self.keys = keys
        self.before: dict[tuple[int, int], float | None] = {}
        self.pending: Counter[int] = Counter()
        self._library, self._partition, self._waiting = library, partition, waiting
        self._likes = library.settings.scale.likes
        self._users, self._ratings = transaction[USERS], transaction[RATINGS]
        self._pending, self._waiting_rows = transaction[PENDING], transaction[WAITING]

    def admit(self, arrivals: Iterable[tuple[str, int]]) -> None:
        """Moves pending ratings to the images that have arrived, given as ids with their keys."""
        for id_, image in arrivals:
            for user in list(self._waiting.get(id_, ())):
                if pending := self._pending[user, id_]:
                    self._put(user, image, _settle(self._ratings[user, image], pending, self._likes))
                self._put_pending(user, id_, None)

    def apply(self, events: Sequence[RatingEvent], images: Mapping[str, int]) -> None:
        """`images` has the key of each image id in the events that has arrived."""
        hashes = {user: self._library.user_hash(user) for user in {event.user for event in events}}
        self._users.prefetch(hashes.values())
        self._ratings.prefetch(
            (user.key, images[event.image])
            for event in events
            if not isinstance(event, UserErased) and event.image in images and (user := self._users[hashes[event.user]])
        )
        for event in events:
            hashed = hashes[event.user]
            user = self._users[hashed] or self._enrol(hashed)
            if isinstance(event, UserErased):
                self._users[hashed] = self._erased(user, event)
                continue
            if user.erased is not None and event.time <= user.erased:
                continue
            if user.id is None and isinstance(event, Rated):
                self._users[hashed] = user.but(id=event.user)
            if (image := images.get(event.image)) is not None:
                self._put(user.key, image, self._after(self._ratings[user.key, image], event))
            else:
                self._put_pending(user.key, event.image, self._after(self._pending[user.key, event.image], event))

    def _after(self, old: Rating | None, event: Rated | RatingDeleted) -> Rating:
        if isinstance(event, Rated):
            return _settle(old, Rating(event.rating, event.time), self._likes)
        # No retry of the rating that it removes may get past the tombstone.
        time = max(old.time, event.time) if old and event.outright and event.time > old.deleted else event.time
        return _settle(old, Rating(None, time, deleted=time), self._likes)

    def _enrol(self, hashed: str) -> User:
        user = self._users[hashed] = User(self._library.user_key(self._partition, self.keys), id=None)
        self.keys += 1
        self._ratings.assume_empty(user.key)
        self._pending.assume_empty(user.key)
        return user

    def _erased(self, user: User, event: UserErased) -> User:
        if user.erased is not None and event.time <= user.erased:
            return user
        ratings, pending = self._ratings.rows(user.key), self._pending.rows(user.key)
        times = [rating.time for rating in (*ratings.values(), *pending.values())]
        time = max([event.time, *times]) if event.outright else event.time
        for (_, image), rating in ratings.items():
            self._put(user.key, image, rating if rating.time > time else None)
        for (_, id_), rating in pending.items():
            self._put_pending(user.key, id_, rating if rating.time > time else None)
        return User(user.key, id=user.id if max(times, default=0) > time else None, erased=time)

    def _put(self, user: int, image: int, rating: Rating | None) -> None:
        if (old := self._ratings[user, image]) != rating:
            self.before.setdefault((user, image), old.value if old else None)
            self._ratings[user, image] = rating

    def _put_pending(self, user: int, id_: str, rating: Rating | None) -> None:
        self.pending[user] += _stands(rating) - _stands(self._pending[user, id_])
        self._pending[user, id_] = rating
        self._waiting_rows[self._partition, f"{user}:{id_}"] = True if rating else None
        if rating:
            self._waiting[id_].add(user)
        else:
            self._waiting[id_].discard(user)
            if not self._waiting[id_]:
                del self._waiting[id_]


def _settle(old: Rating | None, new: Rating, likes: bool) -> Rating:
    """Which of two ratings or tombstones stands, where `new` is the later in the log.

    The later time wins, and a tombstone wins a tie. A like outranks a showing without one, whichever is the later.
    """
    if old is None:
        return new
    deleted = max(old.deleted, new.deleted)
    standing = [each for each in (new, old) if each.value is not None and each.time > deleted]
    best = max(standing, key=lambda each: (likes and each.value, each.time), default=Rating(None, deleted))
    return best if best.deleted == deleted else best.but(deleted=deleted)


def _stands(rating: Rating | None) -> bool:
    return rating is not None and rating.value is not None
