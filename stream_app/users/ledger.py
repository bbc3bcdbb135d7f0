"""The facts about users and their ratings: who has done what with which image."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from stream_app.catalog.replica import Replica
from stream_app.catalog.tables import ImageName
from stream_app.core import clock
from stream_app.core.actions import Action, Rating, interaction_row, row_of
from stream_app.core.events import (
    Event,
    Feedback,
    Interacted,
    Moved,
    PersonKnown,
    Rated,
    RatingEvent,
    UserExpired,
    UserNamed,
    UserReviewed,
    action_of,
    moved,
)
from stream_app.core.interactions import APPROVALS
from stream_app.core.people import Person
from stream_app.core.spelling import composed
from stream_app.core.versions import Stamp, place
from stream_app.library.tables import Tombstone
from stream_app.library.tombstones import TombstoneQueue
from stream_app.library.transaction import Transaction
from stream_app.users.outcomes import OutcomeLedger
from stream_app.users.people import People
from stream_app.users.rows import RatingRows
from stream_app.users.tables import ACTIVITY_GRAIN, USERS, User

_GIVEN = Rated, Interacted


class RatingLedger:
    """The changes that one transaction makes to users and ratings. Publish `outgoing` before the commit."""

    def __init__(self, transaction: Transaction, replica: Replica, partition: int, keys: int) -> None:
        self.keys = keys
        self.erasures = 0
        self.outgoing: list[Event] = []
        self._tombstones = TombstoneQueue(transaction, partition)
        self.rows = RatingRows(transaction, replica.library.store, partition, self._tombstones)
        self._outcomes = OutcomeLedger(transaction, replica.library, partition)
        self._library = replica.library
        self._catalog = replica.catalog
        self._partition = partition
        self._scale = replica.library.settings.scale
        self._users = transaction[USERS]
        self._people = People(replica.library)
        self._now = clock.stamp()

    def admit(self, arrivals: Mapping[str, int]) -> None:
        """Moves pending ratings to the images that have arrived, given as composed ids with their keys."""
        waiting = [(user, id_) for user, id_ in self.rows.waiting_for(arrivals) if id_ in arrivals]
        self.rows.prefetch([*waiting, *((user, arrivals[id_]) for user, id_ in waiting)])
        for user, id_ in waiting:
            if row := self.rows.get(user, id_):
                if known := self.rows.get(user, arrivals[id_]):
                    row = self._row([*self._actions(known), *self._actions(row)], row.imported or known.imported)
                self.rows.put(user, arrivals[id_], row)
                self.rows.put(user, id_, None)

    def apply(self, events: Sequence[RatingEvent], images: Mapping[str, int]) -> None:
        """Applies events. `images` has the key of each image id in them that has arrived."""
        ids = {event.user for event in events if not isinstance(event, (Moved, UserReviewed))}
        hashes = {id_: self._library.user_hash(id_) for id_ in ids}
        owners = [event.to if isinstance(event, (Moved, UserReviewed)) else hashes[event.user] for event in events]
        users = self._look_up([*dict.fromkeys(owners)], hashes)
        named: list[Any] = [getattr(event, "image", "") for event in events]
        names = [images[id_] if id_ in images else composed(id_) for id_ in named]
        self.rows.prefetch((users[hashed].key, name) for hashed, name in zip(owners, names, strict=True) if name != "")
        plain = {hashed for hashed, user in users.items() if user.is_plain}
        active: dict[str, str] = {}  # the ids of the users whose first actions are stored, and who are yet to show it
        for hashed, image, event in zip(owners, names, events, strict=True):
            if hashed in plain and isinstance(event, _GIVEN) and self._has_added_first(users[hashed].key, image, event):
                active.setdefault(hashed, event.user)
                continue
            user = self._active(users[hashed], active.pop(hashed)) if hashed in active else users[hashed]
            users[hashed] = user = self._after(hashed, user, image, event)
            (plain.add if user.is_plain else plain.discard)(hashed)
        users |= {hashed: self._active(users[hashed], id_) for hashed, id_ in active.items()}
        self._outcomes.count(users)
        for hashed, user in users.items():
            if (row := user if user.active else None) != self._users[hashed]:
                self._users[hashed] = row
                if row and row.id is None:
                    self._tombstones.add(Tombstone("user", hashed, user.active))

    def close(self) -> None:
        """Drops the tombstones that have become too many."""
        oldest = self._tombstones.close()
        self.rows.drop(oldest)
        users = [(each.row, each.time) for each in oldest if isinstance(each.row, str)]
        self._users.prefetch(hashed for hashed, _ in users)
        for hashed, active in users:
            user = self._users[hashed]
            if user and user.id is None and user.active == active and not self.rows.of_user(user.key):
                self._users[hashed] = None

    def _look_up(self, hashes: list[str], hashes_by_id: Mapping[str, str]) -> dict[str, User]:
        """The users with these hashes. A new one has a key, but is stored only once they have been `active`."""
        self._users.prefetch(hashes)
        users = {hashed: self._users[hashed] or self._new_user() for hashed in hashes}
        unusual = [hashed for hashed, user in users.items() if not user.is_usual]
        aliases = [self._people.hashes_of(id_) for id_, hashed in hashes_by_id.items() if not users[hashed].is_usual]
        self._people.rows.prefetch([*unusual, *(each for own in aliases for each in own[1:])])
        for own in aliases:
            if own[1:] and (others := self._people.unite(own)):
                self.outgoing.append(PersonKnown(hash=own[0], aliases=others))
        return users | {hashed: users[hashed].replace(has_changes=self._has_changes(hashed)) for hashed in unusual}

    def _new_user(self) -> User:
        user = User(self._library.user_key(self._partition, self.keys))
        self.keys += 1
        self.rows.assume_none(user.key)
        return user

    def _has_added_first(self, user: int, image: ImageName, event: Rated | Interacted) -> bool:
        """Stores a user's first action with a known image, and tells whether this is one. Most events are."""
        if not isinstance(image, int):
            return False
        time = event.time
        if event.by or event.stated or event.imported or (event.arrived is not None and event.arrived < time):
            return False
        if isinstance(event, Rated):
            row = Rating(event.rating, time)
        else:
            row = interaction_row(event.interaction, time, self._scale)
        if is_first := self.rows.add_first(user, image, row):
            self._outcomes.note(user, event)
        return is_first

    def _after(self, hashed: str, user: User, image: ImageName, event: RatingEvent) -> User:
        match event:
            case UserExpired():
                return self._expired(user) if user.id and user.active == event.active else user
            case UserReviewed():
                return self._reviewed(hashed, user, event.erased_now)
            case UserNamed():
                if not self._people.account(hashed, Stamp(event.time, -1)):
                    return user
                return self._active(user.replace(named=max(user.named, event.time)), event.user)
        return self._acted(hashed, user, image, event)

    def _acted(self, hashed: str, user: User, image: ImageName, event: Feedback | Moved) -> User:
        """Stores an action, passes it on to the account that holds it, or drops it if it is from before an erasure."""
        old = self.rows.get(user.key, image)
        actions = self._actions(old)
        stamps = [action.stamp for action in actions]
        author = account = hashed
        if event.by or not user.is_usual:
            author = self._people.canonical(event.by or hashed)
            stamps += [Stamp(user.expired, -1), *(change.stamp for _, change in self._people.changes(author))]
        stamp = place(event, stamps)
        action = action_of(event, stamp, self._scale)
        if event.by or not user.is_usual:
            is_shut_out = event.is_table_row and self._people[author].had_imports
            account = "" if is_shut_out else self._people.account(author, stamp) or ""
        if not account:
            if self._people[hashed].erased is not None:
                self._note_erased(author, [(action, event.imported)])
        elif account != hashed:
            passed_on = moved(account, event.image, action._replace(by=author), event.imported)
            self.outgoing.append(passed_on.replace(time=event.time, arrived=event.arrived, stated=event.stated))
        elif stamp.time > user.expired:
            action = action._replace(by=author) if author != hashed else action
            self.rows.put(user.key, image, self._with_action(old, actions, action, event))
            self._outcomes.note(user.key, event)
            return self._active(user, event.user if isinstance(event, _GIVEN) else None)
        return user

    def _with_action(
        self, old: Rating | None, actions: Sequence[Action], action: Action, event: Feedback | Moved
    ) -> Rating | None:
        imported = old.imported if old else ()
        if event.imported:
            if any(each.stamp.stated == action.stamp.stated for each in actions):  # The table lists the pair twice.
                imported = tuple(dict.fromkeys(imported + event.imported))
            elif event.is_table_row and event.imported[0] in imported:
                return old  # The file was edited elsewhere, and this row is as it was.
            elif not imported or action > actions[-1]:
                imported = event.imported
        if event.is_untimed:
            actions = [each for each in actions if not _contradicts(each, action)]
        return self._row([*actions, action], imported)

    def _reviewed(self, hashed: str, user: User, erased_now: int | None) -> User:
        """Passes on the user's actions that have become another account's, and removes those that are erased."""
        erased = defaultdict(list)
        has_lost = has_acted = has_rows = False
        for image, row in self.rows.of_user(user.key).items():
            kept = []
            for action in self._actions(row):
                author = self._people.canonical(action.by or hashed)
                stamp = Stamp(erased_now, -1) if erased_now and action.time > self._now else action.stamp
                account = self._people.account(author, stamp)
                # An action that a late merge shows never to have been theirs takes none of their outcomes along.
                has_lost |= account != hashed and (author == hashed or not account or self._people.is_merged(hashed))
                if account == hashed:
                    kept.append(action._replace(by="" if author == hashed else author))
                elif account:
                    id_ = self._catalog.ids[image] if isinstance(image, int) else image
                    self.outgoing.append(moved(account, id_, action._replace(by=author), row.imported))
                else:
                    erased[author].append((action, row.imported))
            self.rows.put(user.key, image, self._row(kept, row.imported) if kept else None)
            has_rows |= bool(kept)
            has_acted |= not all(action.is_deletion for action in kept)
        if has_lost:
            self._outcomes.forget(user.key)
        for author, actions in erased.items():
            self._note_erased(author, actions)
        if user.named >= 0 and not self._people.account(hashed, Stamp(user.named, -1)):
            user = user.replace(named=-1)
        after = user.replace(id=user.id if has_acted or user.named >= 0 else None)
        self.erasures += bool(erased or (user.id and not after.id and self._people[hashed].erased is not None))
        if user.active and not (has_rows or after.id):
            after = self._new_user()  # Nothing that is left under the old key leads back to them.
        return after.replace(has_changes=self._has_changes(hashed))

    def _note_erased(self, author: str, erased: Sequence[tuple[Action, tuple[float, ...]]]) -> None:
        """Tells the library partition of the erased actions that could pass for new ones if they came again."""
        erasures = [change.time for _, change in self._people.changes(author) if not change.into]
        times = tuple(
            action.stamp.stated
            for action, _ in erased
            if action.lead < 0
            or action.time > self._now
            or any(action.time <= erasure < action.stamp.stated for erasure in erasures)
        )
        known = self._people[author]
        learned = Person(erased_times=times, had_imports=any(imported for _, imported in erased))
        if known.joined(learned) != known:
            self.outgoing.append(PersonKnown(hash=author, person=Person().joined(learned)))

    def _expired(self, user: User) -> User:
        """The user after expiry, which shuts out their old ratings for a while, and nothing new."""
        rows = self.rows.of_user(user.key)
        for image in rows:
            self.rows.put(user.key, image, None)
        self._outcomes.forget(user.key)
        self.erasures += 1
        latest = max((action.time for row in rows.values() for action in self._actions(row)), default=0)
        return self._new_user().replace(active=user.active, has_changes=user.has_changes, expired=latest)

    def _actions(self, row: Rating | None) -> Sequence[Action]:
        return row.actions_on(self._scale) if row else ()

    def _row(self, actions: Iterable[Action], imported: tuple[float, ...]) -> Rating:
        row = row_of(actions, self._scale, self._people.holders)
        return row.replace(imported=imported) if imported else row

    def _has_changes(self, hashed: str) -> bool:
        return self._people.canonical(hashed) != hashed or bool(self._people[hashed].changes)

    def _active(self, user: User, id_: str | None = None) -> User:
        """The user after a write, which gives a new one their id."""
        if user.id is None and id_:
            user = user.replace(id=id_)
        return user.replace(active=self._now) if abs(self._now - user.active) > ACTIVITY_GRAIN else user


def _contradicts(earlier: Action, later: Action) -> bool:
    """Whether two rows of one batch or table cannot both hold: two ratings, or a dislike and an approval."""
    kinds = {earlier.kind, later.kind}
    is_opposed = kinds == {"rating"} or ("dislike" in kinds and not kinds.isdisjoint(APPROVALS))
    return is_opposed and (earlier.stamp, earlier.is_deletion, earlier.by) == (later.stamp, False, later.by)
