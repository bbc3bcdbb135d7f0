"""Caps: at most so many images on a page for each value of a field."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice

import numpy as np

from stream_app.catalog.field_index import Group, any_of
from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Mask


class CapCounter:
    """The places that each value has taken on one page."""

    def __init__(self, replica: Replica, caps: Mapping[str, int]) -> None:
        self._replica = replica
        self._caps = caps
        self._taken: dict[str, Counter[Group]] = {field: Counter() for field in caps}
        self._texts: dict[Group, str] = {}

    def admit(self, images: Iterable[int], count: int) -> list[int]:
        """The first `count` of the images that there is room for. A key of -1 has no fields."""
        if not self._caps:
            return [*islice(images, count)]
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
