"""All that one user has done with images, as columns."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stream_app.core import clock
from stream_app.core.arrays import Floats, Keys, Mask
from stream_app.core.interactions import INTERACTIONS, Interaction
from stream_app.core.scale import Scale
from stream_app.models.feed.likes import Likes, likes_of
from stream_app.models.feed.parameters import FEED
from stream_app.state.library import Library
from stream_app.state.tables.ratings import RATINGS

_CODES: dict[Interaction | None, int] = {each: code for code, each in enumerate((*INTERACTIONS, None))}
_STRENGTHS = np.array([FEED.strengths.get(each, 0) for each in INTERACTIONS] + [0])


class Activity(NamedTuple):
    """A user's ratings and interactions, oldest first. `ratings` is NaN where an interaction implies none."""

    images: Keys
    ratings: Floats
    times: Keys
    codes: NDArray[np.int8]

    @classmethod
    def of(cls, library: Library, user: int | None) -> Self:
        """That of the user with this key. An unknown user has none."""
        stored = RATINGS.scan(library.store, [] if user is None else [user])
        rows = {image: each for (_, image), each in stored.items() if each.stands}
        scale = library.settings.scale
        images = np.array([*rows], np.int64)
        ratings = np.array([each.value for each in rows.values()], float)
        times = np.array([each.time for each in rows.values()], np.int64)
        codes = np.array([_CODES[each.interaction_on(scale)] for each in rows.values()], np.int8)
        return cls(images, ratings, times, codes).rows(in_order(images, times))

    @classmethod
    def liking(cls, images: Keys, scale: Scale) -> Self:
        """That of a visitor who has just liked these images."""
        count = len(images)
        return cls(
            images, np.full(count, scale.high), np.zeros(count, np.int64), np.full(count, _CODES["like"], np.int8)
        )

    def rows(self, rows: slice | Keys | Mask) -> Self:
        return type(self)(self.images[rows], self.ratings[rows], self.times[rows], self.codes[rows])

    def ratings_of(self, images: Keys) -> Floats:
        """The rating of each of these images, or NaN."""
        ratings = np.full(len(images), np.nan)
        _, rows, own = np.intersect1d(images, self.images, return_indices=True)
        ratings[rows] = self.ratings[own]
        return ratings

    def where(self, *interactions: Interaction | None) -> Mask:
        """Which rows are one of these. `None` stands for stars."""
        is_wanted = np.array([each in interactions for each in _CODES])
        return is_wanted.take(self.codes)

    def strengths(self, scale: Scale) -> Floats:
        """How many likes each row counts as. High stars count as one."""
        is_high = self.where(None) & (self.ratings >= scale.low + FEED.liked_from * (scale.high - scale.low))
        strengths: Floats = _STRENGTHS[self.codes] + is_high
        return strengths

    def likes(self, scale: Scale) -> Likes:
        strengths = self.strengths(scale)
        liked = strengths > 0
        return likes_of(self.images[liked], self.times[liked] // clock.SECOND, strengths[liked])


def in_order(images: Keys, times: Keys) -> Keys:
    """The rows by time. Among those of one time, the order must not follow the library's, where like lies by like."""
    return np.lexsort((images * 2_654_435_761 % 2**32, times))
