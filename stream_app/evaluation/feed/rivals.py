"""The methods that the feed is compared with. Each is fitted to the likes before the cut."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import inv
from scipy.sparse import csr_array

from stream_app.core.arrays import Floats, Keys, blocks, unit
from stream_app.evaluation.feed.measures import PAGE, Measured
from stream_app.evaluation.feed.split import Split

EASE_IMAGES = 5000  # Its weights, one for each two images, then take 100 MB.
SCORES_AT_ONCE = 2**22

Model = Callable[[csr_array], Floats]
"""Every image's score for some users, from their rows of likes."""


def popularity(split: Split, vectors: Floats, setting: float) -> Model:
    return _the_same_for_all(split.crowd.sum(0))


def recent_popularity(split: Split, vectors: Floats, half_life: float) -> Model:
    """The `half_life` of a like is a share of the time from the first like to the cut."""
    likes = split.past.likes()
    ages = split.cut - likes.times
    weights = likes.strengths * 0.5 ** (ages / ages.max() / half_life)
    return _the_same_for_all(np.bincount(likes.images, weights, split.shape[1]).astype(float))


def look_alikes(split: Split, vectors: Floats, weight: float) -> Model:
    """The cosine to the mean of a user's likes, plus log popularity with this `weight`."""
    features = unit(vectors.astype(np.float32))
    features = unit(features - features.mean(0))
    bonus = weight * np.log1p(split.crowd.sum(0))
    return lambda likes: unit(likes @ features) @ features.T + bonus


def item_neighbours(split: Split, vectors: Floats, shrinkage: float) -> Model:
    """How often an image is liked with each of the user's, over the root of their counts plus `shrinkage`."""
    roots = np.sqrt(split.crowd.sum(0))

    def scores(likes: csr_array) -> Floats:
        own = np.unique(likes.indices)
        together = (split.crowd[:, own].T @ split.crowd).tocoo()
        together.data = together.data / (roots[own[together.row]] * roots[together.col] + shrinkage)
        table: Floats = (likes[:, own] @ together).toarray()
        return table

    return scores


def ease(split: Split, vectors: Floats, penalty: float) -> Model:
    """Steck's EASE, among the most liked images. The rest follow those that it knows."""
    totals = split.crowd.sum(0)
    kept = np.argsort(-totals, kind="stable")[: min(EASE_IMAGES, np.count_nonzero(totals))]
    crowd = split.crowd[:, kept]
    gram = (crowd.T @ crowd).toarray(order="F")
    gram[np.diag_indices_from(gram)] += penalty
    weights = inv(gram, overwrite_a=True)
    weights /= -weights.diagonal()
    np.fill_diagonal(weights, 0)

    def scores(likes: csr_array) -> Floats:
        table = np.full(likes.shape, -np.inf)
        table[:, kept] = likes[:, kept].toarray() @ weights
        return table

    return scores


class Rival(NamedTuple):
    """A method, with the name of its one setting and the values to try."""

    fit: Callable[[Split, Floats, float], Model]
    setting: str = ""
    values: Sequence[float] = (0,)

    def tuned(self, earlier: Split | None, vectors: Floats) -> float:
        """The value that does best on an earlier split, or without one the middle value."""
        if earlier is None or len(self.values) == 1:
            return self.values[len(self.values) // 2]
        return max(self.values, key=lambda value: self.measured(earlier, vectors, value).ndcg.mean())

    def measured(self, split: Split, vectors: Floats, value: float) -> Measured:
        return Measured.of(best_pages(self.fit(split, vectors, value), split), split)


RIVALS = {
    "Popularity": Rival(popularity),
    "Recent popularity": Rival(recent_popularity, "half-life", (0.003, 0.01, 0.03, 0.1, 0.3)),
    "Item neighbours": Rival(item_neighbours, "shrinkage", (1, 5, 20, 100, 500)),
    "Look-alikes": Rival(look_alikes, "weight of popularity", (0, 0.03, 0.1, 0.3, 1)),
    "EASE": Rival(ease, "penalty", (10, 50, 250, 1250, 6250)),
}


def best_pages(model: Model, split: Split) -> list[Keys]:
    """Each tested user's best images that they have not judged. Of equal scores the more popular comes first."""
    by_popularity = np.argsort(-split.crowd.sum(0), kind="stable")
    pages = []
    for rows in blocks(np.arange(len(split.tested)), max(1, SCORES_AT_ONCE // split.shape[1])):
        for row, scores in zip(rows, model(split.known[rows]), strict=True):
            offered = by_popularity[~np.isin(by_popularity, split.judged[row])]
            costs = -scores[offered]
            last = min(PAGE, len(costs)) - 1
            best = np.flatnonzero(costs <= np.partition(costs, last)[last])
            pages.append(offered[best[np.argsort(costs[best], kind="stable")[:PAGE]]])
    return pages


def _the_same_for_all(scores: Floats) -> Model:
    return lambda likes: np.broadcast_to(scores, likes.shape)
