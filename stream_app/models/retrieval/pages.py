"""The preliminary page: the paper's sets A and B, and a few probes.

A probe is a typical image of a neighbouring code, shown to learn whether searchers mean that code too.
"""

from itertools import islice
from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, unit
from stream_app.models.retrieval.codes import CodeBook
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.models.retrieval.ranking import code_weights
from stream_app.models.retrieval.space import SearchSpace, codes_around


class Sets(NamedTuple):
    """A preliminary page. Set A is the nearest by content, then any probes. Set B is from `code`."""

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
    """The first page of a search. `neighbours` are the best by content, in order: `count` or more, if they exist."""
    if not book or not neighbours:
        return Sets(neighbours[:count], [], None)
    typical = float(space.search_projections(np.array(neighbours[:count]), direction).mean())

    def is_plausible(number: int) -> bool:
        likeness = float(unit(book.mean(number) - space.search_centre) @ direction)
        return query in book[number].members or likeness >= RETRIEVAL.least_plausible_likeness * typical

    number = next(filter(is_plausible, code_weights(book, [query], neighbours, {})), None)
    if number is None:
        return Sets(neighbours[:count], [], None)

    def usable(images: list[int]) -> list[int]:
        keys = np.array(images, np.int64)
        return list(keys[space.live(keys)].tolist())

    code = book[number]
    picked = [image for image in book.core(number) if code.members[image].confidence]
    set_b = usable(picked)[: count // RETRIEVAL.set_b_one_in]
    around = [
        each for each in codes_around(space, book, direction, neighbours[: RETRIEVAL.neighbourhood]) if each != number
    ]
    # The offered code has the first rank.
    probe_costs = sorted(
        (rank * (RETRIEVAL.probe_pass_offset + code.passed.get(other, 0)) ** 2, other)
        for rank, other in enumerate(around, 2)
    )
    unshared = (
        usable([image for image in book.core(other) if image not in code.members])
        for probe_cost, other in probe_costs
        if probe_cost < RETRIEVAL.probe_limit and is_plausible(other)
    )
    examples = (max(images, key=lambda image: _typicality(book, image)) for images in unshared if images)
    probes = list(dict.fromkeys(islice(examples, count // RETRIEVAL.probes_one_in)))

    taken = {*set_b, *probes}
    rest = [image for image in neighbours if image not in taken]
    if query in code.members:
        rest.sort(key=lambda image: _refused(book, number, image))
    return Sets(rest[: count - len(set_b) - len(probes)] + probes, set_b, number)


def _typicality(book: CodeBook, image: int) -> float:
    credit_by_code = book.credits(image).values()
    return max(credit_by_code) / (sum(credit_by_code) + 1)


def _refused(book: CodeBook, number: int, image: int) -> bool:
    """Whether the image is known, and only to codes that this one's searchers keep passing over."""
    code = book[number]
    others = book.credits(image)
    return bool(others) and all(
        RETRIEVAL.pass_penalty * code.passed.get(other, 0) > code.shared[other] for other in others
    )
