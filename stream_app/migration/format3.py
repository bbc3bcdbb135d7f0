"""The steps to format 3: a row's actions, one table of people, and ids in one Unicode form."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import Raw, convert, msgpack

from stream_app.catalog.tables import ALIASES, EARLY_DELETIONS, EARLY_LABELS, IMPORTS, Labels
from stream_app.core.actions import Action, Rating, row_of
from stream_app.core.events import Event, Moved, UserNamed, UserReviewed, action_of, moved
from stream_app.core.people import Person
from stream_app.core.records import Record
from stream_app.core.scale import Scale
from stream_app.core.spelling import composed
from stream_app.core.versions import Stamp, Version
from stream_app.library.staging import Staging
from stream_app.library.tables import RESTORES, STAGED, Settings, group_of, group_of_hash
from stream_app.library.transaction import Transaction
from stream_app.migration.commits import ROWS_PER_COMMIT, begin, in_commits, once_for_each
from stream_app.migration.events import FormerUser, OldRating, person_of, upgraded_events
from stream_app.storage.partitions import LIBRARY, STAGING
from stream_app.storage.store import Store
from stream_app.storage.table import Table
from stream_app.taste.tables import PACKED_PROFILES, Profile
from stream_app.users.tables import PENDING, PEOPLE, PREDECESSORS, RATINGS, TOTALS, USERS, WAITING, Totals, User

RESTORE = 2**52 + 1  # the number under which the learners find what is left to do; no caller can choose it


class _OldUser(NamedTuple):
    """A `transient` user's `erased` is an expiry."""

    key: int
    id: str | None
    erased: int | None = None
    into: str | None = None
    active: int = 0
    stated: tuple[int, ...] = ()
    had_imports: bool = False
    transient: bool = False
    merge: Version = Version()

    @property
    def erasure(self) -> Version | None:
        return None if self.erased is None or self.transient else Version(self.erased, self.stated)


class _Author(Record, frozen=True, kw_only=True):
    active: int = 0
    erasure: Version | None = None
    into: str | None = None
    merge: Version = Version()
    same_as: str | None = None


_ANY_USERS: Table[str, list[Any]] = Table(USERS.name, list[Any])
_AUTHORS: Table[str, _Author] = Table("authors", _Author)
_FORMER_USERS: Table[str, FormerUser] = Table("former_users", FormerUser)
_EDITS: Table[int | str, Raw] = Table("edits", Raw)  # Users' lists of edited images shared it with the codes' edits.
_RESHAPED: Table[int, int] = Table("reshaped_users", int)  # by partition, how many users' rows are done


def reshape_rows(store: Store, settings: Settings) -> None:
    """Gives the people, the ratings and the users today's form. The last of them tells which are still to do."""
    stored = _ANY_USERS.scan(store)
    users = {hashed: convert(row, _OldUser) for hashed, row in stored.items() if not _is_reshaped(row)}
    _gather_people(store, settings, users)
    _upgrade_staged_parts(store)
    _leave_to_the_learners(store, users)
    accounts = {user.into for user in users.values()}
    erased = {user.key: user.erased for user in users.values() if user.erased is not None}
    for partition in range(settings.partitions):
        keys = sorted(row[0] for row in stored.values() if row[0] % settings.partitions == partition)
        for transaction, some in once_for_each(store, partition, keys, _RESHAPED):
            tables: list[Table[Any, Rating]] = [RATINGS, PENDING]
            for table in tables:
                for pair, old in Table[Any, OldRating](table.name, OldRating).scan(store, some).items():
                    if old.deleted >= 0 or old.stated or old.time <= erased.get(pair[0], -1):
                        transaction[table][pair] = _rating(old, erased.get(pair[0], -1), settings.scale)
    for partition in range(settings.partitions):
        own = (row for row in users.items() if row[1].key % settings.partitions == partition)
        for transaction, (hashed, user) in in_commits(store, partition, own):
            has_changes = bool(user.erasure or user.into)
            named = max(user.active, (user.erased or 0) + 1) if hashed in accounts and user.id else -1
            expired = user.erased if user.transient and user.erased is not None else -1
            transaction[USERS][hashed] = User(user.key, user.id, max(user.active, 1), has_changes, named, expired)
    lists = [key for key in _EDITS.scan(store) if isinstance(key, int)]
    for transaction, key in in_commits(store, LIBRARY, lists):
        transaction[_EDITS][key] = None


def compose_ids(store: Store, settings: Settings) -> None:
    """Keys what waits for an image by its composed id, and has each image found by that too."""
    for transaction, (id_, key) in in_commits(store, LIBRARY, _decomposed(ALIASES, store)):
        if transaction[ALIASES][composed(id_)] is None:
            transaction[ALIASES][composed(id_)] = key
    for transaction, (id_, deletion) in in_commits(store, LIBRARY, _decomposed(EARLY_DELETIONS, store)):
        other = transaction[EARLY_DELETIONS][composed(id_)] or deletion
        transaction[EARLY_DELETIONS].written |= {id_: None, composed(id_): max(deletion, other, key=lambda v: v.time)}
    for transaction, (id_, labels) in in_commits(store, LIBRARY, _decomposed(EARLY_LABELS, store)):
        both = _joined(labels, transaction[EARLY_LABELS][composed(id_)] or Labels())
        transaction[EARLY_LABELS].written |= {id_: None, composed(id_): both}
    keys = [user.key for user in USERS.scan(store).values()]
    for partition, totals in TOTALS.scan(store).items():
        own = [key for key in keys if key % settings.partitions == partition and totals.waiting]
        pairs = [(user, id_) for user, id_ in PENDING.scan(store, own) if composed(id_) != id_]
        for transaction, (user, id_) in in_commits(store, partition, pairs):
            _compose_pending(transaction, partition, user, id_, settings.scale)


def _is_reshaped(user: list[Any]) -> bool:
    return len(user) > 3 and isinstance(user[3], bool)


def _gather_people(store: Store, settings: Settings, users: dict[str, _OldUser]) -> None:
    """Joins the three tables that knew of merges and erasures."""
    authors = _AUTHORS.scan(store)
    for transaction, (hashed, author) in in_commits(store, LIBRARY, (a for a in authors.items() if a[1].same_as)):
        transaction[PEOPLE][hashed] = Person(same_as=author.same_as)
    # Format 1 did not note who was in a table without times, so anyone erased since its first import may have been.
    first_import = min(IMPORTS.scan(store).values(), default=None) if settings.format < 2 else None
    people = [(h, person_of(a.erasure, a.merge, a.into).replace(active=a.active)) for h, a in authors.items()]
    for hashed, user in users.items():
        had_imports = user.had_imports or (first_import is not None and (user.erased or 0) > first_import)
        merge = user.merge if user.merge.time >= 0 else Version(user.active)
        if user.erasure or user.into or composed(user.id or "") != (user.id or ""):
            people.append((hashed, person_of(user.erasure, merge, user.into, had_imports)))
    formers = _FORMER_USERS.scan(store)
    people += [(h, person_of(each.erasure, each.merge, each.into, each.had_imports)) for h, each in formers.items()]
    for transaction, (hashed, person) in in_commits(store, LIBRARY, people):
        rows = transaction[PEOPLE]
        while (known := rows[hashed] or Person()).same_as:
            hashed = known.same_as
        rows[hashed] = known.joined(person)
        for into in (change.into for change in person.changes if change.into):
            rows[into] = rows[into] or Person()
            transaction[PREDECESSORS][group_of_hash(into), hashed] = True
    for transaction, hashed in in_commits(store, LIBRARY, authors):
        transaction[_AUTHORS][hashed] = None


def _upgrade_staged_parts(store: Store) -> None:
    for number, restore in RESTORES.scan(store).items():
        for part in range(restore.applied, restore.parts) if number != RESTORE else ():
            transaction = begin(store, STAGING)
            if packed := transaction[STAGED][number, part]:
                facts = convert(upgraded_events(msgpack.decode(packed)), list[Event])
                transaction[STAGED][number, part] = msgpack.encode(facts)
                transaction.commit()


def _leave_to_the_learners(store: Store, users: dict[str, _OldUser]) -> None:
    """Stages, as a restore, the events that pass rows from one user to another. At its end their hashes are united."""
    formers = _FORMER_USERS.scan(store)
    events: list[Event] = [each for former in formers.values() for each in former.events() if isinstance(each, Moved)]
    for hashed, user in sorted(users.items()):
        if user.into:  # Their deletions had stayed behind, and so had the ratings of a circle of merges.
            events.append(UserReviewed(to=hashed))
        elif user.id and composed(user.id) != user.id:
            events.append(UserNamed(user=user.id, time=max(user.active, (user.erased or 0) + 1)))
    staging = Staging(store)
    if (events or formers) and not ((staged := staging.restore(RESTORE)) and staged.sealed):
        starts = range(0, len(events) or 1, ROWS_PER_COMMIT)
        for part, start in enumerate(starts):
            staging.add(RESTORE, part, events[start : start + ROWS_PER_COMMIT], width=None)
        staging.seal(RESTORE, len(starts))
    for transaction, hashed in in_commits(store, LIBRARY, formers):
        transaction[_FORMER_USERS][hashed] = None


def _rating(old: OldRating, erased: int, scale: Scale) -> Rating:
    """The row as actions. What stood beside an erasure must be later than it, even if the clock was set back."""

    def action(stored: Action) -> Action:
        stamp = Stamp(max(stored.time, erased + 1), stored.stamp.stated)
        return action_of(moved("", "", stored, ()), stamp, scale)

    return row_of(map(action, old.actions()), scale, lambda *_: ()).replace(imported=old.imported)


def _decomposed(table: Table[str, Any], store: Store) -> Iterator[tuple[str, Any]]:
    return (row for row in table.scan(store).items() if composed(row[0]) != row[0])


def _joined(one: Labels, two: Labels) -> Labels:
    """The labels that were sent early under both forms of an id, each by its later write."""
    tagged = max(one, two, key=lambda each: max([each.tags_time, *(edit.time for edit in each.tag_edits.values())]))
    hiding = max(one, two, key=lambda each: each.hidden_time)
    edits = sorted([*one.field_edits.items(), *two.field_edits.items()], key=lambda each: each[1].time)
    tagged = tagged.replace(hidden=hiding.hidden, hidden_time=hiding.hidden_time, hidden_stated=hiding.hidden_stated)
    return tagged.replace(field_edits=dict(edits))


def _compose_pending(transaction: Transaction, partition: int, user: int, id_: str, scale: Scale) -> None:
    rows = [row for each in (id_, composed(id_)) if (row := transaction[PENDING][user, each])]
    actions = [action for row in rows for action in row.actions_on(scale)]
    both = row_of(actions, scale, lambda *_: ()).replace(imported=rows[0].imported)
    transaction[PENDING].written |= {(user, id_): None, (user, composed(id_)): both}
    transaction[WAITING][group_of(partition, id_), user] = None
    transaction[WAITING][group_of(partition, composed(id_)), user] = composed(id_)
    fewer = sum(row.stands for row in rows) - both.stands
    totals = transaction[TOTALS][partition] or Totals()
    totals = totals.replace(pending=totals.pending - fewer, waiting=totals.waiting - len(rows) + 1)
    transaction[TOTALS][partition] = totals
    if fewer and (packed := transaction[PACKED_PROFILES][user]):
        profile = Profile.unpacked(packed)
        transaction[PACKED_PROFILES][user] = profile._replace(pending=profile.pending - fewer).packed()
