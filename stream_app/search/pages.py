"""An open search, and its pages of results with their total and facets."""

from collections.abc import Sequence

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Keys, distinct
from stream_app.core.conditions import Where, both
from stream_app.core.events import Page, Query
from stream_app.core.records import Record
from stream_app.core.versions import Version
from stream_app.models.retrieval.feedback import Feedback
from stream_app.models.retrieval.lessons import Lessons
from stream_app.models.retrieval.pages import named_by
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.ranking.caps import CapCounter
from stream_app.ranking.cursors import encode_cursor, served
from stream_app.ranking.fields import facet, sort_scores
from stream_app.ranking.filters import Asker, Filter
from stream_app.ranking.pipeline import Request, ScoredCandidates, ranked
from stream_app.ranking.results import Result, results
from stream_app.ranking.view import View
from stream_app.search.candidates import before_picks
from stream_app.search.embedding import QueryEmbedding
from stream_app.search.matching import Matches, whole_view
from stream_app.search.ranker import DEFAULT_OPTIONS, SearchOptions, SearchRanker
from stream_app.search.reranking import Viewer
from stream_app.taste.scores import Scorer


class Session(Record, frozen=True, kw_only=True):
    """An open search, with all that any query worker needs to go on with it.

    `owner` is the hash of its user, `aliases` are their hashes in archives, and `erased` is the time of their last
    erasure before it opened. `hits` are the caller's own results in a re-ranking. It is `dismissed` once the searcher
    has said "none of these" of its first page. A query that is a picture may have `words` too. A page has `count`
    results.
    """

    id: str
    query: Query
    page: Page
    hits: list[str] | None = None
    owner: str | None = None
    aliases: list[str] = []
    erased: int | None = None
    viewer: Viewer | None = None
    wanted: Filter | None = None
    selected: list[str] = []
    rejected: list[str] = []
    versions: dict[str, Version] = {}
    options: SearchOptions = DEFAULT_OPTIONS
    dismissed: bool = False
    words: Query | None = None
    count: int = RETRIEVAL.first_page

    @property
    def keywords(self) -> Query | None:
        """What is sought in the catalogue. The caller of a re-ranking has done that."""
        return self.words or (self.query if self.query.text is not None and self.hits is None else None)

    def narrowed(self, where: Where | None, asker: Asker | None) -> Filter:
        """Its filter, with a further condition, for whoever asks now."""
        wanted = self.wanted or Filter()
        return wanted.replace(where=both(wanted.where, where), asker=asker)


class ResultPage(Record, frozen=True):
    """A page of a search. The `total` and the `facets` count all the images that fit, with their near copies."""

    results: list[Result]
    next: str | None = None
    total: int = 0
    facets: dict[str, dict[str, int]] = {}


def query_page(
    scorer: Scorer, session: Session, asked: Feedback, lessons: Lessons, count: int, cursor: str | None = None
) -> tuple[ResultPage, int | None]:
    """A page of what fits the session's query, and the label code that is likeliest to be meant.

    A plain first page, with no facets and no sort, is filled up with the nearest pictures.
    """
    replica, options, wanted, before = scorer.replica, session.options, session.wanted, served(cursor)
    view = View(replica, wanted, [asked.query, *lessons.rejected])
    embedding = QueryEmbedding(replica, session.query)
    is_whole = not ((wanted and (wanted.condition or wanted.exclude)) or lessons.rejected)
    matches = Matches(view if is_whole else whole_view(replica, wanted, [asked.query]), embedding, session.keywords)
    with view.codes() as book:
        taught = np.array([*lessons.favoured(), *named_by(book, session.query.text)], np.int64)
    fitting = distinct(np.concatenate([matches.fitting(view, RETRIEVAL.candidates), taught[view.live(taught)]]))
    if cursor or options.facets or options.sort or not matches.may_fill:
        view = view.among(fitting).narrowed(without=before)
    if sort := options.sort:

        def by_field(request: Request) -> ScoredCandidates:
            images = fitting[request.view.live(fitting)]
            return ScoredCandidates(images, sort_scores(replica, sort, images), star=0)

        shown = ranked(view, by_field, count).images[:count]
        page, copies, code = results(replica.catalog, (replica.catalog.ids[key] for key in shown)), [], None
    else:
        kept = [*lessons.picks, *matches.named()]
        ranker = SearchRanker(scorer, embedding, session.viewer, options, lessons.rejected, kept)
        order = ranker.ranked(view, lambda left, n: before_picks(left, embedding, asked, lessons, n, matches), count)
        shown = order.images[:count]
        page, copies, code = ranker.results(shown), ranker.copies_of(shown), ranker.found.code
    behind = np.union1d(before, np.array([*shown, *copies], np.int64))
    has_more = shown and (len(fitting) > len(behind) or not np.isin(fitting, behind).all())
    cursor = encode_cursor(behind) if has_more else None
    return ResultPage(page, cursor, len(fitting), _facets(replica, options, fitting)), code


def hits_page(
    replica: Replica, session: Session, hits: Sequence[Result], count: int, cursor: str | None = None
) -> ResultPage:
    """A page of a caller's own results. Some may be unknown here, so its cursor holds their places among the hits."""
    view, before = View(replica, session.wanted), served(cursor)
    keys = np.array([replica.catalog.keys.get(each.image, -1) for each in hits], np.int64)
    places = np.flatnonzero(view.live(keys) | (keys < 0))
    left = places[~np.isin(places, before)]
    if session.options.sort:
        left = left[np.argsort(-sort_scores(replica, session.options.sort, keys[left]), stable=True)]
    shown = left[np.isin(keys[left], CapCounter(replica, view.caps).admit(keys[left].tolist(), count))][:count]
    cursor = encode_cursor(np.union1d(before, shown)) if len(shown) < len(left) else None
    facets = _facets(replica, session.options, np.unique(keys[view.live(keys)]))
    return ResultPage([hits[place] for place in shown.tolist()], cursor, len(places), facets)


def _facets(replica: Replica, options: SearchOptions, images: Keys) -> dict[str, dict[str, int]]:
    return {name: facet(replica, name, images) for name in options.facets}
