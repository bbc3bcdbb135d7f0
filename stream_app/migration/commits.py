"""The commits of a migration, each of a bounded size."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from stream_app.library.tables import ONLY, SETTINGS
from stream_app.library.transaction import Transaction
from stream_app.models.taste.statistics import Contributions
from stream_app.storage.partitions import is_rating
from stream_app.storage.store import FORMAT, Store, checkpoint_of
from stream_app.storage.table import Table
from stream_app.users.tables import DELTAS, Delta

USERS_PER_COMMIT = 1000
ROWS_PER_COMMIT = 20_000

T = TypeVar("T")


class AlreadyDoneError(Exception):
    """Another process has finished the migration."""


def begin(store: Store, partition: int) -> Transaction:
    transaction = Transaction(store, partition, checkpoint_of(store, partition))
    if (settings := SETTINGS.get(store, ONLY)) and settings.format == FORMAT:
        raise AlreadyDoneError
    if is_rating(partition):  # The M step expects a delta from each commit of a rating partition.
        nothing = Contributions.unpack([], [])
        change = nothing.images, nothing.values
        transaction[DELTAS][partition, transaction.number] = Delta(change, change, [])
    return transaction


def in_commits(store: Store, partition: int, rows: Iterable[T]) -> Iterator[tuple[Transaction, T]]:
    """Each row with a transaction, which is committed after a bounded number of them."""
    remaining = iter(rows)
    while some := list(islice(remaining, ROWS_PER_COMMIT)):
        transaction = begin(store, partition)
        for row in some:
            yield transaction, row
        transaction.commit()


def once_for_each(
    store: Store, partition: int, users: Sequence[int], progress: Table[int, int]
) -> Iterator[tuple[Transaction, Sequence[int]]]:
    """Some users at a time with a transaction, for a step that must not be repeated. `progress` keeps its place."""
    while True:
        transaction = begin(store, partition)
        done = transaction[progress][partition] or 0
        if not (some := users[done : done + USERS_PER_COMMIT]):
            return
        transaction[progress][partition] = done + len(some)
        yield transaction, some
        transaction.commit()
