"""The facts about ratings: who gave what to which image, where the latest time wins."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from stream_app import clock
from stream_app.events import (
    Moved,
    OfAnImage,
    Rated,
    RatingDeleted,
    RatingEvent,
    UserErased,
    UserExpired,
    UserMerged,
    UserNamed,
)
from stream_app.replica import Replica
from stream_app.storage.layout import ACTIVITY_GRAIN, PENDING, RATINGS, USERS, WAITING, Rating, User
from stream_app.storage.store import Store
from stream_app.storage.transaction import Transaction

# Users who merge into each other at the same moment would otherwise pass their ratings round for ever.
MOST_HOPS = 8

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
    `moved` must be published before the commit.
    """

    def __init__(self, transaction: Transaction, replica: Replica, partition: int, waiting: Waiting, keys: int) -> None:
        self.keys, self.erasures = keys, 0
        self.before: dict[tuple[int, int], float | None] = {}
        self.pending: Counter[int] = Counter()
        self.moved: list[Moved] = []
        self._library, self._partition, self._waiting = replica.library, partition, waiting
        self._ids, self._likes = replica.catalog.ids, replica.library.settings.scale.likes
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
        hashes = {user: self._library.user_hash(user) for user in {e.user for e in events if not isinstance(e, Moved)}}
        owned = [(event.to if isinstance(event, Moved) else hashes[event.user], event) for event in events]
        self._users.prefetch({hashed for hashed, _ in owned})
        users, now = {hashed: self._users[hashed] or self._enrol() for hashed in dict(owned)}, clock.stamp()
        known = {hashed: user.key for hashed, user in users.items() if self._users[hashed]}
        self._ratings.prefetch(
            (known[hashed], images[event.image])
            for hashed, event in owned
            if hashed in known and isinstance(event, OfAnImage) and event.image in images
        )
        for hashed, event in owned:
            user = users[hashed]
            if type(event) is Rated and (image := images.get(event.image)) is not None and _is_usual(user, now):
                # Nearly every event is of this kind, so it takes the shortest way.
                old = self._ratings[user.key, image]
                self._put(user.key, image, _settle(old, Rating(event.rating, event.time), self._likes))
            elif isinstance(event, UserExpired):
                user = self._erased(user, 0, outright=True) if user.id and user.active == event.active else user
            elif isinstance(event, UserErased):
                user = self._erased(user, event.time, event.outright) if _admits(user, event) else user
            elif _admits(user, event):
                user = self._heard(user, event, images)
                user = user.but(active=now) if now - user.active > ACTIVITY_GRAIN else user
            users[hashed] = user
        self._users.written |= {hashed: user for hashed, user in users.items() if user != self._users[hashed]}

    def _heard(self, user: User, event: OfAnImage | UserMerged | UserNamed, images: Mapping[str, int]) -> User:
        if isinstance(event, UserMerged):
            return self._merged(user, self._library.user_hash(event.into))
        if not isinstance(event, UserNamed):
            image = images.get(event.image)
            old = self._pending[user.key, event.image] if image is None else self._ratings[user.key, image]
            settled = _settle(old, _stated(event, old), self._likes)
            new: Rating | None = settled
            hops = event.hops if isinstance(event, Moved) else 0
            if user.into and hops < MOST_HOPS and new != old:
                self.moved.append(
                    Moved(to=user.into, image=event.image, rating=settled.value, time=settled.time, hops=hops + 1)
                )
                new = _tombstone(settled)
            if image is None:
                self._put_pending(user.key, event.image, new)
            else:
                self._put(user.key, image, new)
        if user.id is None and not user.into and isinstance(event, Rated | UserNamed):
            return user.but(id=event.user)
        return user

    def _merged(self, user: User, into: str) -> User:
        """The user's own deletions stay here, to shut out late duplicates, and take nothing from the account."""
        for (_, image), rating in self._ratings.rows(user.key).items():
            self._move(into, self._ids[image], rating)
            self._put(user.key, image, _tombstone(rating))
        for (_, id_), rating in self._pending.rows(user.key).items():
            self._move(into, id_, rating)
            self._put_pending(user.key, id_, _tombstone(rating))
        return user.but(id=None, into=into)

    def _move(self, into: str, image: str, rating: Rating) -> None:
        if rating.value is not None:
            self.moved.append(Moved(to=into, image=image, rating=rating.value, time=rating.time))

    def _enrol(self) -> User:
        user = User(self._library.user_key(self._partition, self.keys), id=None)
        self.keys += 1
        self._ratings.assume_empty(user.key)
        self._pending.assume_empty(user.key)
        return user

    def _erased(self, user: User, time: int, outright: bool) -> User:
        ratings, pending = self._ratings.rows(user.key), self._pending.rows(user.key)
        latest = max((rating.time for rating in (*ratings.values(), *pending.values())), default=0)
        time = max(time, (user.erased or 0) + outright, latest if outright else 0)
        for (_, image), rating in ratings.items():
            self._put(user.key, image, rating if rating.time > time else None)
        for (_, id_), rating in pending.items():
            self._put_pending(user.key, id_, rating if rating.time > time else None)
        self.erasures += 1
        # With a new key, nothing that is left under the old one leads back to the user.
        return user.but(erased=time) if latest > time else self._enrol().but(erased=time)

    def _put(self, user: int, image: int, rating: Rating | None) -> None:
        if (old := self._ratings[pair := (user, image)]) != rating:
            self.before.setdefault(pair, old.value if old else None)
            self._ratings.written[pair] = rating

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


def _is_usual(user: User, now: int) -> bool:
    return user.id is not None and user.erased is None and now - user.active <= ACTIVITY_GRAIN


def _admits(user: User, event: OfAnImage | UserErased | UserMerged | UserNamed) -> bool:
    if isinstance(event, Moved) and user.erased is not None and not (user.id or user.into):
        return False  # It came by an old id of an account that is gone.
    return user.erased is None or event.time > user.erased or _is_outright(event)


def _is_outright(event: RatingEvent) -> bool:
    return isinstance(event, RatingDeleted | UserErased) and event.outright


def _stated(event: OfAnImage, old: Rating | None) -> Rating:
    if not isinstance(event, RatingDeleted) and event.rating is not None:
        return Rating(event.rating, event.time)
    # No retry of the rating that it removes may get past the tombstone.
    time = max(old.time, event.time) if old and _is_outright(event) else event.time
    return Rating(None, time, deleted=time)


def _tombstone(rating: Rating) -> Rating | None:
    return Rating(None, rating.deleted, rating.deleted) if rating.deleted >= 0 else None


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
