"""Personal scores and recommendations."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from stream_app.arrays import Floats, Keys, blocks
from stream_app.histories import history
from stream_app.records import Record
from stream_app.replica import Replica
from stream_app.retrieval.index import SHORTLIST
from stream_app.storage.layout import PROFILES, USERS, Profile
from stream_app.taste.model import Taste

CACHED_TASTES = 128


class Score(Record, frozen=True):
    """`stddev` is that of the rating that the user would give. Both are null for an unknown image."""

    image: str
    score: float | None = None
    stddev: float | None = None


class Recommendation(Record, frozen=True):
    image: str
    score: float


def profile_of(replica: Replica, user_hash: str) -> tuple[int | None, Profile]:
    """A user's key and profile. An unknown user has no key and an empty profile."""
    store = replica.library.store
    user = USERS.get(store, user_hash)
    profile = PROFILES.get(store, user.key) if user else None
    return (user.key, profile) if user and profile else (None, Profile())


class Scorer:
    def __init__(self, replica: Replica) -> None:
        self._replica, self._catalog, self._scale = replica, replica.catalog, replica.library.settings.scale
        self._solved = lru_cache(CACHED_TASTES)(self._solve)

    def scores(self, user: str, ids: Sequence[str]) -> list[Score]:
        self._replica.refresh()
        keys = [self._catalog.find(id_) for id_ in ids]
        taste, _ = self.taste(self._replica.library.user_hash(user))
        found: dict[int | None, tuple[float, float]] = {}
        for some in blocks(np.array([key for key in keys if key is not None], np.int64)):
            features = self._catalog.features(some, taste.model.centre)
            scores = self._scale.restore(taste.scores(some, features))
            stddevs = self._scale.step * taste.stddevs(some, features)
            found |= zip(some.tolist(), zip(scores.tolist(), stddevs.tolist(), strict=True), strict=True)
        return [Score(id_, *found.get(key, ())) for id_, key in zip(ids, keys, strict=True)]

    def recommendations(self, user: str, count: int) -> list[Recommendation]:
        self._replica.refresh()
        taste, rated = self.taste(self._replica.library.user_hash(user))
        keys = self._candidates(taste, count, rated)
        scores = self._scale.restore(self.standard_scores(taste, keys))
        best = np.argsort(-scores, kind="stable")[:count]
        return [Recommendation(self._catalog.ids[keys[row]], float(scores[row])) for row in best]

    def taste(self, user_hash: str) -> tuple[Taste, Keys]:
        """The user's scorer, and the images that they have rated."""
        user, profile = profile_of(self._replica, user_hash)
        # Ratings that are this new may be of images that arrived since the last refresh.
        self._replica.refresh()
        return self._solved(user, profile, self._replica.model_version, self._replica.summary.revised)

    def standard_scores(self, taste: Taste, keys: Keys) -> Floats:
        return taste.scores(keys, self._catalog.features(keys, taste.model.centre))

    def _solve(self, user: int | None, profile: Profile, *versions: int) -> tuple[Taste, Keys]:
        """`versions` only tell the cache when the answer is out of date."""
        model = self._replica.model
        own = history(self._replica, user, profile, model.centre)
        return model.personalised(own), own.images

    def _candidates(self, taste: Taste, count: int, rated: Keys) -> Keys:
        """The index knows nothing of image effects, so the images with the largest join its shortlist."""
        favourites = np.setdiff1d(taste.model.shared.favourites(SHORTLIST), rated)
        nearest = self._replica.candidates(taste.direction(), count, without=rated.tolist())
        return np.union1d(nearest, favourites[self._catalog.live(favourites)])
