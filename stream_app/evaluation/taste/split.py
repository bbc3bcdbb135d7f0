"""The split of ratings into those that are trained on and those that are held out."""

from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Keys
from stream_app.evaluation.taste.ratings import Ratings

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
