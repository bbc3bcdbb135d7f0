"""Where a query lies among the images, be it an image, a vector or a text."""

from collections.abc import Sequence

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Floats, Keys, Mask, unit
from stream_app.core.errors import InvalidInputError
from stream_app.core.events import Query, unpack_vector
from stream_app.models.retrieval.answers import ANSWERS, fits, subject_cosine
from stream_app.models.retrieval.parameters import RETRIEVAL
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
        self._is_picture = not self._is_text and bool(self.vector.any())
        self._matched: Ranking | None = None

    def matches(self, view: View, count: int) -> Ranking:
        """The images that are most like the query, in order."""
        if self._is_text:
            images = view.candidates(self.vector, count, "text")
        else:
            images = view.candidates(self._features, count)
        found = self._likeness(images)
        if len(images):
            self._matched = found
        return found.best(count)

    def subjects(self, view: View, count: int) -> Keys:
        """The images that show what a text says, or so many of them. The whole library sets the bar."""
        whole = View(self._replica)
        first = self.matches(whole, 1).images
        if not self.is_met_by(first, self._replica.catalog.count):
            return first[:0]
        bar = subject_cosine(float(self._replica.catalog.vectors(first)[0] @ self.vector))
        images = view.candidates(self.vector, count, "text")
        shows: Mask = self._replica.catalog.products(images, self.vector) >= bar
        return images[shows]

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

    def is_met_by(self, matches: Keys, size: int) -> bool:
        """Whether the first of the `matches`, the best of `size` images, fits. Only a text can fail to be met."""
        if not self._is_text:
            return True
        return bool(len(matches)) and fits(float(self._replica.catalog.vectors(matches[:1])[0] @ self.vector), size)

    def direction(self, matches: Keys) -> Floats:
        """The query as an example among the images. A text lies where its best `matches` do."""
        if self._is_picture:
            return self._features
        best = self._replica.search_features(matches[: RETRIEVAL.best_matches])
        return unit(self.vector + best.sum(0) / max(1, len(best)))

    def _likeness(self, images: Keys) -> Ranking:
        if self._is_text:
            # Texts lie apart from all images, and the encoder was trained to match them with uncentred vectors.
            typical = self._replica.search_centre @ self.vector
            return Ranking(images, self._replica.catalog.products(images, self.vector) - typical)
        return Ranking(images, self._replica.search_projections(images, self._features))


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
