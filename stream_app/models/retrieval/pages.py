"""The candidates for a preliminary and a final page, with their expected relevance from looks, codes and lessons.

Both take the images that are `near` the query, in order, and all that the caller has `gathered`, which includes those.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, Keys, unit
from stream_app.models.retrieval import ranking
from stream_app.models.retrieval.codes import CodeBook
from stream_app.models.retrieval.feedback import Feedback
from stream_app.models.retrieval.lessons import Lessons
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.models.retrieval.space import Ranking, SearchSpace, nearest
from stream_app.models.retrieval.words import gains_by_words


class Query(NamedTuple):
    """A query's `cosines` with any images. A text also has its words and its `vector`."""

    cosines: Callable[[Keys], Floats]
    text: str | None = None
    vector: Floats = np.zeros(0)


class SearchCandidates(NamedTuple):
    """Candidates in no order, and the likeliest `code`.

    A relevance of 1 stands for a cosine of `unit`.
    """

    relevant: Ranking
    code: int | None
    unit: float


def before_picks(
    space: SearchSpace,
    book: CodeBook,
    query: Query,
    asked: Feedback,
    lessons: Lessons,
    near: Keys,
    gathered: Keys,
    *,
    hedged: bool,
) -> SearchCandidates:
    """What a query finds by itself.

    A text takes nothing from the codes of its matches, unless it is a code's name. It may describe one photo exactly,
    and then that photo's neighbours are no answer, however many people have picked them.
    """
    codes = ranking.beliefs(book, asked, near)
    named = named_by(book, query.text)
    taught, like_taught = _taught(space, lessons.favoured(), named)
    supporting = codes if query.text is None else {}
    images = ranking.with_members(space, book, supporting, np.concatenate([gathered, like_taught]))
    likeness, cosine = ranking.relative(Ranking(images, query.cosines(images)))
    scores = ranking.relevance(book, supporting, likeness, asked, hedged=hedged)
    if query.text is None:
        scores = ranking.with_twins_first(scores, likeness.scores, cosine)
    else:
        scores = scores + gains_by_words(book.lessons, query.vector, likeness)
    scores = scores + ranking.pull_of(space, taught, images) + lessons.bonuses(images)
    if named:
        scores += RETRIEVAL.own_weight / 2 * np.isin(images, named)
    return SearchCandidates(Ranking(images, scores), next(iter(codes), None), cosine)


def after_picks(
    space: SearchSpace, book: CodeBook, direction: Floats, said: Feedback, lessons: Lessons, near: Keys, gathered: Keys
) -> SearchCandidates:
    """What a session's feedback finds, given the `direction` that it has `pointed_at`."""
    codes = ranking.beliefs(book, said, near)
    images = ranking.with_members(space, book, codes, gathered)
    likeness, cosine = ranking.relative(Ranking(images, space.search_projections(images, unit(direction))))
    scores = ranking.relevance(book, codes, likeness, said, hedged=not said.selected)
    # Picks say what is meant this time, which may not be what was meant by the same query before.
    if not said.selected:
        scores = scores + lessons.bonuses(images)
    return SearchCandidates(Ranking(images, scores), next(iter(codes), None), cosine)


def named_by(book: CodeBook, text: str | None) -> list[int]:
    """The best images of the codes that have this text as their name."""
    return [key for number in book.named(text or "") for key in book[number].core()]


def _taught(space: SearchSpace, favoured: dict[int, float], named: list[int]) -> tuple[Floats, Keys]:
    """Where the `favoured` images point, or else the `named`, as long as they are sure, and the candidates there."""
    keys = np.array([*favoured, *named], np.int64)
    if not len(keys):
        return np.zeros(0), keys
    favoured = favoured or dict.fromkeys(named[: RETRIEVAL.first_page], 1.0)
    weights = np.array([*favoured.values()], np.float32)
    direction = unit(weights @ space.search_features(np.array([*favoured], np.int64)))
    near = nearest(space, direction, RETRIEVAL.candidates).images
    return weights.max() * direction, np.concatenate([keys[space.live(keys)], near])
