"""Where the parts of an archive wait, in no answer, until all of them have been checked.

Sealing a restore is one commit. Before it nothing of the archive is in the library, and after it the library's learner
applies every part, whatever becomes of the sender.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import msgpack

from stream_app.core import clock
from stream_app.core.errors import FencedError, InvalidInputError, NotFoundError
from stream_app.core.events import Event
from stream_app.library.tables import RESTORES, STAGED, Restore
from stream_app.library.transaction import Transaction
from stream_app.storage.partitions import STAGING
from stream_app.storage.store import Store, checkpoint_of

PATIENCE = 3600 * clock.SECOND  # A restore that is not sealed is dropped after so long a silence.

_decode = msgpack.Decoder(list[Event]).decode


class Part(NamedTuple):
    restore: int
    number: int
    facts: list[Event]
    is_last: bool


class Staging:
    """The restores in progress. Any process may change them; a commit that loses to another's is tried again."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def restore(self, number: int) -> Restore | None:
        return RESTORES.get(self._store, number)

    def unapplied(self) -> int:
        """How many parts of sealed restores are left."""
        return sum(each.parts - each.applied for each in RESTORES.scan(self._store).values() if each.sealed)

    def is_busy(self) -> bool:
        return any(not each.sealed or each.applied < each.parts for each in RESTORES.scan(self._store).values())

    def add(self, number: int, part: int, facts: Sequence[Event], width: int | None) -> None:
        """Holds a part. Parts come in order, from 0, so one that has come before is a retry."""

        def change(transaction: Transaction, restore: Restore | None) -> Restore:
            restore = restore or Restore()
            if part < restore.parts:
                return restore
            if part > restore.parts or restore.sealed:
                raise InvalidInputError(f"part: the restore has {restore.parts} parts, or has ended; start it again")
            transaction[STAGED][number, part] = msgpack.encode(facts)
            return restore.replace(parts=part + 1, width=width)

        self._change(number, change)

    def touch(self, number: int) -> None:
        self._change(number, lambda _, restore: _required(restore))

    def seal(self, number: int, parts: int) -> None:
        def change(_: Transaction, restore: Restore | None) -> Restore:
            if (restore := _required(restore)).parts != parts:
                raise InvalidInputError(f"parts: {restore.parts} of {parts} have come; start the restore again")
            return restore.replace(sealed=True)

        self._change(number, change)

    def abandon(self, number: int) -> None:
        """Drops a restore, unless some of it is sealed and has yet to be applied."""

        def change(transaction: Transaction, restore: Restore | None) -> Restore | None:
            if restore is None or (restore.sealed and restore.applied < restore.parts):
                return restore
            transaction[STAGED].written |= {(number, part): None for part in range(restore.applied, restore.parts)}
            return None

        self._change(number, change)

    def next_part(self) -> Part | None:
        """The part to apply next. On the way, it drops the restores that have gone silent."""
        for number, restore in RESTORES.scan(self._store).items():
            if restore.sealed and (packed := STAGED.get(self._store, (number, restore.applied))):
                return Part(number, restore.applied, _decode(packed), restore.applied + 1 == restore.parts)
            if abs(clock.stamp() - restore.touched) > PATIENCE:
                self.abandon(number)
        return None

    def mark_applied(self, part: Part) -> None:
        def change(transaction: Transaction, restore: Restore | None) -> Restore | None:
            transaction[STAGED][part.restore, part.number] = None
            return restore and restore.replace(applied=max(restore.applied, part.number + 1))

        self._change(part.restore, change)

    def _change(self, number: int, change: Callable[[Transaction, Restore | None], Restore | None]) -> None:
        while True:
            transaction = Transaction(self._store, STAGING, checkpoint_of(self._store, STAGING))
            restore = change(transaction, transaction[RESTORES][number])
            transaction[RESTORES][number] = restore and restore.replace(touched=clock.stamp())
            try:
                transaction.commit()
            except FencedError:
                continue
            return


def _required(restore: Restore | None) -> Restore:
    if restore is None:
        raise NotFoundError("restore: it is unknown, or was silent for an hour; start it again")
    return restore
