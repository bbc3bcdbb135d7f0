"""The search space: what retrieval needs of a library, and the search that the rest builds on."""

from typing import NamedTuple, Protocol

import numpy as np

from stream_app.core.arrays import Floats, Keys, Mask
from stream_app.models.retrieval.parameters import QueryKind

# The centre is the mean of the library and this many zero vectors, so that three photos still differ from it.
CENTRE_PRIOR = 10
SORTED_WHOLE = 300  # Sorting so many scores takes no longer than picking the best out first.


class SearchSpace(Protocol):
    """The images as search sees them. An image's features are its direction from the centre. Taste has its own.

    An image that is `live` may be a result.
    """

    def search_features(self, keys: Keys) -> Floats: ...
    def search_projections(self, keys: Keys, direction: Floats) -> Floats: ...
    def live(self, keys: Keys) -> Mask: ...
    def candidates(self, direction: Floats, count: int, kind: QueryKind = "image") -> Keys: ...


class Ranking(NamedTuple):
    """Images with their scores."""

    images: Keys
    scores: Floats

    def best(self, count: int) -> "Ranking":
        """The highest scores first. Among equal ones, the earlier image comes first."""
        losses = -self.scores
        if count > 0 and len(losses) > max(count, SORTED_WHOLE):
            rows = np.flatnonzero(~(losses > np.partition(losses, count - 1)[count - 1]))  # NaN stays, at the end.
            rows = rows[losses[rows].argsort(kind="stable")[:count]]
        else:
            rows = losses.argsort(kind="stable")[:count]
        return Ranking(self.images[rows], self.scores[rows])


def near(space: SearchSpace, direction: Floats, count: int, kind: QueryKind) -> Keys:
    """About the nearest `count` images, in no order. Hardly more candidates than that are not worth scoring."""
    images = space.candidates(direction, count, kind)
    if len(images) <= 1.5 * count:
        return images
    return Ranking(images, space.search_projections(images, direction)).best(count).images


def nearest(space: SearchSpace, direction: Floats, count: int, kind: QueryKind = "image") -> Ranking:
    images = space.candidates(direction, count, kind)
    return Ranking(images, space.search_projections(images, direction)).best(count)
