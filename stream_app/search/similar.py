"""More like this. It opens no session and stores nothing, so it can sit on every page view."""

import numpy as np

from stream_app.core.events import Query
from stream_app.core.records import Record
from stream_app.models.retrieval.feedback import Feedback, person_key
from stream_app.ranking.cursors import served
from stream_app.ranking.results import Result
from stream_app.ranking.view import Filter, View
from stream_app.search.candidates import before_picks
from stream_app.search.embedding import Meaning
from stream_app.search.lessons import Lessons
from stream_app.search.ranker import PLAIN, Answering, Shaping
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
    shaping: Shaping = PLAIN,
) -> Similar:
    """The best of a search by this image, without a session and without probes."""
    replica = scorer.replica
    before = served(cursor)
    replica.refresh()
    [key] = replica.catalog.required(image).tolist()
    author = (
        People(replica.library).author([viewer.user_hash, *viewer.aliases]) if viewer and viewer.user_hash else None
    )
    asked = Feedback(key, [], [], [], person_key(author, session=""))
    lessons = Lessons.on(replica, key, asked.person)
    view = View(replica, wanted, [key, *before, *lessons.own.rejected])
    meaning = Meaning(replica, Query(image=image))
    answering = Answering(
        scorer, meaning, viewer, shaping, lessons.own.dismissed + lessons.own.rejected, lessons.own.picks
    )
    page = answering.ranked(
        view, lambda left, depth: before_picks(replica, left, meaning, asked, lessons, depth), count
    )
    shown = page.images[:count]
    behind = np.union1d(before, np.array(answering.copies_of(shown), np.int64))
    return Similar(answering.results(shown), page.cursor(behind, count))
