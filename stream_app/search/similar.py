"""More like this. It opens no session and stores nothing, so it can sit on every page view."""

import numpy as np

from stream_app.core.events import Query
from stream_app.core.records import Record
from stream_app.models.retrieval.feedback import Feedback, person_key
from stream_app.ranking.cursors import served
from stream_app.ranking.results import Result
from stream_app.ranking.view import Filter, View
from stream_app.search.candidates import before_picks, lessons_on
from stream_app.search.embedding import QueryEmbedding
from stream_app.search.ranker import DEFAULT_OPTIONS, SearchOptions, SearchRanker
from stream_app.search.reranking import Viewer
from stream_app.taste.scores import Scorer
from stream_app.users.people import People


class Similar(Record, frozen=True):
    """A page of similar images."""

    results: list[Result]
    next: str | None


def similar(
    scorer: Scorer,
    image: str,
    count: int,
    viewer: Viewer | None = None,
    wanted: Filter | None = None,
    cursor: str | None = None,
    options: SearchOptions = DEFAULT_OPTIONS,
) -> Similar:
    """The best of a search by this image, without a session."""
    replica = scorer.replica
    before = served(cursor)
    [key] = replica.catalog.required(image).tolist()
    author = (
        People(replica.library).author([viewer.user_hash, *viewer.aliases]) if viewer and viewer.user_hash else None
    )
    asked = Feedback(key, person_key(author, session=""))
    lessons = lessons_on(replica, key, asked.person, wanted)
    view = View(replica, wanted, [key, *before, *lessons.rejected])
    embedding = QueryEmbedding(replica, Query(image=image))
    ranker = SearchRanker(scorer, embedding, viewer, options, lessons.rejected, lessons.picks)
    page = ranker.ranked(view, lambda left, depth: before_picks(left, embedding, asked, lessons, depth), count)
    shown = page.images[:count]
    behind = np.union1d(before, np.array(ranker.copies_of(shown), np.int64))
    return Similar(ranker.results(shown), page.cursor(behind, count))
