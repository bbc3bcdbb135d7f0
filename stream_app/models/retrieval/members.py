"""An image's place in a label code, in which each person counts once."""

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
