"""Label codes: groups of images that people have picked together, each image with a confidence."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, Keys

CORE = 200
# An image in more codes than this says nothing about which of them are alike, and only so many of them get its vote.
MOST_HOMES = 32
MOST_QUERIES = 200  # texts and uploaded pictures that one code knows


class Member(NamedTuple):
    """How many of a code's sessions picked an image, and how many picked it or searched by it."""

    confidence: int = 0
    credit: int = 0

    def plus(self, other: "Member", times: int = 1) -> "Member":
        return Member(self.confidence + times * other.confidence, self.credit + times * other.credit)


@dataclass
class Code:
    """`credit` and `confidence` are the members' sums. By other code, `shared` counts the members of both that
    either has picked, and `passed` how often searchers who meant one have passed over the other's images.
    `queries` counts the members that are no library image. Of the members outside the `core`, only those that have
    `risen` since it was taken can enter it.
    """

    name: str = ""
    members: dict[int, Member] = field(default_factory=dict)
    credit: int = 0
    confidence: int = 0
    queries: int = 0
    shared: Counter[int] = field(default_factory=Counter)
    passed: dict[int, float] = field(default_factory=dict)
    total: Floats | None = None
    core: list[int] | None = None
    risen: set[int] = field(default_factory=set)

    def best_of(self, members: Iterable[int]) -> list[int]:
        images = (image for image in members if image >= 0)
        return heapq.nlargest(CORE, images, key=lambda image: (self.members[image], -image))


class CodeRows(NamedTuple):
    """Some of a code book as it is stored. `None` stands for a row that is gone."""

    names: dict[int, str | None]
    members: dict[tuple[int, int], Member | None]
    links: dict[tuple[int, int], float | None]


class CodeBook(dict[int, Code]):
    """All the codes by number. A negative key stands for a query that is no library image, and has no vector."""

    def __init__(self, vectors: Callable[[Keys], Floats]) -> None:
        super().__init__()
        self._vectors = vectors
        self._credits: dict[int, dict[int, int]] = {}
        self._changed = CodeRows({}, {}, {})

    def credits(self, image: int) -> Mapping[int, int]:
        """The image's credit in each code that it belongs to."""
        return self._credits.get(image, {})

    def main_credits(self, image: int) -> Mapping[int, int]:
        """The same, but only the `MOST_HOMES` largest."""
        homes = self.credits(image)
        if len(homes) <= MOST_HOMES:
            return homes
        return dict(heapq.nlargest(MOST_HOMES, homes.items(), key=lambda each: (each[1], each[0])))

    def votes(self, weights: Iterable[tuple[int, float]]) -> dict[int, float]:
        """Each image splits its weight among its codes, by its credit in them."""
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
        if name is not None:
            self.setdefault(number, Code()).name = name
        elif number in self:
            for image in list(self[number].members):
                self.put_member(number, image, None)
            for other in list(self[number].passed):
                self.put_link(number, other, None)
            del self[number]
        self._changed.names[number] = name

    def put_member(self, number: int, image: int, member: Member | None) -> None:
        code, homes = self[number], self._credits.setdefault(image, {})
        old, new = code.members.pop(image, Member()), member or Member()
        homes.pop(number, None)
        arrivals = bool(new.credit) - bool(old.credit)
        if len(homes) < MOST_HOMES:
            for other in homes:
                theirs = self[other].members[image]
                self._share(number, other, _shared(new, theirs) - _shared(old, theirs))
        elif len(homes) == MOST_HOMES and arrivals:  # The image has just become too common, or ceased to be.
            for one, two in combinations(homes, 2):
                self._share(one, two, -arrivals * _shared(self[one].members[image], self[two].members[image]))
        code.queries += arrivals * (image < 0)
        if new.credit:
            code.members[image], homes[number] = new, new.credit
        elif not homes:
            del self._credits[image]

        change = new.plus(old, -1)
        code.credit, code.confidence = code.credit + change.credit, code.confidence + change.confidence
        if code.core is not None and new.credit and new >= old:
            code.risen.add(image)
        else:
            code.core = None
        if code.total is not None and change.confidence:
            code.total = code.total + change.confidence * self._vectors(np.array([image]))[0].astype(float)
        self._changed.members[number, image] = new if new.credit else None

    def forget_rare_queries(self, number: int) -> None:
        """Keeps a code's most used queries, once it has twice as many as it may keep."""
        code = self[number]
        if code.queries > 2 * MOST_QUERIES:
            queries = sorted((key for key in code.members if key < 0), key=code.members.__getitem__)
            for query in queries[:-MOST_QUERIES]:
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
        changed, self._changed = self._changed, CodeRows({}, {}, {})
        return changed

    def vectors_changed(self, images: Iterable[int]) -> None:
        for image in images:
            for number in self.credits(image):
                self[number].total = None

    def _share(self, one: int, two: int, step: int) -> None:
        for number, other in (one, two), (two, one):
            shared = self[number].shared
            shared[other] += step
            if not shared[other]:
                del shared[other]


def _shared(one: Member, two: Member) -> bool:
    """Two groups may search by the same image and mean different things, so that alone joins nothing."""
    return bool(one.credit and two.credit and (one.confidence or two.confidence))
