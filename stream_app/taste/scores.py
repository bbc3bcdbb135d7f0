"""Personal scores, the reasons for them, and the questions that would improve them."""

import time
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from stream_app.catalog.replica import Fit, Replica
from stream_app.core.arrays import Floats, Keys, blocks
from stream_app.core.interactions import Interaction
from stream_app.core.records import Record
from stream_app.models.taste.model import History, Model, Taste
from stream_app.models.taste.parameters import TASTE
from stream_app.models.taste.personal import OFFSET
from stream_app.models.taste.questions import most_telling
from stream_app.models.taste.reasons import parts
from stream_app.ranking.view import Filter, View
from stream_app.taste.histories import personal_history, visitor
from stream_app.taste.tables import PROFILES, Profile
from stream_app.users.activity import Activity
from stream_app.users.people import identity, profile_of
from stream_app.users.tables import RATINGS

CACHED_TASTES = 32
REASONS = 5
# A user with so many ratings takes over 10 ms to solve. So many of those, if they were here in the last so many
# seconds, are solved for each new model before it is used.
SLOW_FROM = 400
MOST_SLOW_USERS = 8
SLOW_USERS_KEPT = 600

Person = str | tuple[str, ...]
"""A user's id, or the ids of the images that a visitor likes."""


class Score(Record, frozen=True):
    """An image's predicted rating.

    `stddev` is that of the rating that the user would give. Both are null for an unknown image.
    """

    image: str
    score: float | None = None
    stddev: float | None = None


class Reason(Record, frozen=True):
    """One of the user's own ratings, and how many points it moves the score by, beside a neutral one.

    For a like, a click or a swap, `interaction` names it, and `rating` is what it counts as.
    """

    image: str
    rating: float
    effect: float
    interaction: Interaction | None


class ScoreParts(Record, frozen=True):
    """A score, taken apart."""

    image: str
    score: float
    shared: float
    topics: float
    personal: float
    because: list[Reason]
    rating: float | None
    crowd: bool
    flaws: list[str]


class UserModel(NamedTuple):
    """A person's scorer, the ratings that it was solved from, all that they have done, and their key, if any."""

    taste: Taste
    history: History
    activity: Activity
    user: int | None


class Scorer:
    """The queries on one person's taste, with a cache of solved users."""

    def __init__(self, replica: Replica) -> None:
        self.replica = replica
        self._catalog = replica.catalog
        self._scale = replica.library.settings.scale
        # A solved user holds on to the model, so each fit has a cache that goes with it.
        self._caches = WeakKeyDictionary[Fit, Callable[..., UserModel]]()
        self._slow_users: dict[int, float] = {}  # when each was last asked for
        replica.before_a_fit.append(self._prepare_for)

    def scores(self, person: Person, ids: Sequence[str], *, before_swaps: bool = False) -> list[Score]:
        """The images' scores. `before_swaps` leaves out what the person's swaps among these images have taught."""
        taste, _, activity, user = self.user_model(person)
        if before_swaps:
            swaps = activity.where("keep") & np.isin(activity.images, self._catalog.find_all(ids))
            if swaps.any():
                taste = self._solve_for(taste.model, activity.rows(~swaps), user).taste
        keys = [self._catalog.find(id_) for id_ in ids]
        found: dict[int | None, tuple[float, float]] = {}
        for some in blocks(np.array([key for key in keys if key is not None], np.int64)):
            features = self._catalog.taste_features(some, taste.model.centre)
            means, deviations = taste.predictions(some, features)
            scores, stddevs = self._scale.restore(means), self._scale.step * deviations
            found |= zip(some.tolist(), zip(scores.tolist(), stddevs.tolist(), strict=True), strict=True)
        return [Score(id_, *found.get(key, ())) for id_, key in zip(ids, keys, strict=True)]

    def explanation(self, user: str, id_: str) -> ScoreParts:
        taste, own, activity, _ = self.user_model(user)
        [key] = keys = self._catalog.required(id_)
        found = parts(taste, self._catalog, keys, self.with_features(own, taste))
        # With likes, the user's offset comes from the sampled negatives, and from nothing that they did.
        offset = taste.correction.mean[OFFSET].item() if self._scale.likes else 0
        sums = np.cumsum([found.shared + offset, found.topics, found.personal - offset])
        shared, with_topics, score = self._scale.restore(sums).tolist()
        citable = own.given & found.attracts & self._catalog.shown(own.images)
        effects = np.where(citable, self._scale.step * found.effects, 0)
        ratings = self._scale.unstandardise(own.ratings)
        because = [
            Reason(self._catalog.ids[image], float(ratings[row]), float(effects[row]), activity.interaction_with(image))
            for row in np.argsort(-abs(effects))[:REASONS]
            if effects[row]
            for image in [own.images.item(row)]
        ]
        account, _ = profile_of(self.replica, identity(self.replica.library, user))
        stored = None if account is None else RATINGS.get(self.replica.library.store, (account, int(key)))
        rating = stored.value if stored else None
        crowd = taste.model.has_a_crowd
        layers = shared, with_topics - shared, score - with_topics
        return ScoreParts(id_, score, *layers, because, rating, crowd, taste.held_against(key))

    def questions(
        self, user: str, count: int, among: Sequence[str] | None = None, wanted: Filter | None = None
    ) -> list[str]:
        """The unrated images whose ratings would teach most, from a fresh sample of the library or from `among`."""
        taste, own = self.taste_of(user)
        view = View(self.replica, wanted, own.rated)
        if among is None:
            view.fold_bursts(own.rated)
        random = np.random.default_rng()
        keys = random.choice(len(self._catalog), min(len(self._catalog), 4 * TASTE.question_pool), replace=False)
        if among is not None or view.live(keys).sum() < TASTE.question_pool:
            keys = view.live_keys() if among is None else self._catalog.find_all(among)
        keys = keys[view.live(keys)]
        if len(keys) > TASTE.question_pool:
            keys = random.choice(keys, TASTE.question_pool, replace=False)
        # What a person makes of a receipt or a blur is uncertain, but nobody wants to be asked that first.
        groups = self._catalog.groups
        is_poor = groups.levels(keys) @ groups.costs >= TASTE.unasked_flaw_cost
        asked: list[int] = []
        for some in keys[~is_poor], keys[is_poor]:
            if len(some) and len(asked) < count:
                doubts = taste.doubts(some, self._catalog.taste_features(some, taste.model.centre))
                asked += some[most_telling(*doubts, count - len(asked))].tolist()
        return [self._catalog.ids[key] for key in asked]

    def acquaintance(self, user: str) -> tuple[float, int]:
        """The share of a user's taste that is known, from 0 to 1, and the number of their ratings."""
        taste, own = self.taste_of(user)
        keys = np.arange(0, len(self._catalog), 1 + len(self._catalog) // TASTE.question_pool)
        keys = keys[self._catalog.live(keys)]
        return taste.known(keys, self._catalog.taste_features(keys, taste.model.centre)), len(own.rated)

    def taste_of(self, person: Person) -> tuple[Taste, History]:
        user_model = self.user_model(person)
        return user_model.taste, user_model.history

    def activity(self, person: Person) -> tuple[int | None, Activity]:
        """A person's key, if they have one, and all that they have done, without solving for their taste."""
        if not isinstance(person, str):
            return None, Activity.liking(self._catalog.find_all(person), self._scale)
        user, profile = profile_of(self.replica, identity(self.replica.library, person))
        return user, self.replica.activities.of(user, profile.edited)

    def user_model(self, person: Person) -> UserModel:
        if isinstance(person, str):
            return self.user_model_by_hash(identity(self.replica.library, person))
        model = self.replica.model
        liked = self._catalog.find_all(person)
        own = visitor(self.replica, liked, model)
        return UserModel(
            model.personalised(own, self._catalog.groups), own, Activity.liking(liked, self._scale), user=None
        )

    def user_model_by_hash(self, user_hash: str) -> UserModel:
        user, profile = profile_of(self.replica, user_hash)
        user_model = self._cached(user, profile)
        if user is not None and len(user_model.history.images) >= SLOW_FROM:
            self._slow_users[user] = time.monotonic()
        return user_model

    def with_features(self, own: History, taste: Taste) -> History:
        return own._replace(features=self._catalog.taste_features(own.images, taste.model.centre))

    def standard_scores(self, taste: Taste, keys: Keys) -> Floats:
        return taste.completed(keys, self._catalog.taste_projections(keys, taste.model.centre, taste.direction))

    def _cached(self, user: int | None, profile: Profile, fit: Fit | None = None) -> UserModel:
        """A user's scorer from the cache, with the replica's fit unless another is given."""
        # Ratings that are this new may be of images that arrived since the last refresh.
        self.replica.refresh()
        fit = fit or self.replica.fit
        cache = self._caches.get(fit)
        if cache is None:
            cache = self._caches.setdefault(fit, lru_cache(CACHED_TASTES)(partial(self._solve, fit.model)))
        return cache(user, profile.edited, *self.replica.version)

    def _solve(self, model: Model | None, user: int | None, edited: int, *versions: int) -> UserModel:
        """A user's scorer. `versions` only tell the cache when the answer is out of date."""
        return self._solve_for(model or self.replica.blank_model(), self.replica.activities.of(user, edited), user)

    def _prepare_for(self, fit: Fit) -> None:
        latest = sorted(self._slow_users.copy().items(), key=lambda each: -each[1])[:MOST_SLOW_USERS]
        self._slow_users = {user: asked for user, asked in latest if time.monotonic() - asked < SLOW_USERS_KEPT}
        for user in [*self._slow_users]:
            self._cached(user, PROFILES.get(self.replica.library.store, user) or Profile(), fit)
        self.replica.activities.forget_erased()  # An M step follows every erasure.

    def _solve_for(self, model: Model, activity: Activity, user: int | None) -> UserModel:
        own = personal_history(self.replica, activity, user, model, TASTE.solved_ratings)
        # The features are what takes room in the cache, and only an explanation needs them again.
        return UserModel(
            model.personalised(own, self._catalog.groups),
            own._replace(features=own.features[:, :0].copy()),
            activity,
            user,
        )
