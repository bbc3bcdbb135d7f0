"""The facts about people: who has merged into whom, and who was erased."""

import zlib
from collections.abc import Sequence

from stream_app.core import clock
from stream_app.core.events import (
    FormerSecret,
    PersonEvent,
    PersonKnown,
    UserErased,
    UserMerged,
    UserNamed,
    UserReviewed,
)
from stream_app.core.people import Change, Person
from stream_app.core.spelling import composed
from stream_app.core.versions import Stamp, Write, place
from stream_app.library.library import Library
from stream_app.library.tables import group_of_hash
from stream_app.library.transaction import Transaction
from stream_app.users.people import People
from stream_app.users.tables import FORMER_SECRETS, PEOPLE, PREDECESSORS, USERS


class PeopleLedger(People):
    """The changes that one transaction makes to the people. It moves and removes nothing that they have done.

    `reviews` names those whose ratings and selections may now be another's or erased, and `names` the accounts that
    were merged into. `erased` has the hash of each person who was erased, with their id if it is known.
    """

    def __init__(self, transaction: Transaction, library: Library) -> None:
        super().__init__(library, transaction[PEOPLE])
        self.reviews: list[UserReviewed] = []
        self.names: list[UserNamed] = []
        self.erased: dict[str, str | None] = {}
        self._predecessors = transaction[PREDECESSORS]
        self._transaction = transaction

    def apply(self, event: PersonEvent) -> None:
        match event:
            case UserMerged():
                self._merge(event)
            case UserErased():
                self._erase(event)
            case PersonKnown():
                self.unite([event.hash, *event.aliases])
                self.learn(self.canonical(event.hash), event.person)
            case FormerSecret():
                self._transaction[FORMER_SECRETS][event.secret.hex()] = event.secret
                self._secrets.append(event.secret)

    def unite(self, hashes: Sequence[str]) -> list[str]:
        others = super().unite(hashes)
        if others:
            own = self.canonical(hashes[0])
            self._predecessors.written |= {(group_of_hash(own), other): True for other in others}
            self._review({*others, *self._reach(own)})
            if self[own].erased is not None:
                self._note_erasure(own)
        return others

    def unite_all(self) -> None:
        """Finds the users of whom a restored archive knows something under another hash."""
        hashes = [self.hashes_of(user.id) for user in USERS.scan(self._library.store).values() if user.id]
        self.rows.prefetch(each for own in hashes for each in own[1:])
        for own in hashes:
            if any(self.rows[each] for each in own[1:]):
                self.unite(own)

    def learn(self, hashed: str, person: Person) -> None:
        """Adds to what is known of a person."""
        before, known = self[hashed], self.changes(hashed)
        if (after := before.joined(person)) == before:
            return
        new = set(after.changes) - set(before.changes)
        # A change that comes in its turn concerns only the account that the id has stood for until then.
        is_late = bool(known) and any(change.order < known[-1][1].order for change in new)
        account = self.account(hashed)
        if is_late or {change.into for change in new} != {account}:  # Most merges only repeat a sign-in.
            self._review(self._reach(hashed) if is_late else {hashed, account or hashed})
        self.put(hashed, after)
        for into in (change.into for change in new if change.into):
            self._predecessors[group_of_hash(into), hashed] = True
            self.rows[into] = self.rows[into] or Person()  # By this row, its id is found if the hash is an archive's.
        if not all(change.into for change in new):
            self._note_erasure(hashed)

    def note_activity(self, account: str) -> None:
        self.rows[account] = self[account].replace(active=clock.stamp())

    def expire(self, hashed: str, active: int) -> bool:
        """Forgets a person's activity unless they have been active since `active`, and tells whether it did."""
        if self[hashed].active != active:
            return False
        person = self[hashed].replace(active=0)
        self.put(hashed, None if person == Person() and len(self.with_predecessors(hashed)) == 1 else person)
        return True

    def with_predecessors(self, hashed: str) -> set[str]:
        """A hash, and all those that have ever stood for it."""
        found = {hashed}
        waiting = [hashed]
        while waiting:
            new = {each for _, each in self._predecessors.rows(group_of_hash(waiting.pop()))} - found
            found |= new
            waiting += new
        return found

    def _merge(self, event: UserMerged) -> None:
        own, into = self.named(event.user), self.named(event.into)
        stamp = self._place(event, own, into)
        self.names.append(UserNamed(user=event.into, time=stamp.time))
        # A site may send the merge again at each sign-in.
        if not (event.is_untimed and self.account(own) == into):
            rank = zlib.crc32(composed(f"{event.user}\0{event.into}").encode()) % 2**16
            self.learn(own, Person(changes=(Change(*stamp, into, rank),)))

    def _erase(self, event: UserErased) -> None:
        own = self.named(event.user)
        change = Change(*self._place(event, *self.with_predecessors(own)))
        if event.is_current and change not in self[own].changes:
            self.reviews.append(UserReviewed(to=own, erased_now=change.time))
        self.learn(own, Person(changes=(change,), had_imports=event.had_imports))
        self.erased[own] = event.user

    def _place(self, write: Write, *hashes: str) -> Stamp:
        return place(write, [change.stamp for hashed in hashes for _, change in self.changes(hashed)])

    def _note_erasure(self, hashed: str) -> None:
        user = USERS.get(self._library.store, hashed)
        self.erased[hashed] = self.erased.get(hashed) or (user.id if user else None)
        self._review(self.with_predecessors(hashed))  # An account that has merged into this one still has its id.

    def _reach(self, hashed: str) -> set[str]:
        return {hashed, *(change.into for _, change in self.changes(hashed) if change.into)}

    def _review(self, hashes: set[str]) -> None:
        self.reviews += [UserReviewed(to=hashed) for hashed in sorted(hashes)]
