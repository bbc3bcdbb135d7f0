"""The feed's first stage: the crowd's likes, candidates from each source, and the signals that the ranker weighs.

A query and the ranker's training share it, so that both see the same signals.
"""

from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Floats, Keys, distinct
from stream_app.feed.tables import LIKERS, LIKES, POPULARITIES, RANKER, TRENDS, USER_KEY
from stream_app.library.library import Library
from stream_app.library.tables import ONLY
from stream_app.models.feed import crowd, ranker
from stream_app.models.feed.crowd import Votes
from stream_app.models.feed.likes import LIKE, Interests, Likes, images_of, interest_weights, lately_weights, sampled
from stream_app.models.feed.parameters import FEED
from stream_app.models.feed.popularity import POPULARITY, Trends, decay
from stream_app.models.feed.ranker import DEFAULT_WEIGHTS
from stream_app.models.retrieval.space import Ranking, nearest
from stream_app.models.taste.model import Taste
from stream_app.models.taste.parameters import TASTE
from stream_app.ranking.view import View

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


class Described(NamedTuple):
    """Some images with their search `features`, their `cosines` with the compared likes, and their `signals`."""

    images: Keys
    features: Floats
    cosines: Floats
    popularity: Floats
    signals: Floats


class Candidates:
    """The sources of one person's feed. `user` is their key, if they have one, and `likes` are of live images."""

    def __init__(self, replica: Replica, crowd: Crowd, user: int | None, likes: Likes, taste: Taste) -> None:
        self._replica = replica
        self._crowd = crowd
        self._user = user
        self._taste = taste
        self.likes = likes
        self._weights = interest_weights(likes)
        rows, stands_for = sampled(len(likes), FEED.compared_likes)
        self.compared = images_of(likes)[rows]
        self._lately = lately_weights(likes)[rows]
        self.interests = Interests.of(replica.search_features(self.compared), self._weights[rows] * stands_for)

    def gather(self, view: View, count: int, depth: int = 1) -> Keys:
        """At least `count` images of the view, if it has so many. A greater `depth` takes more from each source."""
        wanted = max(count, depth * FEED.from_taste)
        sources = [self._by_taste(view, wanted)]
        each = max(count, depth * FEED.from_each_interest)
        sources += [nearest(view, direction, each).images for direction in self.interests.directions()]

        rows = view.live(self._votes.images)
        totals = reduce(np.add, self._votes.shares.T)  # NumPy is slow to sum along short rows.
        voted = Ranking(self._votes.images[rows], totals[rows])
        sources.append(voted.best(max(count, depth * FEED.from_crowd)).images)
        popular = np.array(self._crowd.trends.images, np.int64)
        sources.append(popular[view.live(popular)][: max(count, depth * FEED.from_popular)])
        return distinct(np.concatenate(sources))

    def newcomers(self, view: View, first_new: int, random: np.random.Generator) -> Keys:
        """New images that look most like the likes or, for someone who has none, any."""
        arrived = max(0, len(self._replica.catalog) - first_new)
        keys = first_new + random.choice(arrived, min(arrived, FEED.newest_images), replace=False)
        keys = keys[view.live(keys)]
        likeness = (self._replica.search_features(keys) @ self.interests.directions().T).max(1, initial=0)
        return Ranking(keys, likeness).best(FEED.from_new).images

    def describe(self, images: Keys, without: Likes | None = None) -> Described:
        """The signals of these images. Popularity does not count the likes `without`."""
        features = self._replica.search_features(images)
        cosines = features @ self.interests.features.T
        popularity = self._crowd.popularity(images, without)
        votes = self._votes.of(images)
        signals = ranker.signals(
            popularity, votes, cosines, self.interests.weights, self._lately, self._taste_of(images)
        )
        return Described(images, features, cosines, popularity, signals)

    def _by_taste(self, view: View, count: int) -> Keys:
        if not self._taste.direction.any():  # Nothing is known yet, so all of the library gets a hearing.
            keys = view.live_keys()
            return keys[:: max(1, len(keys) // count)]
        keys = view.candidates(self._taste.direction, count, "taste")
        return Ranking(keys, self._taste_of(keys)).best(count).images

    @cached_property
    def _votes(self) -> Votes:
        return self._crowd.votes(self.likes, self._weights, self._user)

    def _taste_of(self, images: Keys) -> Floats:
        """The taste scores without the images' own effects, for which popularity stands."""
        taste = self._taste
        return self._replica.catalog.taste_projections(images, taste.model.centre, taste.direction) + taste.craft(
            images
        )
