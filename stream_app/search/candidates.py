"""The candidates of a search with their expected relevance, from looks, label codes and lessons."""

from typing import NamedTuple

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Floats, Keys, unit
from stream_app.models.retrieval import ranking
from stream_app.models.retrieval.feedback import Feedback
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.models.retrieval.space import Ranking, nearest
from stream_app.ranking.view import View
from stream_app.search.embedding import QueryEmbedding
from stream_app.search.lessons import Lessons


class SearchCandidates(NamedTuple):
    """Candidates in no order, the likeliest `code`, and the `direction` in which they were sought.

    A relevance of 1 stands for a cosine of `unit`. Unless one of them `fits`, they are merely the nearest.
    """

    relevant: Ranking
    code: int | None
    direction: Floats
    unit: float
    fits: bool = True


def before_picks(
    replica: Replica, view: View, embedding: QueryEmbedding, asked: Feedback, lessons: Lessons, count: int
) -> SearchCandidates:
    """What a query finds by itself: at least `count` images, if there are so many."""
    depth = max(RETRIEVAL.nearest_candidates, 2 * count) + len(lessons.own.dismissed)
    near = embedding.matches(view, depth)
    direction = embedding.direction(near.images)
    gathered = view.gather(lambda tier: embedding.matches(tier, depth).images, near.images)
    taught, like_taught = _taught(view, lessons)
    with replica.lock.read_lock():
        codes = ranking.meant(view, replica.codes, direction, asked, near.images)
        images = ranking.with_members(view, replica.codes, codes, np.concatenate([gathered, like_taught]))
        likeness, cosine = ranking.relative(Ranking(images, embedding.cosines(images)))
        scores = ranking.relevance(view, replica.codes, codes, likeness, asked.person, RETRIEVAL.before_picks).scores
        for_name = ranking.named(replica.codes, asked.words, images)
    scores = scores + for_name + ranking.pull_of(view, taught, images) + lessons.bonuses(images)
    is_taught = bool(for_name.any() or lessons.favoured().keys() & images.tolist())
    searched = len(near.images) if len(near.images) < depth else replica.catalog.count
    fits = is_taught or embedding.is_met_by(near.images, searched)
    code = next(iter(codes.weights), None)
    return SearchCandidates(Ranking(images, scores), code, direction, cosine, fits)


def after_picks(
    replica: Replica, view: View, query: Floats, said: Feedback, lessons: Lessons, count: int
) -> SearchCandidates:
    """What a query in the direction `query` finds with a session's feedback."""
    direction = ranking.pointed_at(view, query, said)
    depth = max(RETRIEVAL.nearest_candidates, count + len(said.dismissed()))
    near = nearest(view, direction, depth)
    gathered = view.gather(lambda tier: nearest(tier, direction, depth).images, near.images)
    pull = RETRIEVAL.after_picks if said.selected else RETRIEVAL.before_picks
    with replica.lock.read_lock():
        codes = ranking.meant(view, replica.codes, direction, said, near.images)
        images = ranking.with_members(view, replica.codes, codes, gathered)
        likeness, cosine = ranking.relative(Ranking(images, view.search_projections(images, unit(direction))))
        scores = ranking.relevance(view, replica.codes, codes, likeness, said.person, pull).scores
    # Picks say what is meant this time, which may not be what was meant by the same query before.
    if not said.selected:
        scores = scores + lessons.bonuses(images) - RETRIEVAL.own_weight * np.isin(images, said.dismissed())
    code = next(iter(codes.weights), None)
    return SearchCandidates(Ranking(images, scores), code, direction, cosine)


def _taught(view: View, lessons: Lessons) -> tuple[Floats, Keys]:
    """Where the lessons point, as long as they are sure, and the candidates that lie there."""
    favoured = lessons.favoured()
    keys = np.array([*favoured], np.int64)
    if not favoured:
        return np.zeros_like(view.search_centre), keys
    weights = np.array([*favoured.values()], np.float32)
    direction = unit(weights @ view.search_features(keys))
    near = nearest(view, direction, RETRIEVAL.neighbourhood).images
    return weights.max() * direction, np.concatenate([keys[view.live(keys)], near])
