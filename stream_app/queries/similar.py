"""More like this. It opens no session and stores nothing, so it can sit on every page view."""

from stream_app.core.records import Record
from stream_app.models.retrieval import ranking
from stream_app.models.retrieval.feedback import Feedback
from stream_app.queries.paging import cursor_after, served
from stream_app.queries.ranking import Viewer, ordered
from stream_app.queries.results import Result, results
from stream_app.queries.scores import Scorer
from stream_app.replica.view import Filter, View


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
) -> Similar:
    """The final query of a session in which nothing has been said: likeness, and what the label codes know."""
    replica = scorer.replica
    before = served(cursor)
    replica.refresh()
    [key] = keys = replica.catalog.required(image)
    view = View(replica, wanted, [key, *before])
    direction = replica.search_features(keys)[0]
    relevant = ranking.final(view, replica.codes, direction, Feedback(int(key), [], [], []), count, replica.lock)
    page = ordered(scorer, relevant, viewer)[:count]
    ids = [replica.catalog.ids[each] for each in page]
    return Similar(results(replica.catalog, ids), cursor_after(before, page, count))
