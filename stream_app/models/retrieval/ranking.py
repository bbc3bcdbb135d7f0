"""The final query: likeness to the examples, plus the support of the codes that they point to."""

import heapq
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager

import numpy as np

from stream_app.core.arrays import Floats, Keys, distinct, unit
from stream_app.models.retrieval.behavior import kinship
from stream_app.models.retrieval.codes import CodeBook
from stream_app.models.retrieval.feedback import Feedback
from stream_app.models.retrieval.space import Ranking, SearchSpace, nearest

NEAR = 200
VOTING_NEIGHBOURS = 20
POOLED_CODES = 5
AWAY = 0.5  # how far negatives push, against the examples' pull of 1
SUPPORT = 2.0  # what the full support of the codes is worth, where the likeness of a first page is 1
ELSEWHERE = 0.3  # how much an image's credit in other codes counts against it


def relative(ranking: Ranking) -> Ranking:
    """Scores in units of the first page's, which mean the same for any encoder and any width."""
    typical = float(abs(ranking.best(24).scores).mean()) if len(ranking.images) else 0
    return Ranking(ranking.images, ranking.scores / (typical or 1))


def code_weights(
    book: CodeBook, examples: Sequence[int], neighbours: Sequence[int], negatives: Mapping[int, float]
) -> dict[int, float]:
    """The codes that a session most likely means, the likeliest first.

    Each example has a vote, and their neighbours, the nearest first, have one between them.
    """
    fresh = [image for image in neighbours if image not in negatives][:VOTING_NEIGHBOURS]
    shares = 1 / np.arange(3, 3 + len(fresh))
    pro = book.votes([*((image, 1.0) for image in examples), *zip(fresh, shares / shares.sum(), strict=True)])
    con = book.votes(negatives.items())
    if not pro:
        return {}
    weights = {number: votes / (1 + AWAY * con.get(number, 0)) for number, votes in pro.items()}
    top, best = max((weight, number) for number, weight in weights.items())
    for other in book[best].shared:
        if (kin := kinship(book, best, other)) > 0:
            weights[other] = weights.get(other, 0) + min(kin, 1) * top / (1 + AWAY * con.get(other, 0))
    return dict(heapq.nlargest(POOLED_CODES, weights.items(), key=lambda each: (each[1], each[0])))


def final(
    space: SearchSpace,
    book: CodeBook,
    query: Floats,
    feedback: Feedback,
    count: int,
    lock: AbstractContextManager[object],
) -> Ranking:
    """At least `count` images if there are so many, in no order. `query` is the query's direction.

    `lock` keeps the book still, and is not held during the search.
    """
    negatives = feedback.negatives()
    direction = unit(query + space.features(np.array(feedback.selected, np.int64)).sum(0))
    away = np.array([*negatives.values()], np.float32) @ space.features(np.array([*negatives], np.int64))
    direction = direction - AWAY * away / (len(negatives) + 2)

    near = nearest(space, direction, max(NEAR, count)).images
    with lock:
        weights = code_weights(book, [feedback.query, *feedback.selected], near.tolist(), negatives)
        members = np.array([key for number in weights for key in book.core(number)], np.int64)
        images = distinct(np.concatenate([near, members[space.live(members)]]))
        support = _support(book, weights, images)
    return Ranking(images, relative(Ranking(images, space.projections(images, direction))).scores + SUPPORT * support)


def _support(book: CodeBook, weights: Mapping[int, float], images: Keys) -> Floats:
    """From 0 to 1: how surely each image belongs to the weighted codes, and not to others."""
    homes = [book.credits(image) for image in images.tolist()]
    ours = np.array([sum(credit * weights.get(number, 0) for number, credit in each.items()) for each in homes])
    ours = ours / (1 + max(weights.values(), default=0))
    elsewhere = (np.array([sum(each.values()) for each in homes]) - ours).clip(min=0)
    support: Floats = ours / (ours + 1 + ELSEWHERE * elsewhere)
    return support
