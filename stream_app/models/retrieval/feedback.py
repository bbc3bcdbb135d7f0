"""A session's feedback, and what it adds to each member of a label code."""

import hashlib
from typing import NamedTuple, Self

from stream_app.models.retrieval.parameters import RETRIEVAL


class Backer(NamedTuple):
    """A person, with the number of their sessions that `picked` an image, and that `used` it as a pick or a query."""

    person: int
    picked: int
    used: int


class Member(NamedTuple):
    """An image's place in a code, or a query's. A text query has its `words`.

    `confidence` counts the people who picked it, and `credit` those who picked it or searched by it. Only the first
    few are known as `backers`. Each session of a later one counts, by when it makes little difference.
    """

    confidence: int = 0
    credit: int = 0
    backers: tuple[Backer, ...] = ()
    words: str = ""

    @classmethod
    def by(cls, person: int, *, picked: bool, words: str = "") -> Self:
        """What one session adds."""
        return cls(int(picked), 1, (Backer(person, int(picked), 1),), words)

    @property
    def standing(self) -> tuple[int, int]:
        return self.confidence, self.credit

    def is_backed_by(self, person: int) -> bool:
        return any(backer.person == person for backer in self.backers)

    def sole_backer(self) -> set[int]:
        """The person without whom it would not be in the code, if there is one."""
        return {backer.person for backer in self.backers} if self.credit == 1 else set()

    def plus(self, other: "Member", sign: int = 1) -> "Member":
        """The member with another's sessions added or, with a `sign` of -1, taken back.

        >>> ann, bo = Member.by(1, picked=True), Member.by(2, picked=True)
        >>> ann.plus(ann).plus(bo).confidence, ann.plus(ann).plus(ann, -1).confidence
        (2, 1)
        """
        confidence = self.confidence - self._pickers() + sign * (other.confidence - other._pickers())
        credit = self.credit - self._users() + sign * (other.credit - other._users())
        known = {backer.person: backer for backer in self.backers}
        for person, picked, used in other.backers:
            old = known.pop(person, Backer(person, 0, 0))
            picks = old.picked + sign * picked
            uses = old.used + sign * used
            has_room = len(known) < RETRIEVAL.most_backers
            new = Backer(person, max(picks, 0), max(uses, 0)) if has_room else Backer(person, 0, 0)
            confidence += picks - new.picked
            credit += uses - new.used
            if new.picked or new.used:
                known[person] = new
        backed = Member(backers=tuple(sorted(known.values())), words=self.words or other.words)
        return backed._replace(
            confidence=max(confidence, 0) + backed._pickers(), credit=max(credit, 0) + backed._users()
        )

    def _pickers(self) -> int:
        return sum(backer.picked > 0 for backer in self.backers)

    def _users(self) -> int:
        return sum(backer.used > 0 for backer in self.backers)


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
