"""The users of a partition who have ratings, in slots without gaps, so that a sample or a round meets only those."""

from collections.abc import Iterable

import numpy as np

from stream_app.library.library import Library
from stream_app.library.transaction import Transaction
from stream_app.storage.store import Store
from stream_app.users.tables import ROSTER, SLOTS, TOTALS


def raters_in(store: Store, partition: int, slots: Iterable[int]) -> list[int]:
    """The keys of the users in these slots, in that order."""
    rows = ROSTER.look_up(store, ((partition, slot) for slot in slots))
    return [user for user in rows.values() if user is not None]


def sample_raters(library: Library, count: int, random: np.random.Generator) -> list[int]:
    """The keys of so many users, drawn from all partitions without replacement."""
    all_totals = TOTALS.read(library.store, library.rating_partitions)
    everyone = sum(totals.raters for totals in all_totals.values())
    places = random.choice(everyone, min(everyone, count), replace=False)
    drawn = []
    for partition, totals in all_totals.items():
        drawn += raters_in(library.store, partition, places[(places >= 0) & (places < totals.raters)].tolist())
        places = places - totals.raters
    return drawn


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
