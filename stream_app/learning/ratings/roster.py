"""The users of a partition who have ratings, in slots without gaps, so that a sample or a round meets only those."""

from collections.abc import Iterable

from stream_app.state.tables.ratings import ROSTER, SLOTS
from stream_app.state.transaction import Transaction
from stream_app.storage.store import Store


def raters_in(store: Store, partition: int, slots: Iterable[int]) -> list[int]:
    """The keys of the users in these slots, in that order."""
    rows = ROSTER.look_up(store, ((partition, slot) for slot in slots))
    return [user for user in rows.values() if user is not None]


def update_roster(transaction: Transaction, partition: int, size: int, joined: list[int], left: list[int]) -> int:
    """Returns the roster's new size. The last user moves into the slot of one who has left."""
    roster = transaction[ROSTER]
    slots = transaction[SLOTS]
    slots.prefetch(left)
    roster.prefetch((partition, slot) for slot in range(size - len(left), size))
    for user in left:
        size -= 1
        slot = slots[user]
        last = roster[partition, size]
        assert slot is not None
        assert last is not None
        roster[partition, slot] = last
        slots[last] = slot
        roster[partition, size] = None
        slots[user] = None
    for slot, user in enumerate(joined, size):
        roster[partition, slot] = user
        slots[user] = slot
    return size + len(joined)
