"""The facts about ratings: who gave what to which image, where the latest time wins."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from stream_app.events import Rated, RatingEvent, UserErased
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
                self._users[hashed] = self._erased(user, event.time)
                continue
            if user.erased is not None and event.time <= user.erased:
                continue
            rating = Rating(event.rating if isinstance(event, Rated) else None, event.time)
            if user.id is None and rating.value is not None:
                self._users[hashed] = user.but(id=event.user)
            if (image := images.get(event.image)) is not None:
                self._put(user.key, image, _settle(self._ratings[user.key, image], rating, self._likes))
            else:
                settled = _settle(self._pending[user.key, event.image], rating, self._likes)
                self._put_pending(user.key, event.image, settled)

    def _enrol(self, hashed: str) -> User:
        user = self._users[hashed] = User(self._library.user_key(self._partition, self.keys), id=None)
        self.keys += 1
        self._ratings.assume_empty(user.key)
        self._pending.assume_empty(user.key)
        return user

    def _erased(self, user: User, time: int) -> User:
        ratings, pending = self._ratings.rows(user.key), self._pending.rows(user.key)
        for _, image in ratings:
            self._put(user.key, image, None)
        for _, id_ in pending:
            self._put_pending(user.key, id_, None)
        times = [rating.time for rating in (*ratings.values(), *pending.values())]
        return User(user.key, id=None, erased=max(time, user.erased or time, *times))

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
    """Which of two ratings stands, where `new` is the later in the log.

    A deletion removes even a rating from a client whose clock is ahead, and no retry of that rating
    gets past its tombstone. A like outranks a showing without one, whichever is the later.
    """
    if new.value is None:
        time = max(old.time, new.time) if old else new.time
        return Rating(None, time, deleted=time)
    if old is None:
        return new
    if new.time <= old.deleted:
        return old
    if likes and old.value is not None and old.value != new.value:
        return Rating(1.0, max(old.time, new.time), old.deleted)
    return new.but(deleted=max(old.deleted, new.deleted)) if new.time >= old.time else old


def _stands(rating: Rating | None) -> bool:
    return rating is not None and rating.value is not None
