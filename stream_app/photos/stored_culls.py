"""The culls that people have made, and what they have decided of single frames. The latest word stands."""

from collections.abc import Iterable

from stream_app.core.events import Culled, CullEvent
from stream_app.library.library import Library
from stream_app.library.tables import group_of_hash
from stream_app.library.transaction import Transaction
from stream_app.storage.store import Store
from stream_app.storage.table import Table
from stream_app.users.people import People
from stream_app.users.people_ledger import PeopleLedger

CULLS: Table[tuple[int, str], CullEvent] = Table("culls", CullEvent)  # by person, and shoot or frame
CULLERS: Table[int, bool] = Table("cullers", bool)  # the people who have any


def all_culls(store: Store) -> Iterable[CullEvent]:
    return CULLS.scan(store, [*CULLERS.scan(store)]).values()


def culls_of(library: Library, user: str) -> list[CullEvent]:
    """All of a person's, the oldest first."""
    groups = [group_of_hash(each) for each in People(library).hashes_of(user)]
    return sorted(CULLS.scan(library.store, groups).values(), key=lambda event: event.time)


def store_cull(transaction: Transaction, people: PeopleLedger, event: CullEvent) -> None:
    hashed = people.named(event.user)
    row = group_of_hash(hashed), f"shoot {event.folder}" if isinstance(event, Culled) else f"frame {event.image}"
    before = transaction[CULLS][row]
    if event.time > max(before.time if before else 0, people[hashed].erased or 0):
        transaction[CULLS][row] = event
        transaction[CULLERS][group_of_hash(hashed)] = True


def erase_culls(transaction: Transaction, people: PeopleLedger, hashed: str) -> None:
    for each in people.with_predecessors(hashed):
        for row, event in transaction[CULLS].rows(group_of_hash(each)).items():
            if event.time <= (people[hashed].erased or 0):
                transaction[CULLS][row] = None
