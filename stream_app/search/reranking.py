"""A viewer's taste in the order of search results, and the re-ranking of a caller's own."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.core.events import Query
from stream_app.core.records import Record
from stream_app.feed.feed import Feed
from stream_app.models.feed.parameters import FEED
from stream_app.models.retrieval.lessons import Lessons
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.ranking.pipeline import ScoredCandidates, ranked
from stream_app.ranking.results import Result
from stream_app.ranking.view import View
from stream_app.search.embedding import avoidance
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


def reranked(
    scorer: Scorer,
    view: View,
    candidates: Sequence[Candidate],
    viewer: Viewer | None,
    lessons: Lessons,
    avoided: Sequence[Query] = (),
) -> list[Result]:
    """The caller's results, ordered with the viewer's taste and with what people have picked among them.

    An id out of `view` is dropped. An unknown one keeps its place, unless it would have to meet a condition, or a
    token could tell it from a hidden one. Relevance is 0 for the caller's worst result and 1 for their best,
    before picks and `avoided` texts move it.
    """
    keys = np.array([scorer.replica.catalog.keys.get(each.image, -1) for each in candidates], np.int64)
    stated = [each.relevance for each in candidates]
    relevance = -np.arange(len(keys)) if None in stated else np.array(stated, np.float64)
    relevance = relevance / (abs(relevance).max(initial=0) or 1)
    rows = np.arange(len(keys))
    known = view.live(keys)
    bonuses = lessons.bonuses(keys[known]) - avoidance(scorer.replica, avoided, keys[known])
    span = np.ptp(relevance) if len(keys) else 0
    relevance = (relevance - relevance.min()) / span if span else np.ones(len(keys))
    relevance[known] += bonuses
    liked = liking(scorer, keys[known], viewer, feed_of=view)
    if liked.any() or bonuses.any() or view.boosts.of(keys[known]).any():
        star = RETRIEVAL.taste_in_span
        pool = ScoredCandidates(keys[known], relevance[known] + star * liked, star=star)
        order = ranked(view.without_caps(), lambda _: pool, len(liked)).images
        rows_of = defaultdict(list)  # Two ids may name one image.
        for row in np.flatnonzero(known)[::-1].tolist():
            rows_of[keys.item(row)].append(row)
        rows[known] = [rows_of[key].pop() for key in order]
    rows = rows[known if view.has_condition or view.asker else known | (keys < 0)]
    aspects = (scorer.replica.catalog.aspects(keys[rows]) * known[rows]).tolist()
    return [
        Result(image=candidates[row].image, aspect=aspect or None, relevance=each)
        for row, aspect, each in zip(rows.tolist(), aspects, relevance[rows].clip(0, 1).round(3).tolist(), strict=True)
    ]


def liking(scorer: Scorer, images: Keys, viewer: Viewer | None, *, feed_of: View | None = None) -> Floats:
    """The viewer's weighted scores, in steps of a five-star scale. They are 0 before any rating or like.

    With `feed_of`, they are the scores that a feed of that view would give.
    """
    nothing = np.zeros(len(images))
    if not (len(images) and viewer and viewer.weight and (viewer.user_hash or viewer.liked)):
        return nothing
    user_model = scorer.user_model_by_hash(viewer.user_hash) if viewer.user_hash else scorer.user_model(viewer.liked)
    if user_model.activity.where("shown").all():
        return nothing
    if feed_of:
        return viewer.weight * Feed(scorer.replica, user_model, feed_of.asker).scores(images) / FEED.odds_per_star
    return (
        viewer.weight * scorer.standard_scores(user_model.taste, images) if len(user_model.history.images) else nothing
    )
