"""What a searcher has said in a session, and the numbers by which sessions, queries and people are known."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from stream_app.core.records import CompactRecord
from stream_app.models.retrieval.parameters import RETRIEVAL

LAST_CODE = 2**52  # JavaScript holds every number up to it exactly
DELETED = 0  # in place of a code that an operator has deleted


class Feedback(NamedTuple):
    """An open session's feedback, by image key.

    `shown` is in the order of the page, and `dismissed` are the images of which the searcher said "none of these".
    """

    query: int
    person: int = 0
    shown: Sequence[int] = ()
    selected: Sequence[int] = ()
    rejected: Sequence[int] = ()
    dismissed: Sequence[int] = ()

    def negatives(self) -> dict[int, float]:
        """The images that speak against a direction, with their weights.

        >>> Feedback(0, shown=[1, 2, 3, 4], selected=[3], rejected=[9]).negatives()
        {1: 0.2, 2: 0.2, 9: 1.0}
        """
        passed = dict.fromkeys([*read_past(self.shown, self.selected), *self.dismissed], RETRIEVAL.pass_weight)
        return passed | dict.fromkeys(self.rejected, 1.0)


class Judgment(CompactRecord, frozen=True):
    """What one session teaches: those of its marks that its author has not taken back since, in any session.

    `time` is that of its last mark, and `passed` are the images that were read past. `doubted` are the picks that do
    not fit the others. A text query has its `words`, and its `embedding` in a byte for each dimension. It counts in
    its `code` for as long as it has picks. Other people's tokens see it from this `step` of the codes on.
    """

    person: int
    query: int
    time: int
    picks: tuple[int, ...] = ()
    rejected: tuple[int, ...] = ()
    passed: tuple[int, ...] = ()
    doubted: tuple[int, ...] = ()
    words: str = ""
    embedding: bytes = b""
    code: int | None = None
    step: int = 0


def read_past(shown: Sequence[int], picks: Sequence[int]) -> list[int]:
    """The images before the last pick that were not picked. Those after it may not have been seen."""
    picked = set(picks)
    last = max((place for place, image in enumerate(shown) if image in picked), default=0)
    return [image for image in shown[:last] if image not in picked]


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
