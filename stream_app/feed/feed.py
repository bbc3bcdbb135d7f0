"""A person's feed: candidates from every source, ordered by the learned ranker."""

from functools import partial
from typing import Literal

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core import clock
from stream_app.core.arrays import Floats, Keys, distinct, is_among
from stream_app.core.records import Record
from stream_app.feed.candidates import Candidates, Crowd, Described
from stream_app.models.feed import ranker
from stream_app.models.feed.page import Choices, Rules, filled
from stream_app.models.feed.parameters import FEED
from stream_app.models.feed.popularity import EVER
from stream_app.models.retrieval.space import Ranking
from stream_app.models.taste.shared import of_images
from stream_app.ranking.filters import Asker
from stream_app.ranking.pipeline import Order, Request, ScoredCandidates
from stream_app.ranking.view import Filter, View
from stream_app.taste.scores import UserModel
from stream_app.users.activity import Activity

CROWDED = 4 * FEED.odds_per_star  # The search goes deeper if crowding has cost the last place so much.
SHORTLIST = 3  # Variety chooses among so many times the page.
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

    def __init__(self, replica: Replica, user_model: UserModel, asker: Asker | None = None) -> None:
        self._replica = replica
        self._user_model = user_model
        self._activity = activity = user_model.activity.rows(replica.live(user_model.activity.images))
        crowd = Crowd(replica, asker)
        self._aversion_to_copies = crowd.ranker.aversion_to_copies
        self._candidates = Candidates(replica, crowd, user_model.user, activity, user_model.taste)

    def pool(self, variety: float, earlier: Keys, whys: dict[int, Why], request: Request) -> ScoredCandidates:
        """The source of a page. Near copies of the `earlier` images lose too. It notes each reason in `whys`."""
        view, count, depth, page = request
        candidates = self._candidates
        shown = np.concatenate([earlier, page])
        # The same person gets the same new images for an hour, and other people get others.
        hour = clock.stamp() // clock.SECOND // 3600
        random = np.random.default_rng([self._user_model.user or 0, hour, len(self._activity.images), len(shown)])
        new = candidates.newcomers(view, random)
        gathered = view.gather(partial(candidates.gather, count=count, depth=depth))
        described = candidates.describe(distinct(np.concatenate([gathered, new])))
        parts = self._by_source(described)
        rules = Rules(min(variety, 1) * (1 - candidates.mix[-1]), variety * self._aversion_to_copies)
        costs = self._costs(described) + self._aversion_to_copies * FEED.copy_cost * described.is_copy
        if len(shown):
            costs += rules.likeness_costs(self._nearest(described, shown), described.features.shape[1])

        def arrange(boosted: Ranking) -> Order:
            choices = Choices(
                rows=np.arange(len(parts)),
                scores=boosted.scores,
                by_content=boosted.scores - parts.sum(1) + parts[:, CONTENT].sum(1),
                features=described.features,
                interests=candidates.interests.of_images(described.cosines),
                is_new=is_among(described.images, new) & (described.popularity[:, EVER] < FEED.new_until_likes),
            )
            shortlist = choices.shortlist(depth * SHORTLIST * count)
            places = filled(shortlist, candidates.interests.shares, count, rules, random)
            rows = np.array([place.row for place in places], np.int64)
            images = described.images[rows].tolist()
            for image, place, why in zip(images, places, self._whys(described, parts, rows), strict=True):
                whys[image] = Why("new") if place.for_being_new else why
            # The last place shows whether near copies have left the page short of good images.
            crowding = boosted.scores[rows[-1]] - places[-1].score if places else 0
            is_like_a_like = self._aversion_to_copies > 0.5 and described.is_copy[rows[-1:]].any()
            return Order(
                images, bool(crowding > FEED.copy_cost or is_like_a_like or (depth == 1 and crowding > CROWDED))
            )

        return ScoredCandidates(described.images, parts.sum(1) - costs, arrange, star=FEED.odds_per_star)

    def scores(self, images: Keys) -> Floats:
        """The ranker's log odds for these images."""
        described = self._candidates.describe(images)
        scores: Floats = self._by_source(described).sum(1) - self._dislike_costs(described)
        return scores

    def explained(self, image: int) -> tuple[Why, list[int], bool]:
        """An image's reason, the likes whose looks lift it, and whether it comes last as a near copy of one."""
        candidates = self._candidates
        others = candidates.gather(View(self._replica, without=left_out(self._activity)), count=1)
        described = candidates.describe(np.concatenate([[image], others[others != image]]))
        first = np.zeros(1, np.int64)
        [why] = self._whys(described, self._by_source(described), first)
        cosines = self._citable_cosines(described, first)[0] * (candidates.weights[ranker.LIKENESS].sum() > 0)
        resembled = Ranking(candidates.compared, cosines).best(int((cosines >= FEED.interest_cosine).sum()))
        is_last = self._aversion_to_copies > 0.5 and described.is_copy[0]
        return why, resembled.images.tolist(), bool(is_last)

    def _by_source(self, described: Described) -> Floats:
        return ranker.by_source(described.signals * self._candidates.weights)

    def _costs(self, described: Described) -> Floats:
        costs = self._dislike_costs(described)
        seen, seen_costs = held_back(self._activity)
        order = seen.argsort()
        return costs + of_images(seen[order], np.minimum(seen_costs[order], FEED.held_back_cost), described.images)

    def _nearest(self, described: Described, others: Keys) -> Floats:
        cosines: Floats = (described.features @ self._replica.search_features(others).T).max(1, initial=0)
        return cosines

    def _dislike_costs(self, described: Described) -> Floats:
        """What each image loses for being more like something disliked than like anything liked."""
        disliked = self._activity.images[self._activity.where("dislike")][-FEED.compared_dislikes :]
        if not len(disliked):
            return np.zeros(len(described.images))
        excess = self._nearest(described, disliked) - described.cosines.max(1, initial=FEED.interest_cosine)
        costs: Floats = FEED.dislike_cost * excess.clip(min=0).astype(float) / (1 - FEED.interest_cosine)
        return costs

    def _citable_cosines(self, described: Described, rows: Keys) -> Floats:
        compared = self._candidates.compared
        is_citable = self._replica.catalog.shown(compared) & (described.images[rows, None] != compared)
        return np.where(is_citable, described.cosines[rows], 0)

    def _whys(self, described: Described, parts: Floats, rows: Keys) -> list[Why]:
        """For some rows, the source that lifts each most above the other candidates, of those that are true of it."""
        if not len(rows):
            return []
        taste, compared = self._user_model.taste, self._candidates.compared
        cosines = self._citable_cosines(described, rows)
        is_true = {
            "popular": described.popularity[rows, EVER] > 1,
            "crowd": parts[rows, ranker.SOURCES.index("crowd")] > 0,
            "similar": cosines.max(1, initial=0) >= FEED.interest_cosine,
            "taste": np.full(len(rows), not self._replica.library.settings.scale.likes and taste.direction.any()),
        }
        truths = np.column_stack([is_true[source] for source in ranker.SOURCES])
        sources = np.where(truths, parts[rows] - np.sort(parts, axis=0)[len(parts) // 2], -np.inf).argmax(1)
        by_taste = Why("appeal" if taste.is_prior else "taste" if taste.direction.any() else "new")

        def why(source: ranker.Source, own: Floats) -> Why:
            if source == "similar":
                return Why(source, self._replica.catalog.ids[compared[own.argmax()]])
            return by_taste if source == "taste" else Why(source)

        return [
            why(ranker.SOURCES[source] if is_any else "taste", own)
            for source, is_any, own in zip(sources.tolist(), np.asarray(truths.any(1)), cosines, strict=True)
        ]
