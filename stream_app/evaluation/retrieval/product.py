"""The production search, as a method."""

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.evaluation.harness import Harness
from stream_app.evaluation.retrieval.methods import PAGE, Codes
from stream_app.search.codes import codes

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
