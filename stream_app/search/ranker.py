"""From a search's candidates to its results: words to avoid, taste, boosts, near copies, caps and relevance."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.core.events import Query
from stream_app.core.records import Record
from stream_app.models.copies import are_copies, folded
from stream_app.models.retrieval.answers import ANSWERS, bounded
from stream_app.models.retrieval.pages import SearchCandidates
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.models.retrieval.space import Ranking
from stream_app.ranking.pipeline import Order, RankedPage, Request, ScoredCandidates, ranked
from stream_app.ranking.results import Result, named
from stream_app.ranking.view import View
from stream_app.search.embedding import QueryEmbedding, avoidance
from stream_app.search.reranking import Viewer, liking
from stream_app.taste.scores import Scorer


class SearchOptions(Record, frozen=True, kw_only=True):
    """What a request asks beside its query: texts to `avoid`, and whether to `fold` near copies.

    A session may also have a field to `sort` by, `facets` to count, and fields to `include`.
    """

    avoid: tuple[Query, ...] = ()
    fold: bool = True
    sort: str | None = None
    facets: tuple[str, ...] = ()
    include: tuple[str, ...] = ()


DEFAULT_OPTIONS = SearchOptions()

Find = Callable[[View, int], SearchCandidates]
"""A search: at least so many candidates from a view, if it has so many."""


class SearchRanker:
    """The last steps of one query. Images that are `unwanted` go last with their copies, but for those `picked`."""

    found: SearchCandidates
    """What the search found in the whole view. `ranked` sets it."""

    def __init__(
        self,
        scorer: Scorer,
        embedding: QueryEmbedding,
        viewer: Viewer | None,
        options: SearchOptions,
        unwanted: Sequence[int] = (),
        picked: Collection[int] = (),
    ) -> None:
        self._scorer = scorer
        self._replica = scorer.replica
        self._embedding = embedding
        self._viewer = viewer
        self._options = options
        self._unwanted = np.array(unwanted, np.int64)
        self._picked = picked
        self._copies: dict[int, list[int]] = {}
        self._cosines: dict[int, float] = {}

    def ranked(self, view: View, find: Find, count: int) -> RankedPage:
        """At least `count` results if there are so many, which all together are within the view's caps."""
        return ranked(view, partial(self._pool, find), count)

    def copies_of(self, images: Iterable[int]) -> list[int]:
        """The near copies that are folded into these results."""
        return [copy for image in images for copy in self._copies.get(image, ())]

    def results(self, page: Sequence[int]) -> list[Result]:
        catalog = self._replica.catalog
        relevances = bounded(np.array([self._cosines[key] for key in page])).tolist()
        copies = ([catalog.ids[copy] for copy in self._copies.get(key, [])] for key in page)
        return [
            Result(image=id_, aspect=aspect, relevance=relevance, copies=own)
            for (id_, aspect), relevance, own in zip(named(catalog, page), relevances, copies, strict=True)
        ]

    def _pool(self, find: Find, request: Request) -> ScoredCandidates:
        view, count, depth, page = request
        replica = self._replica
        if self._options.fold and len(page):
            bursts = replica.catalog.groups.with_their_groups(page)
            view = view.narrowed(without=[*bursts, *self.copies_of(page.tolist())])
        sought = max(count, ANSWERS.candidates_when_avoiding) if self._options.avoid else count
        if depth > 1:
            sought = min(depth * max(sought, RETRIEVAL.candidates), ANSWERS.most_candidates)
        found = find(view, sought)
        if not len(page):
            self.found = found
        images, scores = found.relevant
        # What teaching has lifted loses in proportion, or earlier picks would outweigh the words to avoid.
        avoided = avoidance(replica, self._options.avoid, images) / found.unit * scores.clip(min=1)
        scores = scores - avoided - self._refusals(images)
        self._cosines |= dict(zip(images.tolist(), (scores * found.unit).tolist(), strict=True))

        def arrange(boosted: Ranking) -> Order:
            order = self._folded(boosted.best(len(images)).images.tolist(), count)
            return Order(order, len(order) < count and len(images) >= sought < ANSWERS.most_candidates)

        star = RETRIEVAL.taste_in_relevance
        return ScoredCandidates(images, scores + star * liking(self._scorer, images, self._viewer), arrange, star)

    def _folded(self, order: list[int], count: int) -> list[int]:
        """The order without the near copies of its first `count` results."""
        if not self._options.fold:
            return order
        order = self._best_frames_first(order)
        keys = np.array(order, np.int64)
        bursts = self._replica.catalog.groups.groups(keys)
        copies = folded(keys, self._replica.search_features(keys), bursts, count, self._embedding.example())
        self._copies |= copies
        gone = {copy for each in copies.values() for copy in each}
        return [key for key in order if key not in gone]

    def _best_frames_first(self, order: list[int]) -> list[int]:
        """The order with each burst's best frame in the place of its first, unless that one was picked."""
        worse, best = self._replica.catalog.groups.leaders(lambda keys: np.isin(keys, order))
        leaders = {
            key: each for key, each in zip(worse.tolist(), best.tolist(), strict=True) if key not in self._picked
        }
        return list(dict.fromkeys(each for key in order for each in (leaders.get(key, key), key))) if leaders else order

    def _refusals(self, images: Keys) -> Floats:
        """What each image loses for being unwanted. A result stood for its copies, so they share its fate."""
        replica, unwanted = self._replica, self._unwanted
        if not len(unwanted):
            return np.zeros(len(images))
        is_unwanted = np.isin(images, unwanted)
        if self._options.fold:
            latest = replica.search_features(unwanted[: ANSWERS.most_unwanted])
            is_unwanted |= are_copies(replica.search_features(images), latest).any(1)
            groups = replica.catalog.groups
            is_unwanted |= np.isin(groups.groups(images), groups.groups(unwanted))
        return RETRIEVAL.own_weight * (is_unwanted & ~np.isin(images, list(self._picked)))
