"""The candidates of a search with their expected relevance, from looks, label codes and lessons."""

from typing import NamedTuple

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Floats, Keys, unit
from stream_app.models.retrieval import ranking
from stream_app.models.retrieval.feedback import Feedback
from stream_app.models.retrieval.lessons import Lessons
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.models.retrieval.space import Ranking, nearest
from stream_app.models.retrieval.words import gains_by_words
from stream_app.ranking.view import View
from stream_app.search.embedding import QueryEmbedding


class SearchCandidates(NamedTuple):
    """Candidates in no order, and the likeliest `code`.

    A relevance of 1 stands for a cosine of `unit`. Unless one of them `fits`, they are merely the nearest.
    """

    relevant: Ranking
    code: int | None
    unit: float
    fits: bool = True


def lessons_on(replica: Replica, query: int, person: int) -> Lessons:
    """What a query has been taught about the images that are not deleted."""
    with replica.lock.read_lock():
        lessons = replica.codes.lessons.on(query, person)
    named = np.array([*lessons.picks, *lessons.rejected, *lessons.agreed], np.int64)
    deleted = set(named[~replica.live(named)].tolist())
    agreed = {image: gain for image, gain in lessons.agreed.items() if image not in deleted}
    return lessons.apart_from(deleted)._replace(agreed=agreed)


def before_picks(
    view: View, embedding: QueryEmbedding, asked: Feedback, lessons: Lessons, count: int, *, hedged: bool = False
) -> SearchCandidates:
    """What a query finds by itself: at least `count` images, if there are so many.

    A text takes nothing from the codes of its matches, unless it is a code's name. It may describe one photo exactly,
    and then that photo's neighbours are no answer, however many people have picked them.
    """
    replica = view.replica
    depth = max(RETRIEVAL.candidates, 2 * count)
    near = embedding.matches(view, depth)
    gathered = view.gather(lambda tier: embedding.matches(tier, depth).images, near.images)
    with replica.lock.read_lock():
        book = replica.codes
        codes = ranking.beliefs(book, asked, near.images)
        named = [key for number in book.named(embedding.text or "") for key in book[number].core()]
        taught, like_taught = _taught(view, lessons.favoured(), named)
        supporting = codes if embedding.text is None else {}
        images = ranking.with_members(view, book, supporting, np.concatenate([gathered, like_taught]))
        likeness, cosine = ranking.relative(Ranking(images, embedding.cosines(images)))
        scores = ranking.relevance(book, supporting, likeness, asked, hedged=hedged)
        if embedding.text is None:
            scores = ranking.with_twins_first(scores, likeness.scores, cosine)
        else:
            scores = scores + gains_by_words(book.lessons, embedding.vector, likeness)
    scores = scores + ranking.pull_of(view, taught, images) + lessons.bonuses(images)
    if named:
        scores += RETRIEVAL.own_weight / 2 * np.isin(images, named)
    is_taught = bool({*named, *lessons.favoured()}.intersection(like_taught.tolist()))
    searched = len(near.images) if len(near.images) < depth else replica.catalog.count
    fits = is_taught or embedding.is_met_by(near.images, searched)
    return SearchCandidates(Ranking(images, scores), next(iter(codes), None), cosine, fits)


def after_picks(view: View, query: Floats, said: Feedback, lessons: Lessons, count: int) -> SearchCandidates:
    """What a query in the direction `query` finds with a session's feedback."""
    direction = ranking.pointed_at(view, query, said)
    depth = max(RETRIEVAL.candidates, count + len(said.dismissed))
    near = nearest(view, direction, depth)
    gathered = view.gather(lambda tier: nearest(tier, direction, depth).images, near.images)
    with view.replica.lock.read_lock():
        book = view.replica.codes
        codes = ranking.beliefs(book, said, near.images)
        images = ranking.with_members(view, book, codes, gathered)
        likeness, cosine = ranking.relative(Ranking(images, view.search_projections(images, unit(direction))))
        scores = ranking.relevance(book, codes, likeness, said, hedged=not said.selected)
    # Picks say what is meant this time, which may not be what was meant by the same query before.
    if not said.selected:
        scores = scores + lessons.bonuses(images)
    return SearchCandidates(Ranking(images, scores), next(iter(codes), None), cosine)


def _taught(view: View, favoured: dict[int, float], named: list[int]) -> tuple[Floats, Keys]:
    """Where the `favoured` images point, or else the `named`, as long as they are sure, and the candidates there."""
    keys = np.array([*favoured, *named], np.int64)
    if not len(keys):
        return np.zeros(0), keys
    favoured = favoured or dict.fromkeys(named[: RETRIEVAL.first_page], 1.0)
    weights = np.array([*favoured.values()], np.float32)
    direction = unit(weights @ view.search_features(np.array([*favoured], np.int64)))
    near = nearest(view, direction, RETRIEVAL.candidates).images
    return weights.max() * direction, np.concatenate([keys[view.live(keys)], near])
