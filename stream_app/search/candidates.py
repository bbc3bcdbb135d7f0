"""The candidates of a search, from a view of the library with its boosts."""

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Floats
from stream_app.models.retrieval import pages, ranking
from stream_app.models.retrieval.feedback import Feedback
from stream_app.models.retrieval.lessons import Lessons
from stream_app.models.retrieval.pages import SearchCandidates
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.models.retrieval.space import Ranking, nearest
from stream_app.ranking.view import Filter, View
from stream_app.search.embedding import QueryEmbedding
from stream_app.search.matching import Matches, popularity


def lessons_on(replica: Replica, query: int, person: int, wanted: Filter | None) -> Lessons:
    """What a query has been taught about the images that are not deleted."""
    asker = wanted and wanted.asker
    with replica.lock.read_lock():
        lessons = replica.codes.lessons.on(query, person)
    if asker:
        with replica.codes_seen_by(asker.person) as book:
            lessons = lessons._replace(agreed=book.lessons.on(query, person).agreed)
    named = np.array([*lessons.picks, *lessons.rejected, *lessons.agreed], np.int64)
    deleted = set(named[~replica.live(named)].tolist())
    agreed = {image: gain for image, gain in lessons.agreed.items() if image not in deleted}
    return lessons.apart_from(deleted)._replace(agreed=agreed)


def before_picks(
    view: View,
    embedding: QueryEmbedding,
    asked: Feedback,
    lessons: Lessons,
    count: int,
    matches: Matches | None = None,
) -> SearchCandidates:
    """What a query finds by itself: at least `count` images, if there are so many. A session has `matches`."""
    depth = max(RETRIEVAL.candidates, 2 * count)
    near = embedding.matches(view, depth).images
    gathered = view.gather(lambda tier: embedding.matches(tier, depth).images, near)
    if matches:
        gathered = np.union1d(gathered, view.gather(lambda tier: matches.candidates(tier, depth)))
    query = pages.Query(embedding.cosines, embedding.text, embedding.vector)
    with view.codes() as book:
        found = pages.before_picks(view, book, query, asked, lessons, near, gathered, hedged=matches is not None)
    return _lifted(found, view, matches) if matches else found


def after_picks(
    view: View, query: Floats, said: Feedback, lessons: Lessons, count: int, matches: Matches
) -> SearchCandidates:
    """What a query in the direction `query` finds with a session's feedback."""
    direction = ranking.pointed_at(view, query, said)
    depth = max(RETRIEVAL.candidates, count + len(said.dismissed))
    near = nearest(view, direction, depth).images
    gathered = np.union1d(
        view.gather(lambda tier: nearest(tier, direction, depth).images, near), matches.candidates(view, depth)
    )
    with view.codes() as book:
        return _lifted(pages.after_picks(view, book, direction, said, lessons, near, gathered), view, matches)


def _lifted(found: SearchCandidates, view: View, matches: Matches) -> SearchCandidates:
    images, scores = found.relevant
    return found._replace(relevant=Ranking(images, scores + matches.lifts(images) + popularity(view, images)))
