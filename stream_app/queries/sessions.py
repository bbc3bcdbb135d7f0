"""The two-step search: a preliminary query, the searcher's picks, and a final query."""

import secrets
from collections.abc import Collection, Sequence

import numpy as np
from msgspec import msgpack

from stream_app import clock
from stream_app.arrays import Floats, unit
from stream_app.errors import InvalidInputError, NotFoundError
from stream_app.events import Page, Query, Selected, unpack_vector
from stream_app.records import Record
from stream_app.replica import Replica
from stream_app.retrieval.codes import similar_behavior

LIFETIME = 3600


class Session(Record, frozen=True, kw_only=True):
    """What any query worker needs to go on with a search."""

    id: str
    query: Query
    page: Page
    selected: list[int] = []
    rejected: list[int] = []


class Searcher:
    def __init__(self, replica: Replica, lifetime: float = LIFETIME) -> None:
        self._replica, self._catalog, self._store = replica, replica.catalog, replica.library.store
        self._lifetime = lifetime

    def preliminary(self, query: Query, count: int) -> Session:
        """Set A, the nearest images, and set B, the nearest code's, at two to one and shuffled."""
        with self._replica.lock:
            self._replica.refresh()
            if query.image is not None and self._catalog.find(query.image) is None:
                raise NotFoundError(f"image: {query.image!r} is not in the library; GET /v1/images lists it")
            set_a, set_b, code = [], [], None
            if self._catalog.count:
                direction, own = self._direction(query), self._own(query)
                code = self._replica.codes.nearest(direction, self._replica.centre)
                members = self._replica.codes.members[code] if code is not None else {}
                live = [key for key in members if key not in own and self._catalog.live(np.array(key))]
                set_b = sorted(live, key=lambda key: -members[key])[: count // 3]
                set_a = self._nearest(direction, count - len(set_b), [*own, *set_b])
        shown = np.random.default_rng().permutation(set_a + set_b).tolist() if set_b else set_a
        page = Page(shown=self._ids(shown), set_b=self._ids(set_b), code=code)
        return self.keep(Session(id=secrets.token_urlsafe(16), query=query, page=page))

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
        return session.but(
            selected=[key for key in dict.fromkeys(session.selected + picks) if key not in rejections],
            rejected=[key for key in dict.fromkeys(session.rejected + rejections) if key not in picks],
        ), event

    def final(self, session: Session, count: int) -> list[str]:
        """The images nearest to the query, the picks and, if a pick came from set B, that code."""
        with self._replica.lock:
            if not self._catalog.count:
                return []
            examples = [
                self._direction(session.query),
                *self._replica.features(np.array(session.selected, int)),
            ]
            direction, code = unit(np.mean(examples, axis=0)), session.page.code
            if code is not None and similar_behavior(session.selected, self._keys(session.page.set_b, "")):
                direction = direction + unit(self._replica.codes.mean(code) - self._replica.centre)
            without = [*self._own(session.query), *session.selected, *session.rejected]
            return self._ids(self._nearest(direction, count, without))

    def keep(self, session: Session) -> Session:
        self._store.keep(session.id, msgpack.encode(session), self._lifetime)
        return session

    def _direction(self, query: Query) -> Floats:
        if query.vector is None:
            return self._replica.features(np.array(self._own(query))).ravel()
        vector = unit(unpack_vector(query.vector).astype(float)).astype(np.float32)
        if len(vector) != len(self._replica.centre):
            raise InvalidInputError("session: its vector is not as wide as the library's first image; open another")
        # Texts lie apart from all images, so the images' centre is no part of them.
        return vector if query.text is not None else unit(vector - self._replica.centre)

    def _own(self, query: Query) -> list[int]:
        return [] if query.image is None else [self._catalog.keys[query.image]]

    def _nearest(self, direction: Floats, count: int, without: Collection[int]) -> list[int]:
        keys = self._replica.candidates(direction, count, without)
        best: list[int] = keys[np.argsort(-(self._replica.features(keys) @ direction))[:count]].tolist()
        return best

    def _ids(self, keys: Sequence[int]) -> list[str]:
        return [self._catalog.ids[key] for key in keys]

    def _keys(self, ids: Sequence[str], field: str) -> list[int]:
        for position, id_ in enumerate(ids):
            if id_ not in self._catalog.keys:
                raise InvalidInputError(f"{field}[{position}]: {id_!r} is not in the library; use an id that is")
        return [self._catalog.keys[id_] for id_ in ids]
