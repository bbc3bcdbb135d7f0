"""The retrieval methods that are compared: the baselines, the paper's rule, and the product."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Protocol

import numpy as np

from stream_app.core.arrays import Floats, grown, unit
from stream_app.evaluation.harness import Harness
from stream_app.search.codes import codes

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


class SimilarBehavior(Neighbours):
    """The `Method` of the paper.

    The paper leaves the final query open. Here it lists the session's code, most confident image first, and then the
    images nearest to the query and the picks.
    """

    def __init__(self, vectors: Floats) -> None:
        super().__init__(vectors)
        self._confidences: list[Counter[int]] = []
        self._means = np.zeros_like(self.features[:1])
        self._code = 0
        self._set_b = list[int]()
        self._random = np.random.default_rng(0)

    def preliminary(self, query: int) -> list[int]:
        self.query = query
        self._set_b = []
        if self._confidences:
            distances = ((self._means[: len(self._confidences)] - self.features[query]) ** 2).sum(1)
            self._code = int(distances.argmin())  # equation 3, which prints argmax
            self._set_b = self._members(without=[query])[: PAGE // 3]
        page = self.nearest([query], PAGE - len(self._set_b), without=self._set_b) + self._set_b
        if self._set_b:
            self._random.shuffle(page)
        return page

    def final(self, picks: list[int], count: int) -> list[int]:
        members = []
        if picks:
            self._learn(picks)
            members = self._members(without=[self.query, *picks])[:count]
        return members + self.nearest([self.query, *picks], count - len(members), without=members)

    def codes(self) -> Codes:
        return dict(enumerate(map(dict, self._confidences)))

    def _learn(self, picks: list[int]) -> None:
        if set(picks).isdisjoint(self._set_b):  # case 1
            self._code = len(self._confidences)
            self._confidences.append(Counter())
            self._means = grown(self._means, len(self._confidences))
        code = self._confidences[self._code]
        code.update(picks)
        self._means[self._code] = np.average(self.features[list(code)], 0, list(code.values()))  # equation 4

    def _members(self, without: Collection[int]) -> list[int]:
        return [image for image, _ in self._confidences[self._code].most_common() if image not in without]


PEOPLE = 50


class Product:
    """The `Method` that runs Eyeful's own search in a harness. Each session is by one of `PEOPLE`, at random."""

    def __init__(self, vectors: Floats) -> None:
        self._harness = Harness.in_memory()
        self._harness.add(vectors)
        self._sessions = 0
        self._random = np.random.default_rng(0)

    def preliminary(self, query: int) -> list[int]:
        self._session = self._harness.search(query, PAGE, user=str(self._random.integers(PEOPLE)))
        self._sessions += 1
        return list(map(int, self._session.page.shown))

    def final(self, picks: list[int], count: int) -> list[int]:
        return list(map(int, self._harness.select(self._session, picks, count=count)))

    def codes(self) -> Codes:
        listed = codes(self._harness.replica, None, count=self._sessions).codes
        return {each.code: {int(member.image): member.confidence for member in each.images} for each in listed}
