"""The feed of someone who likes and clicks: candidates from every source, ordered by the learned ranker."""

from functools import cached_property, partial
from typing import Literal

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core import clock
from stream_app.core.arrays import Floats, Keys, distinct
from stream_app.core.records import Record
from stream_app.feed.candidates import Candidates, Crowd, Described
from stream_app.models.copies import are_copies
from stream_app.models.feed import ranker
from stream_app.models.feed.page import Choices, Place, copy_costs, filled, likeness_costs
from stream_app.models.feed.parameters import FEED
from stream_app.models.retrieval.space import Ranking
from stream_app.ranking.pipeline import Order, Request, ScoredCandidates
from stream_app.ranking.view import Filter
from stream_app.taste.scores import UserModel
from stream_app.users.activity import Activity

# A deeper search than this costs more than a near copy on the page does.
DEEPEST = 8
CONTENT = [ranker.SOURCES.index("similar"), ranker.SOURCES.index("taste")]


class Why(Record, frozen=True, omit_defaults=True):
    """The main reason for a result. A "similar" one is like the `image` that the user has liked."""

    reason: Literal["similar", "crowd", "popular", "new", "taste", "appeal", "holdout"]
    image: str | None = None


def held_back(activity: Activity) -> tuple[Keys, Floats]:
    """The images that the user has seen and said nothing of, each with its cost, which is infinite at first."""
    seen = activity.rows(activity.where("shown", "click"))
    periods = abs(clock.stamp() - seen.times) / clock.SECOND / FEED.held_back
    return seen.images, np.where(periods < 1, np.inf, FEED.held_back_cost * 0.5 ** (periods - 1))


def left_out(activity: Activity) -> Keys:
    """The images that the user has rated, liked or disliked, or has seen just now."""
    seen, costs = held_back(activity)
    return np.concatenate([activity.images[~activity.where("shown", "click")], seen[np.isinf(costs)]])


def left_out_under(wanted: Filter | None, activity: Activity) -> Keys:
    """The images that a feed leaves out. A filter that tests `rating` decides by itself about rated ones."""
    return left_out(activity.rows(np.isnan(activity.ratings)) if wanted and "rating" in wanted.tested else activity)


class Feed:
    """One person's feed, for the length of a query."""

    def __init__(self, replica: Replica, user_model: UserModel) -> None:
        self._replica = replica
        self._user_model = user_model
        self._crowd = Crowd(replica.library)
        self._activity = user_model.activity.rows(replica.live(user_model.activity.images))

    def applies(self) -> bool:
        """Whether it orders this person's images. Stars alone are best ordered by the stars that they predict."""
        if self._replica.library.settings.scale.likes or self._activity.where(*FEED.strengths).any():
            return True
        return not self._activity.where(None).any() and self._crowd.trends.likes > 0

    def pool(self, variety: float, earlier: Keys, whys: dict[int, Why], request: Request) -> ScoredCandidates:
        """The source of a page. Near copies of the `earlier` images lose too. It notes each reason in `whys`."""
        view, count, depth, page = request
        candidates = self._candidates
        shown = np.concatenate([earlier, page])
        now = clock.stamp() // clock.SECOND
        first_new = self._crowd.trends.first_new_key(now)
        # The same person gets the same new images for an hour, and other people get others.
        random = np.random.default_rng(
            [self._user_model.user or 0, now // 3600, len(self._activity.images), len(shown)]
        )
        new = np.zeros(0, np.int64) if first_new is None else candidates.newcomers(view, first_new, random)
        gathered = view.gather(partial(candidates.gather, count=count, depth=depth))
        described = candidates.describe(distinct(np.concatenate([gathered, new])))
        parts = self._by_source(described)
        costs = self._costs(described) + copy_costs(described.cosines, described.features.shape[1])
        costs += variety * likeness_costs(described.features, self._replica.search_features(shown))

        def arrange(boosted: Ranking) -> Order:
            choices = Choices(
                scores=boosted.scores,
                by_content=boosted.scores - parts.sum(1) + parts[:, CONTENT].sum(1),
                features=described.features,
                interests=candidates.interests.of_images(described.cosines),
                shares=candidates.interests.shares,
                is_new=np.isin(described.images, new) & (described.popularity[:, 0] < FEED.new_until_likes),
            )
            places = filled(choices, count, variety, random)
            rows = [place.row for place in places]
            images = described.images[rows].tolist()
            advantages = parts - np.median(parts, axis=0) if places else parts
            whys.update(zip(images, (self._why(described, advantages[at.row], at) for at in places), strict=True))
            known = np.concatenate([described.features[rows[:-1]], candidates.interests.features])
            return Order(images, depth < DEEPEST and bool(are_copies(described.features[rows[-1:]], known).any()))

        return ScoredCandidates(described.images, parts.sum(1) - costs, arrange, star=FEED.odds_per_star)

    def scores(self, images: Keys) -> Floats:
        """The ranker's log odds for these images."""
        described = self._candidates.describe(images)
        scores: Floats = self._by_source(described).sum(1) - self._dislike_costs(described)
        return scores

    @cached_property
    def _candidates(self) -> Candidates:
        likes = self._activity.likes(self._replica.library.settings.scale)
        return Candidates(self._replica, self._crowd, self._user_model.user, likes, self._user_model.taste)

    def _by_source(self, described: Described) -> Floats:
        weights = ranker.signal_weights(self._crowd.weights, len(self._candidates.likes))
        return ranker.by_source(described.signals * weights)

    def _costs(self, described: Described) -> Floats:
        costs = self._dislike_costs(described)
        seen, seen_costs = held_back(self._activity)
        _, rows, own = np.intersect1d(described.images, seen, return_indices=True)
        costs[rows] += seen_costs[own].clip(max=FEED.held_back_cost)
        return costs

    def _dislike_costs(self, described: Described) -> Floats:
        """What each image loses for being more like something disliked than like anything liked."""
        disliked = self._activity.images[self._activity.where("dislike")][-FEED.compared_dislikes :]
        nearest = (described.features @ self._replica.search_features(disliked).T).max(1, initial=0)
        excess = nearest - described.cosines.max(1, initial=FEED.interest_cosine)
        costs: Floats = FEED.dislike_cost * excess.clip(min=0).astype(float) / (1 - FEED.interest_cosine)
        return costs

    def _why(self, described: Described, advantages: Floats, place: Place) -> Why:
        """The source that lifts a result most above the other candidates, of those that are true of it."""
        compared = self._candidates.compared
        cosines = np.where(self._replica.catalog.shown(compared), described.cosines[place.row], 0)
        is_true = {
            "popular": described.popularity[place.row, 0] > 1,
            "crowd": described.signals[place.row, ranker.column("broad")] > 0,
            "similar": cosines.max(initial=0) >= FEED.interest_cosine,
        }
        true = [number for number, source in enumerate(ranker.SOURCES) if is_true.get(source, False)]
        if place.for_being_new:
            return Why("new")
        if not true and self._user_model.taste.is_prior:
            return Why("appeal")
        if not true:
            return Why("taste" if self._user_model.taste.direction.any() else "new")
        source = ranker.SOURCES[max(true, key=advantages.__getitem__)]
        return Why(source, self._replica.catalog.ids[compared[cosines.argmax()]] if source == "similar" else None)
