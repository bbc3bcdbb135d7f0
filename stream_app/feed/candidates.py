"""The feed's first stage: the crowd's likes, candidates from each source, and the signals that the ranker weighs.

A query and the ranker's training share it, so that both see the same signals.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core import clock
from stream_app.core.arrays import Floats, Keys, Mask, distinct
from stream_app.core.privacy import ENTRY_PEOPLE, STEP_PEOPLE
from stream_app.feed.tables import LIKERS, LIKES, RANKER, TRENDS, USER_KEY, RankerWeights
from stream_app.library.tables import ONLY
from stream_app.models.copies import copy_cosine
from stream_app.models.feed import crowd, ranker
from stream_app.models.feed.crowd import Votes
from stream_app.models.feed.likes import LIKE, Interests, Likes, images_of, interest_weights, like_weights, sampled
from stream_app.models.feed.parameters import FEED
from stream_app.models.feed.popularity import Trends, decay
from stream_app.models.feed.ranker import DEFAULT_WEIGHTS
from stream_app.models.retrieval.space import Ranking, near
from stream_app.models.taste.model import Taste
from stream_app.ranking.filters import Asker
from stream_app.ranking.view import View
from stream_app.users.activity import Activity
from stream_app.users.people import profile_of


class Crowd:
    """Everyone's likes, for one query. With fewer than five users it is empty, as it would reveal their likes.

    For an `asker` with a token, it knows nothing of an image that fewer than three others like.
    """

    def __init__(self, replica: Replica, asker: Asker | None = None) -> None:
        self._store = replica.library.store
        self._popularities = replica.popularities
        trends = TRENDS.get(self._store, ONLY) or Trends()
        self.exists = trends.users >= STEP_PEOPLE
        self.trends = trends if self.exists else Trends()
        self._asker = asker
        self._replica = replica

    def may_tell_of(self, images: Keys) -> Mask:
        if not self._asker:
            return np.ones(len(images), bool)
        return self._popularities.people(self.trends, images) - np.isin(images, self._askers_own) >= ENTRY_PEOPLE

    @cached_property
    def _askers_own(self) -> Keys:
        user, _ = profile_of(self._replica, self._asker.user_hash) if self._asker else (None, None)
        return np.zeros(0, np.int64) if user is None else images_of(self.likes_of(user))

    @cached_property
    def ranker(self) -> RankerWeights:
        return (RANKER.get(self._store, ONLY) if self.exists else None) or RankerWeights(DEFAULT_WEIGHTS.tolist())

    @cached_property
    def weights(self) -> Floats:
        return np.array(self.ranker.weights)

    def likes_of(self, user: int) -> Likes:
        return np.frombuffer(LIKES.get(self._store, user) or b"", LIKE)

    def popularity(self, images: Keys, without: Likes | None = None, *, may_lag: bool = False) -> Floats:
        """(images, half-lives): each one's decayed likes, not counting those of one user."""
        if not self.exists:
            return np.zeros((len(images), len(FEED.half_lives)))
        popularity = self._popularities.of(self.trends, images, may_lag=may_lag and not self._asker)
        if without is not None:
            _, places, own = np.intersect1d(images, images_of(without), return_indices=True)
            ages = self.trends.time - without["time"][own].astype(float)
            popularity[places] -= without["strength"][own, None] * decay(ages)
        if self._asker:
            popularity[~self.may_tell_of(images)] = 0
        return np.maximum(popularity, 0)

    def votes(self, own: Likes, user: int | None, before: int | None = None) -> Votes:
        """The votes of the users most like one with these likes, that user aside, as they stood `before` a second."""
        rows, _ = sampled(len(own) if self.exists else 0, FEED.neighbour_seeds)
        seeds = images_of(own)[rows].tolist()
        stored = LIKERS.read(self._store, seeds)
        likers = [np.frombuffer(stored.get(image, b""), USER_KEY) for image in seeds]
        weights = like_weights(own)
        neighbours = crowd.nearest_users(likers, weights.sum(0)[rows])
        packed = [each for _, each in sorted(LIKES.read(self._store, neighbours[neighbours != user].tolist()).items())]
        theirs = np.frombuffer(b"".join(packed), LIKE)
        voters = np.repeat(np.arange(len(packed)), [len(each) // LIKE.itemsize for each in packed])
        if before is not None:
            voters, theirs = voters[theirs["time"] < before], theirs[theirs["time"] < before]
        votes = crowd.votes(own, weights, theirs, voters)
        if not self._asker:
            return votes
        told = self.may_tell_of(votes.images)
        return Votes(votes.images[told], votes.shares[told], votes.people[told])


class Described(NamedTuple):
    """Some images with their search `features`, their `cosines` with the compared likes, and their `signals`."""

    images: Keys
    features: Floats
    cosines: Floats
    is_copy: Mask
    popularity: Floats
    signals: Floats


class Candidates:
    """The sources of one person's feed. `user` is their key, if they have one, and their `activity` is of live images.

    For an example, the crowd's likes count only from `before` a second.
    """

    def __init__(
        self,
        replica: Replica,
        crowd: Crowd,
        user: int | None,
        activity: Activity,
        taste: Taste,
        before: int | None = None,
    ) -> None:
        self._replica = replica
        self._crowd = crowd
        self._taste = taste
        scale = replica.library.settings.scale
        self.likes = likes = activity.likes(scale)
        self._votes = crowd.votes(likes, user, before)
        rows, stands_for = sampled(len(likes), FEED.compared_likes)
        self.compared = images_of(likes)[rows]
        self.interests = Interests.of(
            replica.search_features(self.compared), interest_weights(likes)[rows] * stands_for
        )
        self._like_weights = np.stack([self.interests.weights, like_weights(likes)[-1, rows]])
        # With no like and no crowd there is only the predicted rating to go by, as for someone who grades.
        self.mix = (
            ranker.mix(len(likes), activity.low_ratings(scale)) if len(likes) or crowd.exists else np.array([0.0, 0, 1])
        )
        self.weights = ranker.signal_weights(crowd.weights, self.mix)

    @cached_property
    def _directions(self) -> Floats:
        return self.interests.directions()

    def gather(self, view: View, count: int, depth: int = 1, *, roughly: bool = False) -> Keys:
        """At least `count` images of the view, if it has so many. A greater `depth` takes more from each source."""

        def best(images: Keys, scores: Floats, most: int) -> Keys:
            is_live = view.live(images)
            return Ranking(images[is_live], scores[is_live]).best(max(count, depth * most)).images

        popular = np.array(self._crowd.trends.images, np.int64)
        popular = popular[self._crowd.may_tell_of(popular)]
        popularity = np.log1p(self._crowd.popularity(popular)) @ np.maximum(self.weights[ranker.POPULARITY], 1e-3)
        sources = [
            best(self._votes.images, self._votes.shares.sum(1), FEED.from_crowd),
            best(popular, popularity, FEED.from_popular),
        ]
        each = max(count, depth * FEED.from_each_interest)
        sources += [near(view, direction, each, "interest") for direction in self._directions]
        # The taste of someone who only likes points where their interests and the crowd's votes already do.
        is_grader, is_covered = self.mix[-1] > 0.5, len(sources[0]) >= depth * FEED.from_crowd
        if self._taste.direction.any() and (is_grader or not is_covered):
            sources.append(
                by_taste(view, self._taste, max(count, depth * FEED.from_taste), exactly=is_grader and not roughly)
            )
        if not len(popular) or sum(map(len, sources)) < count:  # Little is known, so all the library gets a hearing.
            keys = view.live_keys()
            sources.append(keys[:: max(1, len(keys) // max(count, depth * FEED.from_popular))])
        return distinct(np.concatenate(sources))

    def newcomers(self, view: View, random: np.random.Generator) -> Keys:
        """New images that look most like the likes or, for someone who has none, any."""
        if (launched := self._crowd.trends.launched) is None:
            return np.zeros(0, np.int64)
        minute = clock.stamp() // clock.SECOND // 60
        since = max(launched, 60 * minute - round(FEED.new_for))
        if not len(keys := self._replica.catalog.added_since(since * clock.SECOND)):
            return keys
        keys = random.choice(keys, min(len(keys), FEED.newest_images), replace=False)
        keys = keys[view.live(keys)]
        likeness = (self._replica.search_features(keys) @ self._directions.T).max(1, initial=0)
        return Ranking(keys, likeness).best(FEED.from_new).images

    def describe(self, images: Keys, without: Likes | None = None) -> Described:
        """The signals of these images. For an example, they leave out the user's own likes, which are `without`.

        An image's own effect on its predicted rating holds those likes too, so an example leaves it out. So does a
        library of likes, where popularity stands for it.
        """
        replica, taste = self._replica, self._taste
        features = replica.search_features(images)
        cosines = features @ self.interests.features.T
        # A clicked image may return. It is no copy of itself, but as like itself as the nearest other image is.
        copy = copy_cosine(features.shape[1])
        is_itself = images[:, None] == self.compared
        if is_itself.any():
            cosines = np.where(is_itself, cosines.max(0, where=~is_itself & (cosines < copy), initial=0), cosines)
        popularity = self._crowd.popularity(images, without)
        if replica.library.settings.split or not np.array_equal(taste.model.centre, replica.search_centre):
            projections = replica.catalog.taste_projections(images, taste.model.centre, taste.direction)
        else:
            projections = features @ taste.direction
        has_effects = without is None and not replica.library.settings.scale.likes
        scores = taste.completed(images, projections) if has_effects else projections + taste.craft(images)
        signals = ranker.signals(popularity, self._votes.of(images), cosines, self._like_weights, scores)
        return Described(images, features, cosines, cosines.max(1, initial=0) >= copy, popularity, signals)


def by_taste(view: View, taste: Taste, count: int, *, exactly: bool = True) -> Keys:
    """The images with the highest predicted ratings or, unless they are wanted `exactly`, with high ones."""
    keys = view.candidates(taste.direction, count, "taste" if exactly else "leaning")
    if exactly:  # The index knows no image effects, so those with the largest join in.
        favourites = taste.favourites()
        keys = distinct(np.concatenate([keys, favourites[view.live(favourites)]]))
    projections = view.replica.catalog.taste_projections(keys, taste.model.centre, taste.direction)
    return Ranking(keys, taste.completed(keys, projections)).best(count).images
