"""Where a query lies among the images, be it an image, a vector or a text."""

from collections.abc import Sequence

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Floats, Keys, unit
from stream_app.core.errors import InvalidInputError
from stream_app.core.events import Query, pack_vector, unpack_vector
from stream_app.models.retrieval.answers import ANSWERS, fits, subject_cosine
from stream_app.models.retrieval.parameters import RETRIEVAL, QueryKind
from stream_app.models.retrieval.space import Ranking
from stream_app.ranking.view import View


class QueryEmbedding:
    """One query's likeness to the images of a library that is not empty."""

    def __init__(self, replica: Replica, query: Query) -> None:
        self._replica = replica
        self.text = query.text
        self._is_text = query.text is not None
        self.vector = _vector(replica, query)
        self._features = unit(self.vector - replica.search_centre)
        self._typical = float(replica.search_centre @ self.vector)
        self._is_picture = not self._is_text and bool(self.vector.any())
        self._matched: Ranking | None = None
        self._shortlists: dict[tuple[View, int], Ranking] = {}

    def matches(self, view: View, count: int) -> Ranking:
        """The images that are most like the query, in order."""
        return self._shortlist(view, count).best(count)

    def bar(self, whole: View) -> float:
        """The likeness from which an image fits the query. It is infinite if no picture of the library does."""
        first_page = self.matches(whole, RETRIEVAL.first_page).scores
        if not len(first_page):
            return np.inf
        if not self._is_text:
            return RETRIEVAL.plausible_likeness * float(first_page.mean())
        best = float(first_page[0]) + self._typical
        return subject_cosine(best) - self._typical if fits(best, self._replica.catalog.count) else np.inf

    def best_cosine(self, whole: View) -> float:
        """A text's uncentred cosine with its best match. A picture has 1, as it surely shows something."""
        best = self.matches(whole, 1).scores.max(initial=-1)
        return float(best + self._typical) if self._is_text else 1

    def above(self, view: View, bar: float, count: int) -> Keys:
        """The images with at least this likeness, among the best `count` or more."""
        images, scores = self._shortlist(view, count)
        return images[scores >= bar]

    def likeness(self, images: Keys) -> Ranking:
        """The images' likeness to the query. That of the last matches is remembered, which spares their vectors."""
        if self._matched is None:
            return self._likeness(images)
        rows = self._matched.images.searchsorted(images)  # Candidates come in the order of their keys.
        scores = self._matched.scores.take(rows, mode="clip")
        is_new = self._matched.images.take(rows, mode="clip") != images
        if is_new.any():
            scores[is_new] = self._likeness(images[is_new]).scores
        return Ranking(images, scores)

    def cosines(self, images: Keys) -> Floats:
        """The images' likeness, on the scale of two images' centred cosine."""
        return self.likeness(images).scores * (ANSWERS.text_scale if self._is_text else 1)

    def example(self) -> Floats | None:
        """The features of a query that is a picture."""
        return self._features if self._is_picture else None

    def direction(self, matches: Keys) -> Floats:
        """The query as an example among the images. A text lies where its best `matches` do."""
        if self._is_picture:
            return self._features
        best = self._replica.search_features(matches[: RETRIEVAL.best_matches])
        return unit(self.vector + best.sum(0) / max(1, len(best)))

    def _shortlist(self, view: View, count: int) -> Ranking:
        count = max(count, RETRIEVAL.candidates)
        if (view, count) not in self._shortlists:
            kind: QueryKind = "text" if self._is_text else "image"
            direction = self.vector if self._is_text else self._features
            images = view.candidates(direction, count, kind) if self.vector.any() else np.zeros(0, np.int64)
            self._shortlists[view, count] = self._likeness(images)
        if len((found := self._shortlists[view, count]).images):
            self._matched = found
        return found

    def _likeness(self, images: Keys) -> Ranking:
        if self._is_text:
            # Texts lie apart from all images, and the encoder was trained to match them with uncentred vectors.
            return Ranking(images, self._replica.catalog.products(images, self.vector) - self._typical)
        return Ranking(images, self._replica.search_projections(images, self._features))


def combined(replica: Replica, picture: Query, text: Query) -> Query:
    """One vector for a picture and words, in which a good match of either counts about as much."""
    centre, example = replica.search_centre, _vector(replica, picture)
    offset = example - centre
    direction = unit(unit(offset) + ANSWERS.text_scale * np.linalg.norm(offset) * _vector(replica, text))
    # A query is scaled to length 1 and then centred, so this is the point of length 1 that lies that way.
    along = centre @ direction
    vector = centre + direction * (np.sqrt(along**2 + 1 - centre @ centre) - along)
    return Query(vector=pack_vector(np.resize(vector, replica.width or 0)))


def avoidance(replica: Replica, avoided: Sequence[Query], images: Keys) -> Floats:
    """What each image loses, as a cosine, for the avoided text that it matches best."""
    losses: Floats = np.zeros(len(images))
    if len(images):
        for text in avoided:
            losses = np.maximum(losses, ANSWERS.avoid_weight * QueryEmbedding(replica, text).cosines(images))
    return losses


def _vector(replica: Replica, query: Query) -> Floats:
    if query.image is not None:
        return replica.catalog.vectors(replica.catalog.required(query.image, live=False)).ravel()
    if query.vector is None:
        return np.zeros_like(replica.search_centre)
    searched = unpack_vector(query.vector)[: replica.library.settings.split or None]
    if len(searched) != len(replica.search_centre):
        raise InvalidInputError("session: its vector is not as wide as the library's first image; open another")
    return unit(searched.astype(float)).astype(np.float32)
