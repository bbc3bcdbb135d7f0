"""The production search, as a method."""

from stream_app.core.arrays import Floats
from stream_app.evaluation.harness import Lab
from stream_app.evaluation.retrieval.methods import PAGE, Codes
from stream_app.queries.codes import codes


class Product:
    def __init__(self, vectors: Floats) -> None:
        self._lab = Lab.in_memory()
        self._lab.add(vectors)
        self._sessions = 0

    def preliminary(self, query: int) -> list[int]:
        self._session = self._lab.search(query, PAGE)
        self._sessions += 1
        return list(map(int, self._session.page.shown))

    def final(self, picks: list[int], count: int) -> list[int]:
        return list(map(int, self._lab.select(self._session, picks, count=count)))

    def codes(self) -> Codes:
        listed = codes(self._lab.replica, None, count=self._sessions).codes
        return {each.code: {int(member.image): member.confidence for member in each.images} for each in listed}
