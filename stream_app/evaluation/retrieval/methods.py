"""The protocol of a two-step search, and the two methods that remember nothing."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from stream_app.core.arrays import Floats, unit

PAGE = 24
FIRST_SCREEN = 8  # the results that a searcher sees without scrolling

Codes = dict[int, dict[int, int]]
"""Each label code's images, with their confidences."""


class Method(Protocol):
    """A two-step search. Images are numbered by their row among the vectors. No result is the query or a pick."""

    def preliminary(self, query: int) -> list[int]:
        """Opens a session, and gives a page."""

    def final(self, picks: list[int], count: int) -> list[int]:
        """The open session's results, best first. The method may learn from the picks."""

    def codes(self) -> Codes: ...


class Neighbours:
    """The images nearest to the query, whatever is picked. Vectors are centred, as the product's are."""

    def __init__(self, vectors: Floats) -> None:
        self.features = unit(unit(vectors) - unit(vectors).mean(0))
        self.query = 0

    def preliminary(self, query: int) -> list[int]:
        self.query = query
        return self.nearest([query], PAGE)

    def final(self, picks: list[int], count: int) -> list[int]:
        return self.nearest([self.query], count, without=picks)

    def codes(self) -> Codes:
        return {}

    def nearest(self, examples: list[int], count: int, without: Sequence[int] = ()) -> list[int]:
        """The images nearest to the examples' mean. Among vectors of one length, this is the order of equation 1."""
        distances = -(self.features @ self.features[examples].mean(0))
        distances[[*examples, *without]] = np.inf
        best = np.argpartition(distances, min(count, len(distances) - 1))[:count]
        best = best[np.argsort(distances[best])]
        nearest: list[int] = best[np.isfinite(distances[best])].tolist()
        return nearest


class Rocchio(Neighbours):
    """The images nearest to the mean of the query and the picks."""

    def final(self, picks: list[int], count: int) -> list[int]:
        return self.nearest([self.query, *picks], count)
