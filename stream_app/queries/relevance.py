"""The candidates of a search with their expected relevance, from looks, label codes and lessons."""

from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, Keys, unit
from stream_app.models.retrieval import ranking
from stream_app.models.retrieval.feedback import Feedback
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.models.retrieval.space import Ranking, nearest
from stream_app.queries.lessons import Lessons
from stream_app.queries.meaning import Meaning
from stream_app.replica.follower import Replica
from stream_app.replica.view import View


class Found(NamedTuple):
    """Candidates in no order, the likeliest `code`, and the `direction` in which they were sought."""

    relevant: Ranking
    code: int | None
    direction: Floats


def before_picks(
    replica: Replica, view: View, meaning: Meaning, asked: Feedback, lessons: Lessons, count: int
) -> Found:
    """What a query finds by itself: at least `count` images, if there are so many."""
    near = meaning.matches(view, max(RETRIEVAL.nearest_candidates, 2 * count) + len(lessons.own.dismissed))
    direction = meaning.direction(near.images)
    taught, like_taught = _taught(view, lessons)
    with replica.lock:
        codes = ranking.meant(view, replica.codes, direction, asked, near.images)
        images = ranking.with_members(view, replica.codes, codes, np.concatenate([near.images, like_taught]))
        likeness = ranking.relative(meaning.likeness(images))
        scores = ranking.relevance(view, replica.codes, codes, likeness, asked.person, RETRIEVAL.before_picks).scores
        scores = scores + ranking.named(replica.codes, asked.words, images)
    scores = scores + ranking.pull_of(view, taught, images) + lessons.bonuses(images)
    return Found(Ranking(images, scores), next(iter(codes.weights), None), direction)


def after_picks(replica: Replica, view: View, query: Floats, said: Feedback, lessons: Lessons, count: int) -> Ranking:
    """What a query in the direction `query` finds with a session's feedback."""
    direction = ranking.pointed_at(view, query, said)
    near = nearest(view, direction, max(RETRIEVAL.nearest_candidates, count + len(said.dismissed())))
    pull = RETRIEVAL.after_picks if said.selected else RETRIEVAL.before_picks
    with replica.lock:
        codes = ranking.meant(view, replica.codes, direction, said, near.images)
        images = ranking.with_members(view, replica.codes, codes, near.images)
        likeness = ranking.relative(Ranking(images, view.search_projections(images, direction)))
        scores = ranking.relevance(view, replica.codes, codes, likeness, said.person, pull).scores
    # Picks say what is meant this time, which may not be what was meant by the same query before.
    if not said.selected:
        scores = scores + lessons.bonuses(images) - RETRIEVAL.own_weight * np.isin(images, said.dismissed())
    return Ranking(images, scores)


def _taught(view: View, lessons: Lessons) -> tuple[Floats, Keys]:
    """Where the lessons point, as long as they are sure, and the candidates that lie there."""
    favoured = lessons.favoured()
    keys = np.array([*favoured], np.int64)
    weights = np.array([*favoured.values()], np.float32)
    direction = unit(weights @ view.search_features(keys))
    if not favoured:
        return direction, keys
    near = nearest(view, direction, RETRIEVAL.neighbourhood).images
    return weights.max() * direction, np.concatenate([keys[view.live(keys)], near])
