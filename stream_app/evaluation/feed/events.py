"""The rows of a log, as columns."""

from dataclasses import dataclass, fields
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
