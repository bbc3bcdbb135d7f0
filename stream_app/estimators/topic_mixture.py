"""The taste model as a River estimator."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from river import base
from river.reco.base import Ranker

from stream_app.core.arrays import Floats
from stream_app.core.privacy import STEP_PEOPLE
from stream_app.core.scale import Scale
from stream_app.estimators.space import Images, ImageSpace
from stream_app.models.taste import online_em
from stream_app.models.taste.model import History, Model, Taste
from stream_app.models.taste.parameters import TASTE
from stream_app.models.taste.statistics import Statistics


class TopicMixture(Ranker, base.Regressor):
    """Personal ratings of images, from a shared taste, a mixture of topics, and each user's own correction.

    A rating counts for its own user at once, and for others from the next round of EM.

    Parameters
    ----------
    images
        Vectors by id, or a matrix whose row numbers are the ids.
    scale
        The lowest and the highest rating.
    max_topics
        The most topics, up to 12. The data decide how many there are.
    founding_evidence
        The log Bayes factor that founds a topic.
    growth
        A round of EM runs whenever the number of ratings has grown by this factor.
    seed
        The seed for the samples of raters.

    Examples
    --------
    >>> model = TopicMixture({"sea": [1, 0], "lake": [0.9, 0.1], "bus": [0, 1], "tram": [0.1, 0.9]})
    >>> model.learn_one("ann", "sea", 5)
    >>> model.learn_one("ann", "bus", 1)
    >>> model.rank("ann", {"tram", "lake"})
    ['lake', 'tram']
    """

    def __init__(
        self,
        images: Images,
        scale: tuple[float, float] = (1, 5),
        max_topics: int = TASTE.topics,
        founding_evidence: float = TASTE.founding_evidence,
        growth: float = 1.1,
        seed: int | None = 0,
    ) -> None:
        if not 1 <= max_topics <= TASTE.topics:
            raise ValueError(f"max_topics: it must be from 1 to {TASTE.topics}")
        super().__init__(seed)
        self.images = images
        self.scale = scale
        self.max_topics = max_topics
        self.founding_evidence = founding_evidence
        self.growth = growth
        self._scale = Scale.parse("{}:{}".format(*scale))
        self._space = ImageSpace(images)
        self._model = Model.blank(self._space.centre)
        self._ratings: dict[Hashable, dict[int, float]] = {}  # by user and image key, oldest first
        self._learned = self._fitted = 0
        self._last_solved: dict[Hashable, Taste] = {}

    def learn_one(self, user: Any, item: Any, y: Any = None, x: Any = None) -> None:  # type: ignore[override]
        """Learns a rating. It also takes `(x, y)` with "user" and "item" in `x`, as progressive validation calls it."""
        if isinstance(user, Mapping):
            user, item, y = user["user"], user["item"], item
        if y is None or y not in self._scale:
            raise ValueError(f"the rating {y} is outside the scale {self._scale}; pass `scale` to change it")
        [key] = self._space.keys([item])
        own = self._ratings.setdefault(user, {})
        own.pop(key, None)
        own[key] = y
        self._learned += 1
        self._last_solved.pop(user, None)
        if self._learned >= self.growth * self._fitted:
            self.refit()

    def predict_one(self, user: Any, item: Any = None, x: Any = None) -> float:  # type: ignore[override]
        """The rating that a user would give. It also takes one mapping with "user" and "item"."""
        if isinstance(user, Mapping):
            user, item = user["user"], user["item"]
        return float(self._scores(user, [item])[0])

    def rank(self, user: Hashable, items: Iterable[Hashable], x: Any = None) -> list[Hashable]:
        """The items, the best first."""
        listed = list(items)
        return [listed[row] for row in np.argsort(-self._scores(user, listed), kind="stable")]

    @property
    def topics(self) -> dict[int, float]:
        """Each topic's share of the users."""
        return self._by_topic(self._model.topics.shares)

    def posterior(self, user: Hashable) -> dict[int, float]:
        """The probability that a user belongs to each topic."""
        return self._by_topic(self._model.topics.posterior(self._model.evidence(self._history(user))))

    def refit(self) -> None:
        """Runs a round of EM now, on all the ratings so far."""
        if len(self._ratings) < STEP_PEOPLE:
            return
        users = [*self._ratings]
        raters = np.repeat(np.arange(len(users)), [len(own) for own in self._ratings.values()])
        rows = np.array([row for own in self._ratings.values() for row in own.items()], float)
        ratings = online_em.Ratings(raters, rows[:, 0].astype(np.int64), self._scale.standardise(rows[:, 1]))
        unknown = np.zeros(len(users)), np.zeros(len(users), np.int64)
        contributions, _ = online_em.contributions(self._model, self._space, ratings, *unknown)
        statistics = Statistics()
        statistics.add(contributions)

        drawn = np.random.default_rng(self._rng.getrandbits(64)).permutation(len(users)).tolist()
        held_out = {
            user: online_em.HeldOutUser(
                self._history(users[user], TASTE.held_out_ratings), contributions[raters == user]
            )
            for user in drawn[: online_em.held_out_count(len(users))]
        }
        members = (user for user in drawn if len(self._ratings[users[user]]) >= TASTE.member_ratings)
        panel = ((user, self._history(users[user], TASTE.placing_ratings)) for user in members)
        rated = statistics.rated()
        crowd = online_em.Crowd(rated, statistics.moments[rated], panel, held_out, self._learned)
        search = TASTE.replace(topics=self.max_topics, founding_evidence=self.founding_evidence)
        self._model = online_em.m_step(self._model, self._space, crowd, search)
        self._fitted = self._learned
        self._last_solved = {}

    def __repr__(self) -> str:
        return f"<TopicMixture: {len(self._ratings)} users, {len(self.topics)} topics>"

    def _scores(self, user: Hashable, items: Iterable[Hashable]) -> Floats:
        if user not in self._last_solved:
            self._last_solved = {user: self._model.personalised(self._history(user))}
        keys = np.array(self._space.keys(items), np.int64)
        return self._scale.restore(self._last_solved[user].scores(keys, self._space.search_features(keys)))

    def _history(self, user: Hashable, newest: int = TASTE.solved_ratings) -> History:
        own = self._ratings.get(user, {})
        images = np.array([*own][-newest:], np.int64)
        ratings = self._scale.standardise(np.array([*own.values()][-newest:], float))
        features = self._space.search_features(images)
        return History(images, features, ratings, np.arange(len(images)), np.ones(len(images), bool), images)

    def _by_topic(self, by_slot: Floats) -> dict[int, float]:
        return {slot: float(by_slot[slot]) for slot in self._model.topics.slots.tolist()}
