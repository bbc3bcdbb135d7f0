"""Who an id stands for: the user themselves, the account that they have merged into, or a user from an archive."""

from collections.abc import Collection, Sequence
from typing import TypeVar

from stream_app.core.events import FormerUser, Interacted, Rated
from stream_app.state.library import Library, keyed_hash
from stream_app.state.tables.users import FORMER_SECRETS, FORMER_USERS, USERS, User

NOBODY = -1  # the key of a user who has no rows in this library

Row = TypeVar("Row", bound=Rated | Interacted)


def former_users(library: Library, ids: Collection[str]) -> dict[str, FormerUser]:
    """What restored archives know of these ids. Of several records, that of the last change stands."""
    secrets = FORMER_SECRETS.scan(library.store).values() if ids else ()
    ids_by_hash = {keyed_hash(secret, id_): id_ for secret in secrets for id_ in ids}
    found = FORMER_USERS.read(library.store, ids_by_hash).values()
    return {ids_by_hash[each.hash]: each for each in sorted(found, key=last_change)}


def last_change(former: FormerUser) -> int:
    return max(former.erasure.time if former.erasure else -1, former.merge.time)


def with_past(user: User, former: FormerUser) -> User:
    """A new user who is known to have been erased or merged before."""
    merged = user.replace(into=former.into, merge=former.merge, had_imports=former.had_imports, transient=False)
    return merged.erased_at(former.erasure)


def user_named(library: Library, id_: str) -> User:
    """The row of this very id, or a blank one."""
    if user := USERS.get(library.store, library.user_hash(id_)):
        return user
    blank = User(NOBODY, id=None)
    former = former_users(library, [id_]).get(id_)
    return with_past(blank, former) if former else blank


def without_erased_rows(library: Library, rows: Sequence[Row]) -> list[Row]:
    """The events, less the rows of a table without times whose user was erased after such an import.

    Nothing tells those from the rows that the erasure removed.
    """
    users = {row.user for row in rows if row.imported}
    hashes = {library.user_hash(user): user for user in users}
    known = {hashes[hashed]: user.had_imports for hashed, user in USERS.read(library.store, hashes).items()}
    former = {id_: each.had_imports for id_, each in former_users(library, users - known.keys()).items()}
    shut_out = former | known
    return [row for row in rows if not (row.imported and shut_out.get(row.user))]


def identity(library: Library, id_: str) -> str:
    """The hash from which `account_of` finds this user's ratings."""
    return user_named(library, id_).into or library.user_hash(id_)


def account_of(library: Library, user_hash: str) -> tuple[str, User | None]:
    """The user, or the one whom they have merged into, with their hash."""
    seen = {user_hash}
    while (user := USERS.get(library.store, user_hash)) and user.into and user.into not in seen:
        user_hash = user.into
        seen.add(user_hash)
    return user_hash, user
