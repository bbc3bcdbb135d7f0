"""The order of search results, by relevance and taste together."""

from collections.abc import Sequence

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.core.events import Query
from stream_app.core.records import Record
from stream_app.feed.feed import Feed
from stream_app.models.feed.parameters import FEED
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.models.retrieval.space import Ranking
from stream_app.ranking.results import Result, results
from stream_app.ranking.view import View
from stream_app.search.embedding import avoidance
from stream_app.search.lessons import Lessons
from stream_app.taste.scores import Scorer


class Viewer(Record, frozen=True):
    """The person whose taste orders the results, by the keyed hash of their id or by their likes, and its weight."""

    user_hash: str = ""
    weight: float = 1.0
    liked: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()  # their hashes in archives, under which they may have lessons


class Candidate(Record, frozen=True):
    """A result of the caller's own search."""

    image: str
    relevance: float | None = None


def ordered(scorer: Scorer, relevant: Ranking, viewer: Viewer | None) -> list[int]:
    liking = _liking(scorer, relevant.images, viewer)
    scores = relevant.scores if liking is None else relevant.scores + RETRIEVAL.taste_in_relevance * liking
    return list(Ranking(relevant.images, scores).best(len(scores)).images.tolist())


def reranked(
    scorer: Scorer,
    view: View,
    candidates: Sequence[Candidate],
    viewer: Viewer | None,
    lessons: Lessons,
    avoided: Sequence[Query] = (),
) -> list[Result]:
    """The caller's results, ordered with the viewer's taste and with what people have picked among them.

    An id out of `view` is dropped. An unknown one keeps its place, unless it would have to meet a condition. Relevance
    is 0 for the caller's worst result and 1 for their best, before picks and `avoided` texts move it.
    """
    keys = np.array([scorer.replica.catalog.keys.get(each.image, -1) for each in candidates], np.int64)
    stated = [each.relevance for each in candidates]
    relevance = -np.arange(len(keys)) if None in stated else np.array(stated, np.float64)
    relevance = relevance / (abs(relevance).max(initial=0) or 1)
    rows = np.arange(len(keys))
    known = view.live(keys)
    liking = _liking(scorer, keys[known], viewer, as_in_the_feed=True) if known.any() else None
    bonuses = lessons.bonuses(keys[known]) - avoidance(scorer.replica, avoided, keys[known])
    span = np.ptp(relevance) if len(keys) else 0
    relevance = (relevance - relevance.min()) / span if span else np.ones(len(keys))
    relevance[known] += bonuses
    boosts = view.boosts.of(keys[known])
    if liking is not None or bonuses.any() or boosts.any():
        scores = relevance[known] + RETRIEVAL.taste_in_span * (boosts if liking is None else boosts + liking)
        rows[known] = rows[known][np.argsort(-scores, kind="stable")]
    rows = rows[known if view.has_condition else known | (keys < 0)]
    hits = results(scorer.replica.catalog, [candidates[row].image for row in rows.tolist()])
    return [
        hit.replace(relevance=each)
        for hit, each in zip(hits, relevance[rows].clip(0, 1).round(3).tolist(), strict=True)
    ]


def _liking(scorer: Scorer, images: Keys, viewer: Viewer | None, *, as_in_the_feed: bool = False) -> Floats | None:
    """The weighted scores of a viewer who has rated or liked anything, in steps of a five-star scale."""
    if not (viewer and viewer.weight and (viewer.user_hash or viewer.liked)):
        return None
    solved = scorer.solved(viewer.user_hash) if viewer.user_hash else scorer.solved_for(viewer.liked)
    if solved.activity.where("shown").all():
        return None
    if as_in_the_feed and (feed := Feed(scorer.replica, solved)).applies():
        return viewer.weight * feed.scores(images) / FEED.odds_per_star
    return viewer.weight * scorer.standard_scores(solved.taste, images) if len(solved.history.images) else None
