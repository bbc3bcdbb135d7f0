"""Similar Behavior Learning: how selections found, reinforce and merge label codes.

The paper reinforces a code after a pick from its set B. Here every selection founds a code, which then merges
into one that it has enough in common with. That covers the paper's case, and also picks that set B missed.
"""

from stream_app.models.retrieval.codes import Code, CodeBook
from stream_app.models.retrieval.feedback import Feedback, Member, query_key
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.models.retrieval.space import SearchSpace, code_direction, codes_around, nearest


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
        if old.get(image) != new.get(image):
            member = code.members.get(image, Member()).plus(old.get(image, Member()), -1)
            book.put_member(number, image, member.plus(new.get(image, Member())))
    book.forget_rare_queries(number)

    was, now = (each.negatives() if each.selected else {} for each in (before, after))
    changes = ((image, now.get(image, 0) - was.get(image, 0)) for image in was | now)
    for other, votes in book.votes(changes).items():
        if other != number and votes:
            book.put_link(number, other, max(0, code.passed.get(other, 0) + votes))
    if not code.members:
        book.put_name(number, None)


def converge(space: SearchSpace, book: CodeBook, number: int, words: str = "") -> dict[int, int]:
    """Merges a code with those that it has come to resemble. Returns each code that went, with its successor.

    `words` are those of the session that has just founded it.
    """
    successors = {}
    if words and (synonym := _synonym(space, book, number, words)):
        merge(book, number, synonym)
        successors[number] = synonym
        number = synonym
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
        successors[gone] = number
    return successors


def merge(book: CodeBook, number: int, into: int) -> None:
    code = book[number]
    successor = book[into]
    members = dict(code.members)
    passed = dict(code.passed)
    book.put_name(number, None)
    book.put_name(into, successor.name or code.name)
    for image, member in members.items():
        book.put_member(into, image, successor.members.get(image, Member()).plus(member))
    book.forget_rare_queries(into)
    for other, weight in passed.items():
        if other != into:
            book.put_link(into, other, successor.passed.get(other, 0) + weight)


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
    direction = code_direction(space, book, number)
    around = codes_around(space, book, direction, nearest(space, direction, RETRIEVAL.neighbourhood).images.tolist())
    likeness = {other: 1 / rank for rank, other in enumerate((each for each in around if each != number), 1)}
    closest = sorted(
        ((kinship(book, number, other, likeness.get(other, 0)), other) for other in possible), reverse=True
    )
    return next((other for closeness, other in closest if closeness >= 1 and _is_agreed(code, book[other])), None)


def _synonym(space: SearchSpace, book: CodeBook, number: int, words: str) -> int | None:
    """The code for the same words that looks most like this one, unless they mean another thing there."""
    others = {*book.main_credits(query_key(words, b"")), *book.named(words)} - {number}
    own = code_direction(space, book, number)
    alike = [(float(code_direction(space, book, other) @ own), other) for other in others]
    cosine, other = max((each for each in alike if _may_merge(book[number], book[each[1]])), default=(0, None))
    return other if cosine >= RETRIEVAL.same_meaning_cosine else None


def _is_agreed(one: Code, two: Code) -> bool:
    """Whether two codes of several people each are still linked without any one person. No erasure undoes a merge."""
    if min(one.crowd(), two.crowd()) < RETRIEVAL.guarded_from:
        return True
    smaller, larger = sorted((one.members, two.members), key=len)
    links = [smaller[image].sole_backer() | larger[image].sole_backer() for image in smaller if image in larger]
    return not set.intersection(*links)


def _may_merge(one: Code, two: Code) -> bool:
    """Whether the names allow a merge. An operator who names two codes differently has said that they differ."""
    return not (one.name and two.name and one.name != two.name)
