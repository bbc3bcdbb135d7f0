"""Relevance feedback: what a searcher has said about a page, in the terms that ranking and learning share."""

import hashlib
from typing import NamedTuple

from stream_app.models.retrieval.members import Member
from stream_app.models.retrieval.parameters import RETRIEVAL

LAST_CODE = 2**52  # JavaScript holds every number up to it exactly


class Feedback(NamedTuple):
    """One session's feedback, by image key. `shown` is in the order of the page, and `words` are a text query's."""

    query: int
    shown: list[int]
    selected: list[int]
    rejected: list[int]
    person: int = 0
    words: str = ""

    def members(self) -> dict[int, Member]:
        """The members that the session adds to its code."""
        if not self.selected:
            return {}
        asked = Member.by(self.person, picked=False, words=plain_words(self.words))
        return {self.query: asked} | dict.fromkeys(self.selected, Member.by(self.person, picked=True))

    def dismissed(self) -> list[int]:
        """The whole page, if the searcher has said "none of these" by marking nothing."""
        return [] if self.selected or self.rejected else self.shown

    def negatives(self) -> dict[int, float]:
        """The rejections, and the images that the searcher read past: those before the last pick.

        >>> Feedback(0, shown=[1, 2, 3, 4], selected=[3], rejected=[9]).negatives()
        {1: 1.0, 2: 1.0, 9: 3.0}
        """
        picks = set(self.selected)
        read = max((place for place, image in enumerate(self.shown) if image in picks), default=0)
        passed = self.shown[:read] + self.dismissed()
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
    return -_number(vector if text is None else plain_words(text).encode())


def plain_words(text: str) -> str:
    return " ".join(text.casefold().split())


def person_key(author: str | None, session: str) -> int:
    """The number for the author of a session, from their keyed hash. A session without one is a person of its own."""
    return _number(f"session {session}".encode() if author is None else author.encode())


def _number(content: bytes) -> int:
    return 1 + int.from_bytes(hashlib.blake2b(content, digest_size=7).digest()) % LAST_CODE
