"""Ratings as arrays, and their split into those that are trained on and those that are held out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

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


IMAGE_SHARES = (0.6, 0.2, 0.2)
HELD_OUT_SHARE = 0.2
MOST_HELD_OUT = 200
LONG_TAIL = (2, 150)
FEWEST_QUERIES = 5


class Split(NamedTuple):
    """The parts of a data set's ratings.

    Known users' ratings fall into the first three parts by their image, as in the paper.

    A held-out user's ratings of the test images are their `query`, and the rest are their `support`.
    """

    train: Ratings
    validation: Ratings
    test: Ratings
    support: Ratings
    query: Ratings

    def newcomers(self, ratings: int) -> tuple[Ratings, Ratings]:
        """The support and query of the held-out users who have so many ratings to give, and enough to rank."""
        users = np.unique(self.support.users)
        users = users[(self.support.counts(users) >= ratings) & (self.query.counts(users) >= FEWEST_QUERIES)]
        return self.support.of(users), self.query.of(users)


def drawn(ratings: Ratings, random: np.random.Generator, *, test_users: Keys | None, long_tail: bool) -> Split:
    """A random split. With `long_tail`, each user keeps a log-uniform number of training ratings, as on a live site."""
    images, users = (random.permutation(np.unique(keys)) for keys in (ratings.images, ratings.users))
    train, validation, test = (
        np.isin(ratings.images, part)
        for part in np.split(images, np.rint(np.cumsum(IMAGE_SHARES[:-1]) * len(images)).astype(int))
    )
    if test_users is None:
        test_users = users[: min(int(HELD_OUT_SHARE * len(users)), MOST_HELD_OUT)]
    new = np.isin(ratings.users, test_users)

    training = ratings[train & ~new]
    if long_tail:
        low, high = np.log(LONG_TAIL)
        quotas = np.rint(np.exp(random.uniform(low, high, users.max() + 1)))
        rows = random.permutation(len(training))
        training = training[np.sort(rows[training[rows].turns() < quotas[training.users[rows]]])]
    return Split(training, ratings[validation & ~new], ratings[test & ~new], ratings[~test & new], ratings[test & new])


def too_few_newcomers(ratings: int) -> str:
    return f"It needs a held-out user with {FEWEST_QUERIES} ratings of test images and {ratings} of other images."
