"""Similar Behavior Learning: how selections found, reinforce and merge label codes.

The paper reinforces a code after a pick from its set B. Here every selection founds a code, which then merges
into one that it has enough in common with. That covers the paper's case, and also picks that set B missed.
"""

from stream_app.core.arrays import unit
from stream_app.models.retrieval.codes import Code, CodeBook, Member
from stream_app.models.retrieval.feedback import Feedback
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.models.retrieval.space import SearchSpace, codes_around, nearest


def kinship(book: CodeBook, one: int, two: int, likeness: float = 0.0) -> float:
    """The evidence that two codes mean the same. At 1 or more, they merge."""
    first = book[one]
    second = book[two]
    evidence = first.shared[two] + likeness - RETRIEVAL.pass_penalty * first.passed.get(two, 0)
    return float(evidence / max(1, min(first.credit, second.credit)) ** RETRIEVAL.merge_evidence_power)


def reinforce(book: CodeBook, number: int, before: Feedback, after: Feedback) -> None:
    """Brings a code from what its session had said `before` to what it says now."""
    code = book[number]
    old = before.members()
    new = after.members()
    for image in old | new:
        change = new.get(image, Member()).plus(old.get(image, Member()), -1)
        if change:
            member = code.members.get(image, Member()).plus(change)
            book.put_member(number, image, member if member.credit > 0 else None)  # A query may have been forgotten.
    book.forget_rare_queries(number)

    was, now = (each.negatives() if each.selected else {} for each in (before, after))
    changes = ((image, now.get(image, 0) - was.get(image, 0)) for image in was | now)
    for other, votes in book.votes(changes).items():
        if other != number and votes:
            book.put_link(number, other, max(0, code.passed.get(other, 0) + votes))
    if not code.members:
        book.put_name(number, None)


def converge(space: SearchSpace, book: CodeBook, number: int) -> dict[int, int]:
    """Merges a code with those that it has come to resemble. Returns each code that went, with its heir."""
    heirs = {}
    for _ in range(RETRIEVAL.merges_per_selection):
        partner = _partner(space, book, number)
        if partner is None:
            break
        # The partner is the older as a rule, and keeps its number unless moving into it would cost much more.
        limit = RETRIEVAL.much_larger_ratio * len(book[partner].members) + RETRIEVAL.much_larger_margin
        if len(book[number].members) > limit:
            gone = partner
        else:
            gone = number
            number = partner
        merge(book, gone, number)
        heirs[gone] = number
    return heirs


def merge(book: CodeBook, number: int, into: int) -> None:
    code = book[number]
    heir = book[into]
    members = dict(code.members)
    passed = dict(code.passed)
    book.put_name(number, None)
    book.put_name(into, heir.name or code.name)
    for image, member in members.items():
        book.put_member(into, image, heir.members.get(image, Member()).plus(member))
    book.forget_rare_queries(into)
    for other, weight in passed.items():
        if other != into:
            book.put_link(into, other, heir.passed.get(other, 0) + weight)


def _partner(space: SearchSpace, book: CodeBook, number: int) -> int | None:
    """The code that this one should merge with, if any.

    It must have an image in common, and being among the nearest by content helps.
    """
    code = book[number]
    possible = [
        other for other in code.shared if _may_merge(code, book[other]) and kinship(book, number, other, 1) >= 1
    ]
    if not possible:
        return None
    direction = unit(book.mean(number) - space.search_centre)
    around = codes_around(space, book, direction, nearest(space, direction, RETRIEVAL.neighbourhood).images.tolist())
    likeness = {other: 1 / rank for rank, other in enumerate((each for each in around if each != number), 1)}
    closeness, partner = max((kinship(book, number, other, likeness.get(other, 0)), other) for other in possible)
    return partner if closeness >= 1 else None


def _may_merge(one: Code, two: Code) -> bool:
    """Whether the names allow a merge. An operator who names two codes differently has said that they differ."""
    return not (one.name and two.name and one.name != two.name)
