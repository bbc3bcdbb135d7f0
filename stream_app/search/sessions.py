"""The two-step search: a preliminary query, the searcher's picks, and a final query."""

import secrets
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from msgspec import msgpack, structs

from stream_app.catalog.replica import Replica
from stream_app.core.conditions import Where
from stream_app.core.errors import InvalidInputError, NotFoundError, UnavailableError
from stream_app.core.events import Page, Query, Selected
from stream_app.core.marks import Mark, Marks
from stream_app.core.records import Record
from stream_app.core.versions import Times
from stream_app.library.validation import accept_marks, accept_withdrawals
from stream_app.models.retrieval.feedback import Feedback, person_key, query_key
from stream_app.models.retrieval.lessons import Lessons
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.ranking.filters import Asker, Filter, passing
from stream_app.ranking.results import Result, results
from stream_app.ranking.view import View
from stream_app.search.candidates import after_picks, lessons_on
from stream_app.search.embedding import QueryEmbedding, combined
from stream_app.search.matching import Matches, whole_view
from stream_app.search.pages import ResultPage, Session, hits_page, query_page
from stream_app.search.ranker import DEFAULT_OPTIONS, SearchOptions, SearchRanker
from stream_app.search.reranking import Candidate, Viewer, reranked
from stream_app.taste.scores import Scorer
from stream_app.users.people import People

LIFETIME = 3600
MOST_SESSIONS = 1_000_000
MOST_WORKERS = 1000  # So many may each open their share of the room that is left, without a count.
MOST_TOKEN_MARKS = 200
LARGEST_SESSION = 2 * 2**20


class Taught(Record, frozen=True):
    """What a user has picked and rejected for a query before. Withdrawing these, in any session, undoes it."""

    selected: list[str]
    rejected: list[str]


class Opened(Session, frozen=True, kw_only=True):
    """A new session with its first answer, which is not stored."""

    results: list[Result]
    next: str | None
    total: int
    facets: dict[str, dict[str, int]]
    nothing_fits: bool
    taught: Taught


class Searcher:
    """The queries that open and continue search sessions."""

    def __init__(
        self,
        scorer: Scorer,
        lifetime: float = LIFETIME,
        new_id: Callable[[], str] = secrets.token_urlsafe,
        most: int = MOST_SESSIONS,
    ) -> None:
        self._scorer = scorer
        self._replica = scorer.replica
        self._lifetime = lifetime
        self._new_id = new_id
        self._catalog = self._replica.catalog
        self._sessions = self._replica.library.store.sessions
        self._most = most
        self._uncounted = 0  # how many sessions may open before they are counted again

    def preliminary(
        self,
        query: Query,
        count: int,
        viewer: Viewer | None = None,
        wanted: Filter | None = None,
        owner: str | None = None,
        options: SearchOptions = DEFAULT_OPTIONS,
        words: Query | None = None,
    ) -> Opened:
        """A new session, whose page has the nearest images and the likeliest code's, the most relevant first.

        A query that is a picture may have `words` too.
        """
        if query.image is not None:
            self._catalog.required(query.image)
        session = self._new(query, viewer, wanted, owner).replace(options=options, count=count)
        if words and self._catalog.count:
            session = _with_words(self._replica, session, words)
        if not self._catalog.count:
            return self._opened(session, ResultPage([]), Lessons([], [], {}))
        asked, lessons = self._feedback(session)
        page, code = query_page(self._scorer, session, asked, lessons, count)
        shown = [each.image for each in page.results]
        with self._replica.lock.read_lock():
            set_b = [id_ for id_ in shown if code in self._replica.codes.codes_of(self._catalog.keys[id_])]
        return self._opened(session.replace(page=Page(shown=shown, set_b=set_b, code=code)), page, lessons)

    def next_page(
        self, id_: str, cursor: str, count: int | None, owner: str | None, asker: Asker | None
    ) -> tuple[Session, ResultPage]:
        """A session, which must be the `owner`'s if one is given, and its page after the cursor."""
        session, _ = self._session(id_, owner)
        session = session.replace(wanted=session.narrowed(None, asker), options=session.options.replace(facets=()))
        if session.hits is not None:
            hits = results(self._catalog, session.hits)
            return session, hits_page(self._replica, session, hits, count or session.count, cursor)
        if not self._catalog.count:
            return session, ResultPage([])
        asked, lessons = self._feedback(session.replace(page=Page(shown=[]), selected=[], rejected=[]))
        return session, query_page(self._scorer, session, asked, lessons, count or session.count, cursor)[0]

    def rerank(
        self,
        query: Query,
        candidates: Sequence[Candidate],
        count: int,
        viewer: Viewer | None,
        wanted: Filter,
        owner: str | None = None,
        options: SearchOptions = DEFAULT_OPTIONS,
    ) -> Opened:
        """A session whose first page is the caller's own results. The query, if any, only names what they sought."""
        own = [] if query.image is None else self._catalog.required(query.image).tolist()
        excluded = set(wanted.exclude)
        distinct = {each.image: each for each in reversed(candidates) if each.image not in excluded}
        left = [distinct[id_] for id_ in dict.fromkeys(each.image for each in candidates) if id_ in distinct]
        session = self._new(query, viewer, wanted, owner).replace(options=options.replace(fold=False))
        _, lessons = self._feedback(session)
        hits = reranked(self._scorer, View(self._replica, wanted, own), left, viewer, lessons, options.avoid)
        page = hits_page(self._replica, session, hits, count)
        shown = Page(shown=[each.image for each in page.results])
        return self._opened(session.replace(page=shown, hits=[each.image for each in hits], count=count), page, lessons)

    def selection(
        self,
        id_: str,
        selected: Sequence[str],
        rejected: Sequence[str],
        times: Times,
        owner: str | None = None,
        withdrawn: Sequence[str] = (),
        where: Where | None = None,
        asker: Asker | None = None,
    ) -> Selected:
        """The event for more picks and rejections in a session, which must be the `owner`'s if one is given.

        Publish it, and only then `record` it, so that a session never holds what the log has refused. `where` is
        only checked, so that a selection whose answer would be refused teaches nothing.
        """
        session, _ = self._session(id_, owner)
        self._check_author(session)
        if where:
            passing(self._replica, session.narrowed(where, asker))
        known = partial(self._known, session, View(self._replica, Filter(asker=asker)) if asker else None)
        picks, rejections = accept_marks(known(selected, "selected"), known(rejected, "rejected"))
        event = Selected(
            session=id_, query=session.query, page=session.page, selected=picks, rejected=rejections, **times
        )
        withdrawals = accept_withdrawals(known(withdrawn, "withdrawn"), picks + rejections)
        event = event.replace(withdrawn=withdrawals, author=session.owner, aliases=session.aliases)
        marked = _marked(session, event)
        if asker and len(marked.versions) > MOST_TOKEN_MARKS:  # A session is learned again whole with each mark.
            raise InvalidInputError(f"a token may mark {MOST_TOKEN_MARKS} images in one session; open another")
        _packed(marked)  # A session that would grow too large is refused before it is published.
        return event

    def record(self, event: Selected, *, may_dismiss: bool = True) -> Session:
        """The session with these marks. If it has never had any, then having none may dismiss its first page."""
        while True:
            session, stored = self._session(event.session, owner=None)
            if may_dismiss and not (event.said or session.versions):
                session = session.replace(dismissed=True)
            session = _marked(session, event)
            if self._sessions.put(session.id, msgpack.encode(session), self._lifetime, replacing=stored):
                return session

    def final(self, session: Session, count: int) -> list[str]:
        """The ids of the `refined` results."""
        return [each.image for each in self.refined(session, count)]

    def refined(self, session: Session, count: int, dismissed: Sequence[str] = ()) -> list[Result]:
        """The results after the session's picks. Those of a re-ranking stay among the caller's own.

        The searcher has said "none of these" of the `dismissed` images, which holds for this answer alone.
        """
        if not self._catalog.count:
            return []
        said, lessons = self._feedback(session, dismissed)
        # The learner may not have taken the withdrawn marks out of the lessons and the codes yet.
        withdrawn = set(self._keys(Marks(session.selected, session.rejected, session.versions).withdrawn))
        stale = [image for image in lessons.picks if image in withdrawn]
        lessons = lessons.apart_from(withdrawn)
        without = [said.query, *said.selected, *said.rejected, *lessons.rejected]
        view = View(self._replica, session.wanted, without)
        if session.hits is not None:
            view = view.among(np.array(self._keys(session.hits), np.int64))
        embedding = QueryEmbedding(self._replica, session.query)
        whole = whole_view(self._replica, session.wanted)
        matches = Matches(whole, embedding, session.keywords)
        best = np.array(said.shown, np.int64)
        if session.query.text is not None and session.query.vector is not None and matches.is_by_pictures:
            filtered = View(self._replica, session.wanted) if session.wanted and session.wanted.condition else whole
            best = embedding.matches(filtered, RETRIEVAL.best_matches).images
        direction = embedding.direction(best)
        unwanted = [*said.dismissed, *said.rejected, *lessons.rejected, *stale]
        ranker = SearchRanker(self._scorer, embedding, session.viewer, session.options, unwanted)
        page = ranker.ranked(
            view, lambda left, depth: after_picks(left, direction, said, lessons, depth, matches), count
        )
        return ranker.results(page.images[:count])

    def _new(self, query: Query, viewer: Viewer | None, wanted: Filter | None, owner: str | None) -> Session:
        session = Session(id=self._new_id(), query=query, page=Page(shown=[]), viewer=viewer, wanted=wanted)
        if not owner:
            return session
        people = People(self._replica.library)
        hashes = people.hashes_of(owner)
        session = session.replace(owner=hashes[0], aliases=hashes[1:])
        return session.replace(erased=_last_erasure(people, session))

    def _check_author(self, session: Session) -> None:
        """Ends the session of someone who has been erased since it opened, or it would store their words again."""
        if session.owner and _last_erasure(People(self._replica.library), session) != session.erased:
            raise NotFoundError(f"session: the user of {session.id!r} was erased; open another with POST /v1/sessions")

    def _author(self, session: Session) -> str | None:
        return session.owner and People(self._replica.library).author([session.owner, *session.aliases])

    def _feedback(self, session: Session, dismissed: Sequence[str] = ()) -> tuple[Feedback, Lessons]:
        """What has been said in the session, and about its query before."""
        query = session.query
        if query.image is None:
            key = query_key(query.text, query.vector or session.id.encode())
        else:
            key = int(self._catalog.required(query.image, live=False)[0])
        shown, selected, rejected = map(self._keys, (session.page.shown, session.selected, session.rejected))
        person = person_key(self._author(session), session.id)
        turned_down = [*(shown if session.dismissed else []), *self._keys(dismissed)]
        said = Feedback(key, person, shown, selected, rejected, [each for each in turned_down if each not in selected])
        return said, lessons_on(self._replica, key, person, session.wanted)

    def _session(self, id_: str, owner: str | None) -> tuple[Session, bytes]:
        """An open session, and the bytes that it is stored as."""
        stored = self._sessions.get(id_)
        if stored:
            session = msgpack.decode(stored, type=Session)
            if owner is None or session.owner == self._replica.library.user_hash(owner):
                return session, stored
        raise NotFoundError(f"session: {id_!r} is unknown or has expired; open another with POST /v1/sessions")

    def _opened(self, session: Session, page: ResultPage, lessons: Lessons) -> Opened:
        if self._uncounted <= 0:
            room = self._most - self._sessions.count()
            if room <= 0:
                raise UnavailableError(f"{self._most:,} sessions are open; try again shortly, or raise --sessions")
            self._uncounted = room // MOST_WORKERS
        self._uncounted -= 1
        self._sessions.put(session.id, _packed(session), self._lifetime)
        own = (np.array(keys, np.int64) for keys in (lessons.picks, lessons.rejected))
        visible = View(self._replica, Filter(asker=session.wanted.asker if session.wanted else None))
        taught = Taught(*(self._ids(keys[visible.live(keys)].tolist()) for keys in own))
        nothing_fits = session.keywords is not None and not page.total
        return Opened(**structs.asdict(session), **structs.asdict(page), nothing_fits=nothing_fits, taught=taught)

    def _ids(self, keys: Sequence[int]) -> list[str]:
        return [self._catalog.ids[key] for key in keys]

    def _keys(self, ids: Sequence[str]) -> list[int]:
        return [self._catalog.keys[id_] for id_ in ids if id_ in self._catalog.keys]

    def _known(self, session: Session, visible: View | None, ids: Sequence[str], field: str) -> list[str]:
        """The present ids. The caller's own results may be unknown here, and picks of those wait for them.

        For a token, an image that is not `visible` is unknown.
        """
        for position, id_ in enumerate(ids):
            key = self._catalog.keys.get(id_)
            is_known = id_ in session.page.shown if key is None else not visible or visible.live(np.array([key]))[0]
            if not is_known:
                raise InvalidInputError(f"{field}[{position}]: {id_!r} is not in the library; use an id that is")
        return [self._catalog.ids[self._catalog.keys[id_]] if id_ in self._catalog.keys else id_ for id_ in ids]


def _with_words(replica: Replica, session: Session, words: Query) -> Session:
    """A session for a picture and words together. It is a query of its own, so its picks teach neither one alone."""
    wanted, image = session.wanted or Filter(), session.query.image
    wanted = wanted.replace(exclude=[*wanted.exclude, *([] if image is None else [image])])
    return session.replace(query=combined(replica, session.query, words), words=words, wanted=wanted)


def _last_erasure(people: People, session: Session) -> int | None:
    """When the session's user was last erased. An erasure of their account drops their selections by itself."""
    hashes = [session.owner or "", *session.aliases]
    people.unite(hashes)
    return people[hashes[0]].erased


def _marked(session: Session, event: Selected) -> Session:
    said = {image: Mark(picked, event) for image, picked in event.said.items()}
    marks = Marks(session.selected, session.rejected, session.versions).after(said)
    return session.replace(selected=marks.selected, rejected=marks.rejected, versions=marks.versions)


def _packed(session: Session) -> bytes:
    packed = msgpack.encode(session)
    if len(packed) > LARGEST_SESSION:
        raise InvalidInputError(f"the session would take over {LARGEST_SESSION // 2**20} MB; name fewer images in it")
    return packed
