"""The preliminary query: the paper's sets A and B, and a few probes that ask about neighbouring codes."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, unit
from stream_app.models.retrieval.behavior import NEIGHBOURHOOD, PASS
from stream_app.models.retrieval.codes import CodeBook
from stream_app.models.retrieval.ranking import code_weights
from stream_app.models.retrieval.space import SearchSpace, codes_around

# A code is probed while its rank by content, times the square of (2 + its passes), is below this.
CURIOSITY = 100
# A code that does not know the query is offered only if it is this like it, beside a typical neighbour.
PLAUSIBLE = 0.6


class Sets(NamedTuple):
    """Set A is the nearest by content, then any probes. Set B is from `code`."""

    a: list[int]
    b: list[int]
    code: int | None


def preliminary(
    space: SearchSpace,
    book: CodeBook,
    query: int,
    direction: Floats,
    neighbours: list[int],
    count: int,
) -> Sets:
    """`neighbours` are the best by content, in order, and at least `count` if there are so many."""
    if not book or not neighbours:
        return Sets(neighbours[:count], [], None)
    typical = float(space.projections(np.array(neighbours[:count]), direction).mean())

    def is_plausible(number: int) -> bool:
        likeness = float(unit(book.mean(number) - space.centre) @ direction)
        return query in book[number].members or likeness >= PLAUSIBLE * typical

    number = next(filter(is_plausible, code_weights(book, [query], neighbours, {})), None)
    if number is None:
        return Sets(neighbours[:count], [], None)

    def usable(images: list[int]) -> list[int]:
        keys = np.array(images, np.int64)
        return list(keys[space.live(keys)].tolist())

    code = book[number]
    set_b = usable([image for image in book.core(number) if code.members[image].confidence])[: count // 3]
    around = [each for each in codes_around(space, book, direction, neighbours[:NEIGHBOURHOOD]) if each != number]
    doubts = sorted((rank * (2 + code.passed.get(other, 0)) ** 2, other) for rank, other in enumerate(around, 2))
    strangers = (
        usable([image for image in book.core(other) if image not in code.members])
        for doubt, other in doubts
        if doubt < CURIOSITY and is_plausible(other)
    )
    examples = (max(images, key=lambda image: _typicality(book, image)) for images in strangers if images)
    probes = list(dict.fromkeys(islice(examples, count // 6)))

    taken = {*set_b, *probes}
    rest = [image for image in neighbours if image not in taken]
    if query in code.members:
        rest.sort(key=lambda image: _refused(book, number, image))
    return Sets(rest[: count - len(set_b) - len(probes)] + probes, set_b, number)


def _typicality(book: CodeBook, image: int) -> float:
    spread = book.credits(image).values()
    return max(spread) / (sum(spread) + 1)


def _refused(book: CodeBook, number: int, image: int) -> bool:
    """Whether the image is known, and only to codes that this one's searchers keep passing over."""
    code, others = book[number], book.credits(image)
    return bool(others) and all(PASS * code.passed.get(other, 0) > code.shared[other] for other in others)
