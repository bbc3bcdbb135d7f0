"""The images that operators have taken out of label codes.

One stays out of its code, whatever is picked, withdrawn or erased later. So no count of it is left to go wrong.
"""

from collections.abc import Mapping

from stream_app.library.transaction import Transaction
from stream_app.models.retrieval.codes import CodeBook
from stream_app.search.tables import EXCLUSIONS


class ExclusionLedger:
    """The changes that one transaction makes to the exclusions, and through them to the code book."""

    def __init__(self, transaction: Transaction, book: CodeBook) -> None:
        self._exclusions = transaction[EXCLUSIONS]
        self._book = book

    def add(self, number: int, images: list[int]) -> None:
        self._exclusions[number] = sorted({*(self._exclusions[number] or []), *images})
        self.enforce(number)

    def pass_on(self, successors: Mapping[int, int]) -> None:
        """Follows merges, given in their order as each code that went with its heir."""
        for gone, successor in successors.items():
            if images := self._exclusions[gone]:
                self._exclusions[gone] = None
                self.add(successor, images)
            else:
                self.enforce(successor)

    def enforce(self, number: int) -> None:
        if number not in self._book:
            return
        members = self._book[number].members
        for image in self._exclusions[number] or []:
            if image in members:
                self._book.put_member(number, image, None)
        if not members:
            self._book.put_name(number, None)
