"""The final query: likeness to the examples, plus the support of the codes that they point to."""

import heapq
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager

import numpy as np

from stream_app.core.arrays import Floats, Keys, distinct, unit
from stream_app.models.retrieval.behavior import kinship
from stream_app.models.retrieval.codes import CodeBook
from stream_app.models.retrieval.feedback import Feedback
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.models.retrieval.space import Ranking, SearchSpace, nearest


def relative(ranking: Ranking) -> Ranking:
    """Scores in units of the first page's, which mean the same for any encoder and any width."""
    typical = float(abs(ranking.best(RETRIEVAL.first_page).scores).mean()) if len(ranking.images) else 0
    return Ranking(ranking.images, ranking.scores / (typical or 1))


def code_weights(
    book: CodeBook, examples: Sequence[int], neighbours: Sequence[int], negatives: Mapping[int, float]
) -> dict[int, float]:
    """The codes that a session most likely means, the likeliest first.

    Each example has a vote, and their neighbours, the nearest first, have one between them.
    """
    voters = [image for image in neighbours if image not in negatives][: RETRIEVAL.voting_neighbours]
    shares = 1 / (np.arange(1, len(voters) + 1) + RETRIEVAL.voting_rank_offset)
    votes_for = book.votes([*((image, 1.0) for image in examples), *zip(voters, shares / shares.sum(), strict=True)])
    votes_against = book.votes(negatives.items())
    if not votes_for:
        return {}
    weights = {
        number: votes / (1 + RETRIEVAL.negative_weight * votes_against.get(number, 0))
        for number, votes in votes_for.items()
    }
    top, best = max((weight, number) for number, weight in weights.items())
    for other in book[best].shared:
        kin = kinship(book, best, other)
        if kin > 0:
            weights[other] = weights.get(other, 0) + min(kin, 1) * top / (
                1 + RETRIEVAL.negative_weight * votes_against.get(other, 0)
            )
    return dict(heapq.nlargest(RETRIEVAL.pooled_codes, weights.items(), key=lambda each: (each[1], each[0])))


def final(
    space: SearchSpace,
    book: CodeBook,
    query: Floats,
    feedback: Feedback,
    count: int,
    lock: AbstractContextManager[object],
) -> Ranking:
    """The scored candidates for a final page: at least `count` if there are so many, in no order.

    `query` is the query's direction.

    `lock` keeps the book still, and is not held during the search.
    """
    negatives = feedback.negatives()
    direction = unit(query + space.search_features(np.array(feedback.selected, np.int64)).sum(0))
    away = np.array([*negatives.values()], np.float32) @ space.search_features(np.array([*negatives], np.int64))
    direction = direction - RETRIEVAL.negative_weight * away / (len(negatives) + RETRIEVAL.negative_shrinkage)

    near = nearest(space, direction, max(RETRIEVAL.nearest_candidates, count)).images
    with lock:
        weights = code_weights(book, [feedback.query, *feedback.selected], near.tolist(), negatives)
        members = np.array([key for number in weights for key in book.core(number)], np.int64)
        images = distinct(np.concatenate([near, members[space.live(members)]]))
        support = _support(book, weights, images)
    likeness = relative(Ranking(images, space.search_projections(images, direction))).scores
    return Ranking(images, likeness + RETRIEVAL.support_weight * support)


def _support(book: CodeBook, weights: Mapping[int, float], images: Keys) -> Floats:
    """The codes' support for each image, from 0 to 1: how surely it belongs to the weighted codes and to no others."""
    image_credits = [book.credits(image) for image in images.tolist()]
    ours = np.array([sum(credit * weights.get(number, 0) for number, credit in each.items()) for each in image_credits])
    ours = ours / (1 + max(weights.values(), default=0))
    elsewhere = (np.array([sum(each.values()) for each in image_credits]) - ours).clip(min=0)
    support: Floats = ours / (ours + 1 + RETRIEVAL.other_codes_weight * elsewhere)
    return support
