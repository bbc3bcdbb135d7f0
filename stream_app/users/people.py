"""Who an id stands for: the user themselves, the account that they have merged into, or nobody after an erasure."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

from stream_app.catalog.replica import Replica
from stream_app.core import clock
from stream_app.core.events import Interacted, Rated
from stream_app.core.people import Change, Person, holders
from stream_app.core.spelling import spellings
from stream_app.core.versions import Stamp
from stream_app.library.library import Library, keyed_hash
from stream_app.library.transaction import Draft
from stream_app.taste.tables import PROFILES, Profile
from stream_app.users.tables import FORMER_SECRETS, PEOPLE, USERS, User

AT_PRESENT = Stamp(2 * clock.LAST, 2 * clock.LAST)  # after every change, even one from a clock that was ahead

Row = TypeVar("Row", bound=Rated | Interacted)


class People:
    """The people as of one reading. Only the library's learner commits what it changes in `rows`."""

    def __init__(self, library: Library, rows: Draft[str, Person] | None = None) -> None:
        self.rows = rows or Draft(library.store, PEOPLE)
        self._library = library
        self._changes: dict[str, list[tuple[str, Change]]] = {}
        self._holders: dict[tuple[str, int], list[str]] = {}

    def hashes_of(self, id_: str) -> list[str]:
        """An id's hashes: this library's first, and then any that it may have in an archive or in another spelling."""
        others = (keyed_hash(secret, each) for secret in self._secrets for each in spellings(id_))
        return list(dict.fromkeys([self._library.user_hash(id_), *others]))

    def named(self, id_: str) -> str:
        """The hash of an id, which from now on also has what is known under its other hashes."""
        hashes = self.hashes_of(id_)
        self.unite(hashes)
        return hashes[0]

    def unite(self, hashes: Sequence[str]) -> list[str]:
        """Gives the first hash what is known under the others, and returns those of them that had anything."""
        self.rows.prefetch(hashes)
        own = self.canonical(hashes[0])
        others = sorted({self.canonical(each) for each in hashes[1:] if self.rows[each]} - {own})
        for other in others:
            self.put(own, self[own].joined(self[other]))
            self.put(other, Person(same_as=own))
        return others

    def canonical(self, hashed: str) -> str:
        while (person := self.rows[hashed]) and person.same_as:
            hashed = person.same_as
        return hashed

    def __getitem__(self, hashed: str) -> Person:
        return self.rows[self.canonical(hashed)] or Person()

    def put(self, hashed: str, person: Person | None) -> None:
        self.rows[hashed] = person
        self._changes.clear()
        self._holders.clear()

    def changes(self, hashed: str) -> list[tuple[str, Change]]:
        """In order, the changes of a person and of every account that their merges lead to, each with its person."""
        if hashed not in self._changes:
            changes = []
            found = {self.canonical(hashed)}
            waiting = [*found]
            while waiting:
                subject = waiting.pop()
                self.rows.prefetch(change.into for change in self[subject].changes if change.into)
                own = [each._replace(into=each.into and self.canonical(each.into)) for each in self[subject].changes]
                changes += [(subject, change) for change in own]
                new = {change.into for change in own if change.into} - found
                found |= new
                waiting += new
            self._changes[hashed] = sorted(changes, key=lambda each: each[1].order)
        return self._changes[hashed]

    def holders(self, hashed: str, stamp: Stamp) -> list[str]:
        """The accounts that have held what was done under a hash. It follows a merge of its own time, and is erased
        by an erasure of that time.
        """
        if stamp.stated in self[hashed].erased_times:
            return []
        changes = self.changes(hashed)
        split = bisect_right(changes, (stamp.time, False), key=lambda each: each[1].order[:2])
        if (hashed, split) not in self._holders:
            self._holders[hashed, split] = holders(self.canonical(hashed), changes[:split], changes[split:])
        return self._holders[hashed, split]

    def account(self, hashed: str, stamp: Stamp = AT_PRESENT) -> str | None:
        """The account that holds what was done under a hash, unless that is erased."""
        return next(reversed(self.holders(hashed, stamp)), None)

    def is_merged(self, hashed: str) -> bool:
        """Whether a hash stands for another account, or for one that has been erased."""
        return self.account(hashed) != hashed

    def author(self, hashes: Sequence[str]) -> str | None:
        """The account under which the selections of the person with these hashes are stored."""
        self.rows.prefetch(hashes)
        return self.account(next((each for each in hashes if self.rows[each]), hashes[0]))

    @cached_property
    def _secrets(self) -> list[bytes]:
        return [self._library.settings.secret, *FORMER_SECRETS.scan(self._library.store).values()]


def identity(library: Library, id_: str) -> str:
    """The hash from which `account_of` finds this user's ratings."""
    hashed = library.user_hash(id_)
    if (user := USERS.get(library.store, hashed)) and user.is_usual:
        return hashed
    people = People(library)
    hashes = people.hashes_of(id_)
    others = people.unite(hashes)
    if people.is_merged(hashed):
        return people.account(hashed) or hashed
    # Rows from an archive that lacked the id stay under its hash there, until the user writes.
    return hashed if user or not others else next(iter(USERS.read(library.store, others)), hashed)


def account_of(library: Library, hashed: str) -> tuple[str, User | None]:
    """The user, or the one whom they have merged into, with their hash."""
    if (user := USERS.get(library.store, hashed)) and user.is_usual:
        return hashed, user
    account = People(library).account(hashed)
    if account is None or account == hashed:
        return hashed, user if account else None
    return account, USERS.get(library.store, account)


def without_erased_rows(library: Library, rows: Sequence[Row]) -> list[Row]:
    """The events, less the rows of a table without times whose user was erased after such an import."""
    people = People(library)
    hashes = {user: people.hashes_of(user) for user in {row.user for row in rows if row.imported}}
    people.rows.prefetch(each for own in hashes.values() for each in own)
    shut_out = {user for user, own in hashes.items() if any(people[each].had_imports for each in own)}
    return [row for row in rows if not (row.imported and row.user in shut_out)]


def profile_of(replica: Replica, user_hash: str) -> tuple[int | None, Profile]:
    """A user's key and profile. An unknown user has no key and an empty profile."""
    user = account_of(replica.library, user_hash)[1]
    profile = PROFILES.get(replica.library.store, user.key) if user else None
    return (user.key, profile) if user and profile else (None, Profile())
