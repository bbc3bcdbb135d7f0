"""A page with at most so many images for each value of a field, from any ranking."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from stream_app.catalog.field_index import Group, any_of
from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Mask
from stream_app.ranking.view import View

# Each round asks for twice as many as the last, up to this or the page's length.
DEEPEST_ROUND = 200

Rank = Callable[[View, int, list[int]], list[int]]
"""A ranking: so many images of a view, the best first, that are to follow those on the page so far."""


class Capped(NamedTuple):
    """A page. If a cap `has_put_off` any image, another page follows even a short one."""

    page: list[int]
    has_put_off: bool


class Places:
    """The places that each value has taken on one page."""

    def __init__(self, replica: Replica, caps: Mapping[str, int]) -> None:
        self._replica = replica
        self._caps = caps
        self._taken: dict[str, Counter[Group]] = {field: Counter() for field in caps}
        self._texts: dict[Group, str] = {}

    def admit(self, images: Iterable[int], count: int) -> list[int]:
        """The first `count` of the images that there is room for. A key of -1 has no fields."""
        keys = np.fromiter(images, np.int64)
        with self._replica.lock.read_lock():
            groups = {field: self._replica.catalog.fields.groups(field, keys, self._texts) for field in self._caps}
        admitted: list[int] = []
        for row, key in enumerate(keys.tolist()):
            own = [(field, group) for field in self._caps for group in groups[field][row]]
            if len(admitted) < count and all(self._taken[field][group] < self._caps[field] for field, group in own):
                admitted.append(key)
                for field, group in own:
                    self._taken[field][group] += 1
        return admitted

    def open(self) -> Mask:
        """Which images there may still be room for, by key."""
        catalog = self._replica.catalog
        full = {
            field: [group for group, places in taken.items() if places >= self._caps[field]]
            for field, taken in self._taken.items()
        }
        with self._replica.lock.read_lock():
            size = len(catalog)
            return ~any_of([catalog.fields.in_groups(field, full[field], self._texts, size) for field in full], size)


def capped(replica: Replica, view: View, count: int, rank: Rank) -> Capped:
    """The page within the view's caps.

    Each further round ranks only the images that there is room for, so a value that crowds the top costs one round.
    """
    order = rank(view, count, [])
    if not view.caps:
        return Capped(order, has_put_off=False)
    places = Places(replica, view.caps)
    page = places.admit(order, count)
    has_put_off = is_cut = len(page) < len(order)
    asked = count
    while is_cut and len(page) < count:
        view = view.narrowed(places.open(), without=order)
        asked = min(2 * asked, max(count, DEEPEST_ROUND))
        order = rank(view, asked, page)
        admitted = places.admit(order, count - len(page))
        is_cut = len(admitted) < len(order)
        page = page + admitted
    return Capped(page, has_put_off)
