"""A log as columns, and one cut through it at the same moment for every user."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from stream_app.core.arrays import Floats, Keys, Mask
from stream_app.core.interactions import INTERACTIONS
from stream_app.models.feed.parameters import FEED

SHOWN = INTERACTIONS.index("shown")
CLICK = INTERACTIONS.index("click")

_STRENGTHS = np.array([FEED.strengths.get(each, 0) for each in INTERACTIONS], np.float32)


@dataclass(frozen=True)
class Events:
    """Interactions, oldest first, with users and images by number.

    `types` are positions in `INTERACTIONS`. In a log of stars, high ones are a like and the rest a showing, and
    `stars` has what was given. In any other log it is NaN.
    """

    users: Keys
    images: Keys
    types: Keys
    stars: Floats
    times: Keys

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, rows: slice | Keys | Mask) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    @property
    def strengths(self) -> Floats:
        """How many likes each counts as in the feed."""
        return _STRENGTHS[self.types]

    @property
    def pairs(self) -> Keys:
        """One number for each user and image."""
        return self.users << 32 | self.images

    def opinions(self) -> Self:
        """What each user has said of each image in the end. A showing says nothing, and a click yields to the rest."""
        said = self[(self.types != SHOWN) | ~np.isnan(self.stars)]
        best_first = np.argsort(said.types != CLICK, kind="stable")[::-1]
        _, firsts = np.unique(said.pairs[best_first], return_index=True)
        return said[np.sort(best_first[firsts])]

    def likes(self) -> Self:
        """The opinions that are in an image's favour, clicks among them."""
        opinions = self.opinions()
        return opinions[opinions.strengths > 0]

    def table(self, values: Floats, shape: tuple[int, int]) -> csr_array:
        """A value for each row, by user and image."""
        return csr_array((values, (self.users, self.images)), shape)


HIDDEN_SHARE = 0.2
FIRST_LIKES = 3
FEW_LIKES = 10


@dataclass(frozen=True)
class Split:
    """A log, cut at the time `cut`.

    Methods learn from `past` alone. `first` has the first rows of tested users who came after the cut, which may
    shape their own pages and nobody else's. `hidden` has the likes that the pages of the `tested` users should find.
    """

    shape: tuple[int, int]
    cut: int
    past: Events
    first: Events
    hidden: Events
    tested: Keys

    @cached_property
    def crowd(self) -> csr_array:
        """The strengths of the likes before the cut, by user and image."""
        return self._strengths(self.past.likes())

    @cached_property
    def known(self) -> csr_array:
        """The strengths of the likes that a page may go by, with a row for each tested user."""
        return (self.crowd + self._strengths(self.first.likes()))[self.tested]

    @cached_property
    def judged(self) -> list[Keys]:
        """Each tested user's images that they have had their say on, and that no page need offer."""
        return self._by_user(self._strengths(self.past.opinions(), 1) + self._strengths(self.first.opinions(), 1))

    @cached_property
    def wanted(self) -> list[Keys]:
        """Each tested user's hidden likes."""
        return self._by_user(self._strengths(self.hidden))

    @property
    def is_newcomer(self) -> Mask:
        few: Mask = np.diff(self.known.indptr) <= FEW_LIKES
        return few

    def _strengths(self, events: Events, least: float = 0) -> csr_array:
        return events.table(events.strengths.clip(min=least), self.shape)

    def _by_user(self, table: csr_array) -> list[Keys]:
        rows = table[self.tested]
        return np.split(rows.indices.astype(np.int64), rows.indptr[1:])[:-1]


def split_by_time(events: Events, shape: tuple[int, int], most_users: int, random: np.random.Generator) -> Split:
    """Hides about the last fifth of the likes, of which there must be some. It tests `most_users` at most."""
    times = events.times[events.strengths > 0]
    cut = int(times[int(len(times) * (1 - HIDDEN_SHARE))])
    past = events[events.times < cut]
    future = events[events.times >= cut]
    is_first = _is_first(future, past)
    first = future[is_first]
    hidden = future[~is_first].likes()
    hidden = hidden[~np.isin(hidden.pairs, np.concatenate([past.opinions().pairs, first.opinions().pairs]))]
    tested = np.sort(random.permutation(np.unique(hidden.users))[:most_users])
    return Split(shape, cut, past, first[np.isin(first.users, tested)], hidden[np.isin(hidden.users, tested)], tested)


def _is_first(future: Events, past: Events) -> Mask:
    """The rows of users who came after the cut, up to their third liked image, or to half of those if that is less."""
    is_first = np.zeros(len(future), bool)
    arrivals = np.flatnonzero(~np.isin(future.users, past.users))
    arrivals = arrivals[np.argsort(future.users[arrivals], kind="stable")]
    for rows in np.split(arrivals, np.flatnonzero(np.diff(future.users[arrivals])) + 1):
        own = future[rows]
        liked = np.flatnonzero(own.strengths)
        liked = np.sort(liked[np.unique(own.images[liked], return_index=True)[1]])
        if given := min(FIRST_LIKES, len(liked) // 2):
            is_first[rows[: liked[given - 1] + 1]] = True
    return is_first
