"""Relevance feedback: what a searcher has said about a page, in the terms that ranking and learning share."""

import hashlib
from typing import NamedTuple

from stream_app.models.retrieval.codes import Member
from stream_app.models.retrieval.parameters import RETRIEVAL

LAST_CODE = 2**52  # JavaScript holds every number up to it exactly


class Feedback(NamedTuple):
    """One session's feedback, by image key. `shown` is in the order of the page."""

    query: int
    shown: list[int]
    selected: list[int]
    rejected: list[int]

    def members(self) -> dict[int, Member]:
        """The members that the session adds to its code."""
        if not self.selected:
            return {}
        return {self.query: Member(0, 1)} | dict.fromkeys(self.selected, Member(1, 1))

    def negatives(self) -> dict[int, float]:
        """The rejections, and the images that the searcher read past: those before the last pick.

        >>> Feedback(0, shown=[1, 2, 3, 4], selected=[3], rejected=[9]).negatives()
        {1: 1.0, 2: 1.0, 9: 3.0}
        """
        picks = set(self.selected)
        read = max((place for place, image in enumerate(self.shown) if image in picks), default=0)
        passed = self.shown[:read] if self.selected or self.rejected else self.shown
        return {image: 1.0 for image in passed if image not in picks} | dict.fromkeys(
            self.rejected, RETRIEVAL.rejection_weight
        )


def founded_by(session: str) -> int:
    """The number of the code that a session founds. Learning the session again gives the same number."""
    return _number(session.encode())


def query_key(text: str | None, vector: bytes) -> int:
    """The key under which a query that is no library image joins codes, as an image query would.

    >>> query_key("Red  car", b"a") == query_key("red car ", b"b") < 0
    True
    """
    return -_number(vector if text is None else " ".join(text.casefold().split()).encode())


def _number(content: bytes) -> int:
    return 1 + int.from_bytes(hashlib.blake2b(content, digest_size=7).digest()) % LAST_CODE
