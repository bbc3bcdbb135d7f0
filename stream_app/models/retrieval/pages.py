"""The preliminary page: the paper's sets A and B in order of relevance, with a few probes after the first screen.

A probe is a typical image of a neighbouring code, shown to learn whether searchers mean that code too.
"""

from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.models.retrieval.codes import CodeBook
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.models.retrieval.space import SearchSpace, code_direction, codes_around


class PreliminarySets(NamedTuple):
    """A preliminary page in its order. Those in `set_b` come from `code`, and the rest are set A."""

    shown: list[int]
    set_b: list[int]
    code: int | None


def preliminary(
    space: SearchSpace,
    book: CodeBook,
    number: int | None,
    direction: Floats,
    ranked: list[int],
    count: int,
    own: Collection[int] = (),
) -> PreliminarySets:
    """The first page of a search whose likeliest code is `number`. `ranked` are the candidates, the best first.

    The searcher's `own` earlier picks make way for nothing.
    """
    if number is None:
        return PreliminarySets(ranked[:count], [], None)
    members = book[number].members
    # Below the first screen, a page of what is already known would teach nothing.
    room = max(count // RETRIEVAL.set_b_one_in, RETRIEVAL.first_screen)
    known = [image for image in ranked if image in members and members[image].confidence]
    put_off = set(known[room:]) - set(own)
    page = sorted(ranked, key=put_off.__contains__)[:count]

    # Few searchers read much further, and a probe that nobody reads teaches nothing.
    top = max(RETRIEVAL.first_screen, len(own))
    most_probes = min(count // RETRIEVAL.probes_one_in, max(0, len(page) - top))
    probes = list(islice(_probes(space, book, number, direction, ranked, page), most_probes))
    shown = (page[:top] + probes + page[top:])[:count]
    return PreliminarySets(shown, [image for image in known if image in shown], number)


def _probes(
    space: SearchSpace, book: CodeBook, number: int, direction: Floats, ranked: list[int], page: list[int]
) -> Iterator[int]:
    """A typical image from each nearby code that is not on the page, and that searchers have not yet turned down."""
    code = book[number]
    present = {other for image in page for other in book.main_credits(image)}
    around = codes_around(space, book, direction, ranked[: RETRIEVAL.nearest_candidates])
    costs = sorted(
        (rank * (RETRIEVAL.probe_pass_offset + code.passed.get(other, 0)) ** 2, other)
        for rank, other in enumerate(around, 1)
        if other not in present
    )

    def usable(other: int) -> list[int]:
        keys = np.array([image for image in book.core(other) if other == number or image not in code.members], np.int64)
        return list(keys[space.live(keys)].tolist())

    due = (other for cost, other in costs if cost < RETRIEVAL.probe_limit)
    alike = (other for other in due if code_direction(space, book, other) @ direction >= RETRIEVAL.least_probe_cosine)
    examples = (max(images, key=lambda image: _typicality(book, image)) for images in map(usable, alike) if images)
    seen = set()
    for image in islice(examples, len(page)):
        if image not in seen:
            seen.add(image)
            yield image


def _typicality(book: CodeBook, image: int) -> float:
    credit_by_code = book.credits(image).values()
    return max(credit_by_code) / (sum(credit_by_code) + 1)
