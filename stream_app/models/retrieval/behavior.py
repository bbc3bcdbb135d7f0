"""Similar Behavior Learning: how selections found, reinforce and merge label codes.

The paper reinforces a code after a pick from its set B. Here every selection founds a code, which then merges
into one that it has enough in common with. That covers the paper's case, and also picks that set B missed.
"""

from stream_app.core.arrays import unit
from stream_app.models.retrieval.codes import Code, CodeBook, Member
from stream_app.models.retrieval.feedback import Feedback
from stream_app.models.retrieval.space import SearchSpace, codes_around, nearest

PASS = 0.2  # what a passed-over image takes from the worth of a shared one
GROWTH = 0.4  # the evidence for a merge must grow as this power of the smaller code's credit
MERGES_PER_SELECTION = 3
NEIGHBOURHOOD = 100


def kinship(book: CodeBook, one: int, two: int, likeness: float = 0.0) -> float:
    """How much two codes have in common. From 1 on, they mean the same."""
    first, second = book[one], book[two]
    evidence = first.shared[two] + likeness - PASS * first.passed.get(two, 0)
    return float(evidence / max(1, min(first.credit, second.credit)) ** GROWTH)


def reinforce(book: CodeBook, number: int, before: Feedback, after: Feedback) -> None:
    """Brings a code from what its session had said `before` to what it says now."""
    code, old, new = book[number], before.members(), after.members()
    for image in old | new:
        if change := new.get(image, Member()).plus(old.get(image, Member()), -1):
            member = code.members.get(image, Member()).plus(change)
            book.put_member(number, image, member if member.credit > 0 else None)  # A query may have been forgotten.
    book.forget_rare_queries(number)

    was, now = (each.negatives() if each.selected else {} for each in (before, after))
    for other, votes in book.votes((image, now.get(image, 0) - was.get(image, 0)) for image in was | now).items():
        if other != number and votes:
            book.put_link(number, other, max(0, code.passed.get(other, 0) + votes))
    if not code.members:
        book.put_name(number, None)


def converge(space: SearchSpace, book: CodeBook, number: int) -> dict[int, int]:
    """Merges a code with those that it has come to resemble. Returns each code that went, with its heir."""
    heirs = {}
    for _ in range(MERGES_PER_SELECTION):
        if (partner := _partner(space, book, number)) is None:
            break
        # The partner is the older as a rule, and keeps its number unless moving into it would cost much more.
        much_larger = len(book[number].members) > 2 * len(book[partner].members) + 20
        gone, number = (partner, number) if much_larger else (number, partner)
        merge(book, gone, number)
        heirs[gone] = number
    return heirs


def merge(book: CodeBook, number: int, into: int) -> None:
    code, heir = book[number], book[into]
    members, passed = dict(code.members), dict(code.passed)
    book.put_name(number, None)
    book.put_name(into, heir.name or code.name)
    for image, member in members.items():
        book.put_member(into, image, heir.members.get(image, Member()).plus(member))
    book.forget_rare_queries(into)
    for other, weight in passed.items():
        if other != into:
            book.put_link(into, other, heir.passed.get(other, 0) + weight)


def _partner(space: SearchSpace, book: CodeBook, number: int) -> int | None:
    """Only a code with an image in common can be a partner. Being among the nearest by content helps."""
    code = book[number]
    possible = [
        other for other in code.shared if _may_merge(code, book[other]) and kinship(book, number, other, 1) >= 1
    ]
    if not possible:
        return None
    direction = unit(book.mean(number) - space.centre)
    around = codes_around(space, book, direction, nearest(space, direction, NEIGHBOURHOOD).images.tolist())
    likeness = {other: 1 / rank for rank, other in enumerate((each for each in around if each != number), 1)}
    closeness, partner = max((kinship(book, number, other, likeness.get(other, 0)), other) for other in possible)
    return partner if closeness >= 1 else None


def _may_merge(one: Code, two: Code) -> bool:
    """An operator who gives two codes different names has said that they differ."""
    return not (one.name and two.name and one.name != two.name)
