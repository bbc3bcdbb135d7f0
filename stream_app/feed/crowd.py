"""The crowd's likes from the store, in the form that the feed takes."""

from functools import cached_property

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.feed.tables import LIKERS, LIKES, POPULARITIES, RANKER, TRENDS, USER_KEY
from stream_app.library.library import Library
from stream_app.library.tables import ONLY
from stream_app.models.feed import crowd
from stream_app.models.feed.likes import LIKE, Likes, images_of, sampled
from stream_app.models.feed.parameters import FEED
from stream_app.models.feed.popularity import POPULARITY, Trends, decay
from stream_app.models.feed.ranker import DEFAULT_WEIGHTS
from stream_app.models.taste.parameters import TASTE

_NEVER_LIKED = bytes(POPULARITY.itemsize)


class Crowd:
    """Everyone's likes, for one query. With fewer than five users it is empty, as it would reveal their likes."""

    def __init__(self, library: Library) -> None:
        self._store = library.store
        trends = TRENDS.get(self._store, ONLY) or Trends()
        self._exists = trends.users >= TASTE.fewest_raters
        self.trends = trends if self._exists else Trends()

    @cached_property
    def weights(self) -> Floats:
        """The ranker's."""
        ranker = RANKER.get(self._store, ONLY) if self._exists else None
        return np.array(ranker.weights) if ranker else DEFAULT_WEIGHTS

    def likes_of(self, user: int) -> Likes:
        return np.frombuffer(LIKES.get(self._store, user) or b"", LIKE)

    def popularity(self, images: Keys, without: Likes | None = None) -> Floats:
        """(images, 2): each one's likes in all and lately, not counting those of one user."""
        stored = POPULARITIES.read(self._store, images.tolist() if self.trends.likes else [])
        rows = np.frombuffer(b"".join([stored.get(image, _NEVER_LIKED) for image in images.tolist()]), POPULARITY)
        popularity = np.column_stack(
            [rows["likes"], rows["trend"] * decay(self.trends.time - rows["time"].astype(float))]
        )
        if without is not None:
            _, places, own = np.intersect1d(images, images_of(without), return_indices=True)
            decays = decay(self.trends.time - without["time"][own].astype(float))
            popularity[places] -= without["strength"][own, None] * np.column_stack([np.ones(len(own)), decays])
        return popularity.clip(min=0)

    def votes(self, own: Likes, weights: Floats, user: int | None) -> crowd.Votes:
        """The votes of the users who are most like one with these likes, that user aside."""
        rows, _ = sampled(len(own) if self.trends.likes else 0, FEED.neighbour_seeds)
        seeds = images_of(own)[rows].tolist()
        stored = LIKERS.read(self._store, seeds)
        likers = [np.frombuffer(stored.get(image, b""), USER_KEY).astype(np.int64) for image in seeds]
        neighbours = crowd.nearest_users([each[each != user] for each in likers], weights[rows])
        packed = LIKES.read(self._store, neighbours.tolist())
        return crowd.votes(own, [np.frombuffer(packed[each], LIKE) for each in sorted(packed)])
