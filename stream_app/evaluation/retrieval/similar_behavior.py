"""The paper's own rule, Similar Behavior Learning, with nothing added."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from stream_app.core.arrays import Floats, grown
from stream_app.evaluation.retrieval.methods import PAGE, Codes, Neighbours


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
