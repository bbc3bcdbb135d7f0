"""The order of search results, by relevance and taste together."""

from collections.abc import Sequence

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.core.records import Record
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.models.retrieval.space import Ranking
from stream_app.queries.scores import Scorer
from stream_app.queries.view import View


class Viewer(Record, frozen=True):
    """The person whose taste orders the results, by the keyed hash of their id or by their likes, and its weight."""

    user_hash: str = ""
    weight: float = 1.0
    liked: tuple[str, ...] = ()


class Candidate(Record, frozen=True):
    """A result of the caller's own search."""

    image: str
    relevance: float | None = None


def ordered(scorer: Scorer, relevant: Ranking, viewer: Viewer | None) -> list[int]:
    liking = _liking(scorer, relevant.images, viewer)
    scores = relevant.scores if liking is None else relevant.scores + RETRIEVAL.taste_in_relevance * liking
    return list(Ranking(relevant.images, scores).best(len(scores)).images.tolist())


def reranked(scorer: Scorer, view: View, candidates: Sequence[Candidate], viewer: Viewer | None) -> list[str]:
    """The caller's results, ordered with taste if there is any.

    An unknown id keeps its place, and one out of `view` is dropped.
    """
    keys = np.array([scorer.replica.catalog.keys.get(each.image, -1) for each in candidates], np.int64)
    stated = [each.relevance for each in candidates]
    relevance = -np.arange(len(keys)) if None in stated else np.array(stated, np.float64)
    relevance = relevance / (abs(relevance).max(initial=0) or 1)
    rows = np.arange(len(keys))
    known = view.live(keys)
    liking = _liking(scorer, keys[known], viewer) if known.any() else None
    if liking is not None:
        scores = relevance[known] / (np.ptp(relevance) or 1) + RETRIEVAL.taste_in_span * liking
        rows[known] = rows[known][np.argsort(-scores, kind="stable")]
    return [candidates[row].image for row in rows[known | (keys < 0)]]


def _liking(scorer: Scorer, images: Keys, viewer: Viewer | None) -> Floats | None:
    """The weighted scores of a viewer who has rated or liked anything."""
    if not (viewer and viewer.weight and (viewer.user_hash or viewer.liked)):
        return None
    taste, history = scorer.taste(viewer.user_hash) if viewer.user_hash else scorer.taste_of(viewer.liked)
    return viewer.weight * scorer.standard_scores(taste, images) if len(history.images) else None
