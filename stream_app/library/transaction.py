"""The writes of one commit, while a learner gathers them."""

from collections.abc import Iterable
from itertools import filterfalse, islice
from typing import Any, Generic

from stream_app.library.tables import LAST_MESSAGES
from stream_app.storage.log import Entry, MessageChecksum
from stream_app.storage.store import Checkpoint, Store
from stream_app.storage.table import K, Table, V, encode


class Draft(Generic[K, V]):
    """A table as it will be after the commit. A row that is absent reads as `None`; setting `None` deletes."""

    def __init__(self, store: Store, table: Table[K, V]) -> None:
        self.written: dict[K, V | None] = {}
        self._stored: dict[K, V | None] = {}
        self._empty_groups: set[int] = set()
        self._written_by_group: dict[int | None, list[K]] = {}
        self._grouped = 0  # how many of the written keys are in there
        self._store = store
        self._table = table

    def __getitem__(self, key: K) -> V | None:
        if key in self.written:
            return self.written[key]
        try:
            return self._stored[key]
        except KeyError:
            stored = None if self._is_in_empty_group(key) else self._table.get(self._store, key)
            return self._stored.setdefault(key, stored)

    def __setitem__(self, key: K, value: V | None) -> None:
        self.written[key] = value

    def prefetch(self, keys: Iterable[K]) -> None:
        """Reads rows in one call that would otherwise take a call each."""
        wanted = filterfalse(self._stored.__contains__, keys)
        if self._empty_groups:
            wanted = filterfalse(self._is_in_empty_group, wanted)
        self._stored |= self._table.look_up(self._store, wanted)

    def assume_absent(self, key: K) -> None:
        """Spares the read of a row that is known to be new."""
        self._stored[key] = None

    def assume_empty(self, group: int) -> None:
        """Spares the reads in a group that is known to be new."""
        self._empty_groups.add(group)

    def rows(self, group: int | None = None) -> dict[K, V]:
        """All the rows of a group, or of a table whose keys are not pairs."""
        ours = self._written_in(group)
        stored = self._table.scan(self._store, None if group is None else [group])
        self._stored |= stored
        rows = ((key, self.written.get(key, stored.get(key))) for key in (*stored, *ours))
        return {key: row for key, row in rows if row is not None}

    def _written_in(self, group: int | None) -> list[K]:
        """The written keys of a group. `written` only grows and keeps its order, so each key is grouped once."""
        newest = list(islice(reversed(self.written), len(self.written) - self._grouped))
        for key in reversed(newest):
            self._written_by_group.setdefault(key[0] if isinstance(key, tuple) else None, []).append(key)
        self._grouped = len(self.written)
        return self._written_by_group.get(group, [])

    def _is_in_empty_group(self, key: K) -> bool:
        return isinstance(key, tuple) and key[0] in self._empty_groups


class Transaction:
    """The writes of one commit. Index it by a table to read and write that table's rows."""

    def __init__(self, store: Store, partition: int, after: Checkpoint) -> None:
        self.number = after.commits + 1
        self._store = store
        self._partition = partition
        self._offset = after.offset
        self._epoch = after.epoch
        self._drafts: dict[str, Draft[Any, Any]] = {}

    def __getitem__(self, table: Table[K, V]) -> Draft[K, V]:
        if table.name not in self._drafts:
            self._drafts[table.name] = Draft(self._store, table)
        return self._drafts[table.name]

    def commit(self, through: Entry | None = None) -> Checkpoint:
        """Stores every write, and moves the offset to `through`, which is the last message that they cover."""
        checkpoint = Checkpoint(self.number, through.offset if through else self._offset, self._epoch)
        if through:
            self[LAST_MESSAGES][self._partition] = MessageChecksum.of(through) if through.payload else None
        writes = {
            name: {key: None if row is None else encode(row) for key, row in draft.written.items()}
            for name, draft in self._drafts.items()
            if draft.written
        }
        self._store.commit(self._partition, checkpoint, writes)
        return checkpoint
