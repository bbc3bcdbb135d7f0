"""The two-step search: a preliminary query, the searcher's picks, and a final query."""

import secrets
from collections.abc import Callable, Sequence

import numpy as np
from msgspec import msgpack

from stream_app.core.arrays import Floats, Keys, unit
from stream_app.core.errors import InvalidInputError, NotFoundError, UnavailableError
from stream_app.core.events import Page, Query, Selected, unpack_vector
from stream_app.core.marks import Mark, Marks
from stream_app.core.records import Record
from stream_app.core.versions import Times, Version
from stream_app.ingest.validation import accept_marks
from stream_app.models.retrieval import pages, ranking
from stream_app.models.retrieval.feedback import Feedback, founded_by, query_key
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.models.retrieval.space import Ranking, nearest
from stream_app.queries.ranking import Candidate, Viewer, ordered, reranked
from stream_app.queries.scores import Scorer
from stream_app.replica.view import Filter, View

LIFETIME = 3600
MOST_SESSIONS = 1_000_000
LARGEST_SESSION = 2 * 2**20


class Session(Record, frozen=True, kw_only=True):
    """An open search, with all that any query worker needs to go on with it. `owner` is the hash of its user."""

    id: str
    query: Query
    page: Page
    owner: str | None = None
    viewer: Viewer | None = None
    wanted: Filter | None = None
    selected: list[str] = []
    rejected: list[str] = []
    versions: dict[str, Version] = {}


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

    def preliminary(
        self,
        query: Query,
        count: int,
        viewer: Viewer | None = None,
        wanted: Filter | None = None,
        owner: str | None = None,
    ) -> Session:
        """A new session, whose page shuffles set A, the nearest images, with set B, the likeliest code's."""
        self._replica.refresh()
        if query.image is not None:
            self._catalog.required(query.image)
        id_ = self._new_id()
        sets = pages.Sets([], [], None)
        if self._catalog.count:
            key = self._key(query, id_)
            view = View(self._replica, wanted, [key])
            matches = self._matches(view, query, max(RETRIEVAL.neighbourhood, 2 * count))
            direction = self._direction(query, matches.images)
            neighbours = ordered(self._scorer, ranking.relative(matches), viewer)
            with self._replica.lock:
                sets = pages.preliminary(view, self._replica.codes, key, direction, neighbours, count)
        shown = np.random.default_rng(founded_by(id_)).permutation(sets.a + sets.b).tolist() if sets.b else sets.a
        page = Page(shown=self._ids(shown), set_b=self._ids(sets.b), code=sets.code)
        return self._opened(Session(id=id_, query=query, page=page, viewer=viewer, wanted=wanted), owner)

    def rerank(
        self,
        query: Query,
        candidates: Sequence[Candidate],
        count: int,
        viewer: Viewer | None,
        wanted: Filter,
        owner: str | None = None,
    ) -> Session:
        """A session whose first page is the caller's own results. The query, if any, only names what they sought."""
        self._replica.refresh()
        own = [] if query.image is None else self._catalog.required(query.image).tolist()
        excluded = set(wanted.exclude)
        distinct = {each.image: each for each in reversed(candidates) if each.image not in excluded}
        left = [distinct[id_] for id_ in dict.fromkeys(each.image for each in candidates) if id_ in distinct]
        page = Page(shown=reranked(self._scorer, View(self._replica, wanted, own), left, viewer)[:count])
        return self._opened(Session(id=self._new_id(), query=query, page=page, viewer=viewer, wanted=wanted), owner)

    def selection(
        self, id_: str, selected: Sequence[str], rejected: Sequence[str], times: Times, owner: str | None = None
    ) -> Selected:
        """The event for more picks and rejections in a session, which must be the `owner`'s if one is given.

        Publish it, and only then `record` it, so that a session never holds what the log has refused.
        """
        self._replica.refresh()
        session, _ = self._session(id_, owner)
        picks, rejections = accept_marks(
            self._known(session, selected, "selected"), self._known(session, rejected, "rejected")
        )
        event = Selected(
            session=id_, query=session.query, page=session.page, selected=picks, rejected=rejections, **times
        )
        _packed(_marked(session, event))  # A session that would grow too large is refused before it is published.
        return event

    def record(self, event: Selected) -> Session:
        while True:
            session, stored = self._session(event.session, owner=None)
            session = _marked(session, event)
            if self._sessions.put(session.id, msgpack.encode(session), self._lifetime, replacing=stored):
                return session

    def final(self, session: Session, count: int) -> list[str]:
        if not self._catalog.count:
            return []
        query = session.query
        key = self._key(session.query, session.id)
        feedback = Feedback(key, *map(self._keys, (session.page.shown, session.selected, session.rejected)))
        view = View(self._replica, session.wanted, [key, *feedback.selected, *feedback.rejected])
        best = np.array(feedback.shown, np.int64)
        if query.text is not None and query.vector is not None:
            best = self._matches(View(self._replica, session.wanted), query, RETRIEVAL.best_matches).images
        direction = self._direction(query, best)
        relevant = ranking.final(view, self._replica.codes, direction, feedback, count, self._replica.lock)
        return self._ids(ordered(self._scorer, relevant, session.viewer)[:count])

    def _session(self, id_: str, owner: str | None) -> tuple[Session, bytes]:
        """An open session, and the bytes that it is stored as."""
        stored = self._sessions.get(id_)
        if stored:
            session = msgpack.decode(stored, type=Session)
            if owner is None or session.owner == self._replica.library.user_hash(owner):
                return session, stored
        raise NotFoundError(f"session: {id_!r} is unknown or has expired; open another with POST /v1/sessions")

    def _opened(self, session: Session, owner: str | None) -> Session:
        if self._sessions.count() >= self._most:
            raise UnavailableError(f"{self._most:,} sessions are open; try again shortly, or raise --sessions")
        session = session.replace(owner=owner and self._replica.library.user_hash(owner))
        self._sessions.put(session.id, _packed(session), self._lifetime)
        return session

    def _key(self, query: Query, session: str) -> int:
        if query.image is None:
            return query_key(query.text, query.vector or session.encode())
        return int(self._catalog.required(query.image, live=False)[0])

    def _vector(self, query: Query) -> Floats:
        if query.image is not None:
            return self._catalog.vectors(self._catalog.required(query.image, live=False)).ravel()
        if query.vector is None:
            return np.zeros_like(self._replica.search_centre)
        searched = unpack_vector(query.vector)[: self._replica.library.settings.split or None]
        vector = unit(searched.astype(float)).astype(np.float32)
        if len(vector) != len(self._replica.search_centre):
            raise InvalidInputError("session: its vector is not as wide as the library's first image; open another")
        return vector

    def _matches(self, view: View, query: Query, count: int) -> Ranking:
        vector = self._vector(query)
        centre = self._replica.search_centre
        if query.text is None:
            return nearest(view, unit(vector - centre), count)
        # Texts lie apart from all images, and the encoder was trained to match them with uncentred vectors.
        images = view.candidates(vector, count, "text")
        return Ranking(images, self._catalog.vectors(images) @ vector - centre @ vector).best(count)

    def _direction(self, query: Query, matches: Keys) -> Floats:
        """The query as an example among the images."""
        vector = self._vector(query)
        if query.text is None and vector.any():
            return unit(vector - self._replica.search_centre)
        best = self._replica.search_features(matches[: RETRIEVAL.best_matches])
        return unit(vector + best.sum(0) / max(1, len(best)))

    def _ids(self, keys: Sequence[int]) -> list[str]:
        return [self._catalog.ids[key] for key in keys]

    def _keys(self, ids: Sequence[str]) -> list[int]:
        return [self._catalog.keys[id_] for id_ in ids if id_ in self._catalog.keys]

    def _known(self, session: Session, ids: Sequence[str], field: str) -> list[str]:
        """The present ids. The caller's own results may be unknown here, and picks of those wait for them."""
        for position, id_ in enumerate(ids):
            if id_ not in self._catalog.keys and id_ not in session.page.shown:
                raise InvalidInputError(f"{field}[{position}]: {id_!r} is not in the library; use an id that is")
        return [self._catalog.ids[self._catalog.keys[id_]] if id_ in self._catalog.keys else id_ for id_ in ids]


def _marked(session: Session, event: Selected) -> Session:
    said = dict.fromkeys(event.selected, Mark(True, event)) | dict.fromkeys(event.rejected, Mark(False, event))
    marks = Marks(session.selected, session.rejected, session.versions).after(said)
    return session.replace(selected=marks.selected, rejected=marks.rejected, versions=marks.versions)


def _packed(session: Session) -> bytes:
    packed = msgpack.encode(session)
    if len(packed) > LARGEST_SESSION:
        raise InvalidInputError(f"the session would take over {LARGEST_SESSION // 2**20} MB; name fewer images in it")
    return packed
