"""Ratings as arrays."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from stream_app.core.arrays import Floats, Keys, Mask


@dataclass(frozen=True)
class Ratings:
    """Ratings in the order of their arrival. Users and images are numbered from 0."""

    users: Keys
    images: Keys
    values: Floats

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Keys | Mask | slice) -> "Ratings":
        return Ratings(self.users[rows], self.images[rows], self.values[rows])

    def __iter__(self) -> Iterator[tuple[int, int, float]]:
        return zip(self.users.tolist(), self.images.tolist(), self.values.tolist(), strict=True)

    def of(self, users: Keys) -> "Ratings":
        return self[np.isin(self.users, users)]

    def by_user(self) -> dict[int, Keys]:
        return groups(self.users)

    def counts(self, users: Keys) -> Keys:
        """The number of ratings of each of these users."""
        return np.bincount(self.users, minlength=users.max(initial=0) + 1)[users]

    def turns(self) -> Keys:
        """The number of its user's ratings that came before each rating."""
        turns = np.zeros(len(self), np.int64)
        for rows in self.by_user().values():
            turns[rows] = np.arange(len(rows))
        return turns

    def first(self, count: int) -> "Ratings":
        """Each user's first so many."""
        return self[self.turns() < count]

    def per_user(self, measure: Callable[[Floats, Floats], float], predicted: Floats) -> Floats:
        """A measure of the predictions of these ratings, for each user in order."""
        return np.array([measure(predicted[rows], self.values[rows]) for rows in self.by_user().values()])


def groups(keys: Keys) -> dict[int, Keys]:
    """The positions of each key, in order.

    >>> groups(np.array([7, 2, 7]))
    {2: array([1]), 7: array([0, 2])}
    """
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts)[1:], strict=True))
