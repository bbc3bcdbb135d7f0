"""Label codes: groups of images that people have picked together, each image with a confidence."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.models.retrieval.feedback import Member, plain_words
from stream_app.models.retrieval.parameters import RETRIEVAL


@dataclass
class Code:
    """A label code, with running totals over its members.

    `credit` and `confidence` are the members' sums. By other code, `shared` counts the images that link both, and
    `passed` how often searchers who meant one have passed over the other's images. `queries` counts the members that
    are no library image, and `people` those that each person backs. Of the members outside the `core`, only those that
    have `risen` since it was taken can enter it.
    """

    name: str = ""
    members: dict[int, Member] = field(default_factory=dict)
    credit: int = 0
    confidence: int = 0
    queries: int = 0
    people: Counter[int] = field(default_factory=Counter)
    shared: Counter[int] = field(default_factory=Counter)
    passed: dict[int, float] = field(default_factory=dict)
    total: Floats | None = None
    core: list[int] | None = None
    risen: set[int] = field(default_factory=set)

    def crowd(self) -> int:
        """How many people have made it. Credit that has no known backer counts as more people."""
        return len(self.people) + max(0, self.credit - self.people.total())

    def speaks_for(self, person: int) -> bool:
        """Whether it is this person's work, has been named, or is the work of several."""
        return person in self.people or len(self.people) > 1 or bool(self.name) or self.crowd() > 1

    def words(self, fewest_people: int) -> str:
        """The words that most people have searched for it by, if so many have."""
        said = [(-member.credit, member.words) for member in self.members.values() if member.words]
        people, words = min(said, default=(0, ""))
        return words if -people >= fewest_people else ""

    def best_of(self, members: Iterable[int]) -> list[int]:
        images = (image for image in members if image >= 0)
        return heapq.nlargest(RETRIEVAL.core_size, images, key=lambda image: (self.members[image].standing, -image))


class CodeRows(NamedTuple):
    """Rows of a code book as they are stored. `None` stands for a row that is gone."""

    names: dict[int, str | None]
    members: dict[tuple[int, int], Member | None]
    links: dict[tuple[int, int], float | None]


class CodeBook(dict[int, Code]):
    """All the codes by number. A negative key stands for a query that is no library image, and has no vector."""

    def __init__(self, vectors: Callable[[Keys], Floats]) -> None:
        super().__init__()
        self._vectors = vectors
        self._credits: dict[int, dict[int, int]] = {}
        self._named: dict[str, set[int]] = {}
        self._changed = CodeRows({}, {}, {})

    def named(self, words: str) -> Iterable[int]:
        """The codes to which an operator has given these words as a name."""
        return self._named.get(plain_words(words), ())

    def credits(self, image: int) -> Mapping[int, int]:
        """The image's credit in each code that it belongs to."""
        return self._credits.get(image, {})

    def main_credits(self, image: int) -> Mapping[int, int]:
        """The image's largest credits, in at most `RETRIEVAL.most_codes_per_image` codes."""
        credit_by_code = self.credits(image)
        if len(credit_by_code) <= RETRIEVAL.most_codes_per_image:
            return credit_by_code
        return dict(
            heapq.nlargest(RETRIEVAL.most_codes_per_image, credit_by_code.items(), key=lambda each: (each[1], each[0]))
        )

    def votes(self, weights: Iterable[tuple[int, float]]) -> dict[int, float]:
        """The votes for each code, where each image splits its weight among its codes by its credit in them."""
        votes: dict[int, float] = defaultdict(float)
        for image, weight in weights:
            total = sum(self.credits(image).values())
            for number, credit in self.main_credits(image).items():
                votes[number] += weight * credit / total
        return dict(votes)

    def mean(self, number: int) -> Floats:
        """The members' vectors, weighted by confidence (equation 4)."""
        code = self[number]
        if code.total is None:
            picked = {image: member.confidence for image, member in code.members.items() if member.confidence}
            code.total = np.array([*picked.values()], float) @ self._vectors(np.array([*picked], np.int64))
        return (code.total / max(code.confidence, 1)).astype(np.float32)

    def core(self, number: int) -> list[int]:
        """The code's best members, the best first."""
        code = self[number]
        if code.core is None:
            code.core = code.best_of(code.members)
        elif code.risen:
            code.core = code.best_of({*code.core, *code.risen})
        code.risen = set()
        return code.core

    def put_name(self, number: int, name: str | None) -> None:
        """Founds or names a code or, given `None`, removes it with its members and links."""
        if number in self and (old := plain_words(self[number].name)):
            self._named[old].discard(number)
        if name is not None:
            self.setdefault(number, Code()).name = name
            if plain_words(name):
                self._named.setdefault(plain_words(name), set()).add(number)
        elif number in self:
            for image in list(self[number].members):
                self.put_member(number, image, None)
            for other in list(self[number].passed):
                self.put_link(number, other, None)
            del self[number]
        self._changed.names[number] = name

    def put_member(self, number: int, image: int, member: Member | None) -> None:
        code = self[number]
        credit_by_code = self._credits.setdefault(image, {})
        old = code.members.pop(image, Member())
        new = member or Member()
        credit_by_code.pop(number, None)
        arrivals = int(bool(new.credit)) - int(bool(old.credit))  # 1 if the image joins, and -1 if it leaves
        if len(credit_by_code) < RETRIEVAL.most_codes_per_image:
            for other in credit_by_code:
                theirs = self[other].members[image]
                self._share(number, other, _shared(new, theirs) - _shared(old, theirs))
        elif len(credit_by_code) == RETRIEVAL.most_codes_per_image and arrivals:
            # The image has just become too common, or ceased to be.
            for one, two in combinations(credit_by_code, 2):
                self._share(one, two, -arrivals * _shared(self[one].members[image], self[two].members[image]))
        if image < 0:
            code.queries += arrivals
        if new.credit:
            code.members[image] = new
            credit_by_code[number] = new.credit
        elif not credit_by_code:
            del self._credits[image]

        for sign, backers in (-1, old.backers), (1, new.backers if new.credit else ()):
            for backer in backers:
                _add(code.people, backer.person, sign)
        gained = new.confidence - old.confidence
        code.credit += new.credit - old.credit
        code.confidence += gained
        if code.core is not None and new.credit and new.standing >= old.standing:
            code.risen.add(image)
        else:
            code.core = None
        if code.total is not None and gained:
            code.total = code.total + gained * self._vectors(np.array([image]))[0].astype(float)
        self._changed.members[number, image] = new if new.credit else None

    def forget_rare_queries(self, number: int) -> None:
        """Keeps a code's most used queries, once it has twice as many as it may keep."""
        code = self[number]
        if code.queries > 2 * RETRIEVAL.most_queries_per_code:
            queries = sorted((key for key in code.members if key < 0), key=lambda key: code.members[key].credit)
            for query in queries[: -RETRIEVAL.most_queries_per_code]:
                self.put_member(number, query, None)

    def put_link(self, one: int, two: int, passed: float | None) -> None:
        for number, other in (one, two), (two, one):
            if passed:
                self[number].passed[other] = passed
            else:
                self[number].passed.pop(other, None)
        self._changed.links[min(one, two), max(one, two)] = passed or None

    def put(self, rows: CodeRows) -> None:
        """Takes in stored rows. One whose code has yet to be founded here will come again, after it."""
        for number, name in rows.names.items():
            self.put_name(number, name)
        for (number, image), member in rows.members.items():
            if number in self:
                self.put_member(number, image, member)
        for (one, two), passed in rows.links.items():
            if one in self and two in self:
                self.put_link(one, two, passed)
        self.take_changes()

    def take_changes(self) -> CodeRows:
        changed = self._changed
        self._changed = CodeRows({}, {}, {})
        return changed

    def vectors_changed(self, images: Iterable[int]) -> None:
        for image in images:
            for number in self.credits(image):
                self[number].total = None

    def _share(self, one: int, two: int, step: int) -> None:
        for number, other in (one, two), (two, one):
            _add(self[number].shared, other, step)


def _add(counts: Counter[int], key: int, step: int) -> None:
    counts[key] += step
    if not counts[key]:
        del counts[key]


def _shared(one: Member, two: Member) -> int:
    """An image's count, 0 or 1, among those that two codes share. One that is often picked by mistake counts once.

    Two groups may search by the same image and mean different things, so one of them must have picked it.
    """
    return 1 if one.credit and two.credit and (one.confidence or two.confidence) else 0
