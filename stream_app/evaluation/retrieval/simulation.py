"""A simulated user, and one session of theirs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.evaluation.findings import PRODUCT
from stream_app.evaluation.metrics import average_precision
from stream_app.evaluation.retrieval.classes import Classes, Need
from stream_app.evaluation.retrieval.methods import (
    FIRST_SCREEN,
    PAGE,
    Method,
    Neighbours,
    Product,
    Rocchio,
    SimilarBehavior,
)

PAPER = "Paper's rule"
METHODS: dict[str, Callable[[Floats], Method]] = {
    PRODUCT: Product,
    PAPER: SimilarBehavior,
    "Rocchio": Rocchio,
    "Nearest neighbours": Neighbours,
}


class Outcome(NamedTuple):
    """The result of one session.

    `preliminary` and `final` are precisions of a page, and `first_screen` that of the preliminary page's first results.
    The query and the picks never count as results.
    """

    picks: list[int]
    first_screen: float
    preliminary: float
    final: float
    average_precision: float


@dataclass(frozen=True, kw_only=True)
class SimulatedUser:
    """A searcher who picks by the labels, imperfectly.

    `notices` is the chance of seeing a relevant image, `errs` that of adding a wrong pick to a session, and `aimless`
    that of picking at random.
    """

    notices: float = 0.7
    picks: int = 4
    errs: float = 0.1
    aimless: float = 0.0

    def __str__(self) -> str:
        return (
            f"reads {PAGE} results in order, notices {self.notices:.0%} of the relevant ones and picks up to "
            f"{self.picks}; adds a wrong pick in {self.errs:.0%} of sessions, and picks at random in {self.aimless:.0%}"
        )

    def pick(self, page: list[int], relevant: set[int], random: np.random.Generator) -> list[int]:
        # As many draws whatever the page holds, so that every method meets the same luck.
        (aim, slip) = random.random(2)
        looks = random.random(PAGE)
        order = random.permutation(PAGE)
        shuffled = [page[place] for place in order if place < len(page)]
        if aim < self.aimless:
            return shuffled[: self.picks]
        noticed = [image for image, look in zip(page, looks, strict=False) if image in relevant and look < self.notices]
        wrong = [image for image in shuffled if image not in relevant]
        return noticed[: self.picks] + (wrong[:1] if slip < self.errs else [])

    def search(
        self, method: Method, classes: Classes, need: Need, random: np.random.Generator, depth: int = PAGE
    ) -> Outcome:
        """Runs one session. Average precision is taken over the first `depth` final results."""
        relevant = classes.members[need.label] - {need.query}
        page = method.preliminary(need.query)
        picks = self.pick(page, relevant, random)
        left = relevant - set(picks)
        hits = np.array([image in left for image in method.final(picks, depth)], bool)
        first_screen = len(relevant.intersection(page[:FIRST_SCREEN])) / FIRST_SCREEN
        preliminary = len(relevant.intersection(page)) / PAGE
        final = float(hits[:PAGE].sum() / PAGE)
        return Outcome(picks, first_screen, preliminary, final, average_precision(hits, len(left)))
