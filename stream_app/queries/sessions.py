"""The two-step search: a preliminary query, the searcher's picks, and a final query."""

import secrets
from collections.abc import Callable, Sequence

import numpy as np
from msgspec import msgpack

from stream_app import clock
from stream_app.arrays import Floats, unit
from stream_app.errors import InvalidInputError, NotFoundError
from stream_app.events import Page, Query, Selected, unpack_vector
from stream_app.queries.scores import Scorer
from stream_app.records import Record
from stream_app.retrieval import pages, ranking
from stream_app.retrieval.behavior import NEIGHBOURHOOD
from stream_app.retrieval.feedback import Feedback, founded_by, query_key, updated
from stream_app.retrieval.space import Ranking, nearest

LIFETIME = 3600
# At a weight of 1, one step of a five-star scale makes up for this share of a first page's relevance.
TASTE = 0.05
# So many of a text's best matches show where it lies among the images.
TEXT_MATCHES = 8


class Viewer(Record, frozen=True):
    """Whose taste orders the results, by the keyed hash of their id, and with what weight."""

    user_hash: str
    weight: float = 1.0


class Session(Record, frozen=True, kw_only=True):
    """What any query worker needs to go on with a search."""

    id: str
    query: Query
    page: Page
    viewer: Viewer | None = None
    selected: list[int] = []
    rejected: list[int] = []


class Searcher:
    def __init__(
        self, scorer: Scorer, lifetime: float = LIFETIME, new_id: Callable[[], str] = secrets.token_urlsafe
    ) -> None:
        self._scorer, self._replica, self._lifetime = scorer, scorer.replica, lifetime
        self._new_id = new_id
        self._catalog, self._store = self._replica.catalog, self._replica.library.store

    def preliminary(self, query: Query, count: int, viewer: Viewer | None = None) -> Session:
        """Set A, the nearest images, and set B, the likeliest code's, at two to one and shuffled."""
        self._replica.refresh()
        if query.image is not None and self._catalog.find(query.image) is None:
            raise NotFoundError(f"image: {query.image!r} is not in the library; GET /v1/images lists it")
        sets = pages.Sets([], [], None)
        if self._catalog.count:
            key, matches = self._key(query), self._matches(query, max(NEIGHBOURHOOD, 2 * count))
            direction, neighbours = self._direction(query, matches), self._ordered(ranking.relative(matches), viewer)
            with self._replica.lock:
                sets = pages.preliminary(self._replica, self._replica.codes, key, direction, neighbours, count, [key])
        id_ = self._new_id()
        shown = np.random.default_rng(founded_by(id_)).permutation(sets.a + sets.b).tolist() if sets.b else sets.a
        page = Page(shown=self._ids(shown), set_b=self._ids(sets.b), code=sets.code)
        return self.keep(Session(id=id_, query=query, page=page, viewer=viewer))

    def select(self, id_: str, selected: Sequence[str], rejected: Sequence[str]) -> tuple[Session, Selected]:
        """The session with these picks and rejections, and the event to publish. Nothing is stored yet."""
        self._replica.refresh()
        kept = self._store.recall(id_)
        if kept is None:
            raise NotFoundError(f"session: {id_!r} is unknown or has expired; open another with POST /v1/sessions")
        session = msgpack.decode(kept, type=Session)
        picks, rejections = self._keys(selected, "selected"), self._keys(rejected, "rejected")
        if both := set(picks) & set(rejections):
            raise InvalidInputError(f"rejected: {self._ids([*both])[0]!r} is also selected; name it in one list")
        event = Selected(
            session=session.id,
            query=session.query,
            page=session.page,
            selected=list(selected),
            rejected=list(rejected),
            time=clock.stamp(),
        )
        picks, rejections = updated(session, picks, rejections)
        return session.but(selected=picks, rejected=rejections), event

    def final(self, session: Session, count: int) -> list[str]:
        if not self._catalog.count:
            return []
        key, shown = self._key(session.query), self._keys(session.page.shown, "session")
        feedback, direction = Feedback(key, shown, session.selected, session.rejected), self._direction(session.query)
        without = [key, *session.selected, *session.rejected]
        with self._replica.lock:
            relevant = ranking.final(self._replica, self._replica.codes, direction, feedback, count, without)
        return self._ids(self._ordered(relevant, session.viewer)[:count])

    def keep(self, session: Session) -> Session:
        self._store.keep(session.id, msgpack.encode(session), self._lifetime)
        return session

    def _key(self, query: Query) -> int:
        return query_key(query.text, query.vector or b"") if query.image is None else self._catalog.keys[query.image]

    def _vector(self, query: Query) -> Floats:
        if query.vector is None:
            return self._catalog.vectors(np.array([self._key(query)])).ravel()
        vector = unit(unpack_vector(query.vector).astype(float)).astype(np.float32)
        if len(vector) != len(self._replica.centre):
            raise InvalidInputError("session: its vector is not as wide as the library's first image; open another")
        return vector

    def _matches(self, query: Query, count: int) -> Ranking:
        vector, centre = self._vector(query), self._replica.centre
        if query.text is None:
            return nearest(self._replica, unit(vector - centre), count, [self._key(query)])
        # Texts lie apart from all images, and the encoder was trained to match them with uncentred vectors.
        images = self._replica.candidates(vector, count)
        return Ranking(images, (self._catalog.vectors(images) - centre) @ vector).best(count)

    def _direction(self, query: Query, matches: Ranking | None = None) -> Floats:
        """The query as an example among the images."""
        if query.text is None:
            return unit(self._vector(query) - self._replica.centre)
        best = (matches or self._matches(query, TEXT_MATCHES)).images[:TEXT_MATCHES]
        return unit(self._vector(query) + self._replica.features(best).mean(0))

    def _ordered(self, relevant: Ranking, viewer: Viewer | None) -> list[int]:
        """By relevance and, for a user who has rated anything, by taste."""
        images, scores = relevant
        if viewer and viewer.weight:
            taste, history = self._scorer.taste(viewer.user_hash)
            if len(history.images):
                scores = scores + TASTE * viewer.weight * self._scorer.standard_scores(taste, images)
        return list(Ranking(images, scores).best(len(images)).images.tolist())

    def _ids(self, keys: Sequence[int]) -> list[str]:
        return [self._catalog.ids[key] for key in keys]

    def _keys(self, ids: Sequence[str], field: str) -> list[int]:
        for position, id_ in enumerate(ids):
            if id_ not in self._catalog.keys:
                raise InvalidInputError(f"{field}[{position}]: {id_!r} is not in the library; use an id that is")
        return [self._catalog.keys[id_] for id_ in ids]
