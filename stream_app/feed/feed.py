"""The feed of someone who likes and clicks: candidates from every source, ordered by the learned ranker."""

from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core import clock
from stream_app.core.arrays import Floats, Keys, distinct
from stream_app.core.records import Record
from stream_app.feed.candidates import Candidates, Described
from stream_app.feed.crowd import Crowd
from stream_app.models.copies import are_copies
from stream_app.models.feed import ranker
from stream_app.models.feed.page import Place, Pool, copy_costs, filled, likeness_costs
from stream_app.models.feed.parameters import FEED
from stream_app.ranking.view import Filter, View
from stream_app.taste.scores import Solved
from stream_app.users.activity import Activity

# When the page has had to take near copies, the sources are asked for this many times more, at most.
DEPTHS = (1, 8)
CONTENT = [ranker.SOURCES.index("similar"), ranker.SOURCES.index("taste")]


class Why(Record, frozen=True, omit_defaults=True):
    """The main reason for a result. A "similar" one is like the `image` that the user has liked."""

    reason: Literal["similar", "crowd", "popular", "new", "taste", "appeal", "holdout"]
    image: str | None = None


class Entry(NamedTuple):
    """A result by its key."""

    key: int
    why: Why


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
    """The same under a filter. One that tests `rating` says by itself whether rated images are wanted."""
    return left_out(activity.rows(np.isnan(activity.ratings)) if wanted and wanted.names("rating") else activity)


class Feed:
    """One person's feed, for the length of a query."""

    def __init__(self, replica: Replica, solved: Solved) -> None:
        self._replica = replica
        self._solved = solved
        self._crowd = Crowd(replica.library)
        self._activity = solved.activity.rows(replica.live(solved.activity.images))

    def applies(self) -> bool:
        """Whether it orders this person's images. Stars alone are best ordered by the stars that they predict."""
        if self._replica.library.settings.scale.likes or self._activity.where(*FEED.strengths).any():
            return True
        return not self._activity.where(None).any() and self._crowd.trends.likes > 0

    def page(self, view: View, count: int, variety: float, earlier: Keys) -> list[Entry]:
        """The next page. `earlier` are images from the pages before it, whose near copies are held back too."""
        candidates = self._candidates()
        now = clock.stamp() // clock.SECOND
        first_new = self._crowd.trends.first_new_key(now)
        # The same person gets the same new images for an hour, and other people get others.
        random = np.random.default_rng([self._solved.user or 0, now // 3600, len(self._activity.images), len(earlier)])
        new = np.zeros(0, np.int64) if first_new is None else candidates.newcomers(view, first_new, random)
        for depth in DEPTHS:
            gather = partial(candidates.gather, count=count, depth=depth)
            described = candidates.describe(distinct(np.concatenate([gather(view), view.boosted(gather), new])))
            parts = self._by_source(candidates, described)
            costs = self._costs(described) - FEED.odds_per_star * view.boosts.of(described.images)
            costs += variety * likeness_costs(described.features, self._replica.search_features(earlier))
            costs += copy_costs(described.cosines, described.features.shape[1])
            pool = Pool(
                scores=parts.sum(1) - costs,
                by_content=parts[:, CONTENT].sum(1) - costs,
                features=described.features,
                interests=candidates.interests.of_images(described.cosines),
                shares=candidates.interests.shares,
                is_new=np.isin(described.images, new) & (described.popularity[:, 0] < FEED.new_until_likes),
            )
            places = filled(pool, count, variety, random)
            features = described.features[[place.row for place in places]]
            known = np.concatenate([features[:-1], candidates.interests.features])
            if not are_copies(features[-1:], known).any():
                break
        advantages = parts - np.median(parts, axis=0) if places else parts
        return [self._entry(candidates, described, advantages[place.row], place) for place in places]

    def scores(self, images: Keys) -> Floats:
        """The ranker's log odds for these images."""
        candidates = self._candidates()
        described = candidates.describe(images)
        scores: Floats = self._by_source(candidates, described).sum(1) - self._dislike_costs(described)
        return scores

    def _candidates(self) -> Candidates:
        likes = self._activity.likes(self._replica.library.settings.scale)
        return Candidates(self._replica, self._crowd, self._solved.user, likes, self._solved.taste)

    def _by_source(self, candidates: Candidates, described: Described) -> Floats:
        weights = ranker.signal_weights(self._crowd.weights, len(candidates.likes))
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

    def _entry(self, candidates: Candidates, described: Described, advantages: Floats, place: Place) -> Entry:
        """The result, with the source that lifts it most above the other candidates, of those that are true of it."""
        key, signals = int(described.images[place.row]), described.signals[place.row]
        cosines = np.where(self._replica.catalog.shown(candidates.compared), described.cosines[place.row], 0)
        is_true = {
            "popular": described.popularity[place.row, 0] > 1,
            "crowd": signals[ranker.column("broad")] > 0,
            "similar": cosines.max(initial=0) >= FEED.interest_cosine,
        }
        true = [number for number, source in enumerate(ranker.SOURCES) if is_true.get(source, False)]
        if place.for_being_new:
            return Entry(key, Why("new"))
        if not true and self._solved.taste.is_prior:
            return Entry(key, Why("appeal"))
        if not true:
            return Entry(key, Why("taste" if self._solved.taste.direction.any() else "new"))
        source = ranker.SOURCES[max(true, key=advantages.__getitem__)]
        liked = self._replica.catalog.ids[candidates.compared[cosines.argmax()]] if source == "similar" else None
        return Entry(key, Why(source, liked))
