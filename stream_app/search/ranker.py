"""From a search's candidates to its results: words to avoid, taste, boosts, near copies, caps and relevance."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Floats, Keys
from stream_app.core.events import Query
from stream_app.core.records import Record
from stream_app.models.copies import are_copies, folded
from stream_app.models.retrieval.answers import ANSWERS, bounded
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.models.retrieval.space import Ranking
from stream_app.ranking.caps import capped
from stream_app.ranking.results import Result
from stream_app.ranking.view import View
from stream_app.search.candidates import Found
from stream_app.search.embedding import Meaning, avoidance
from stream_app.search.reranking import Viewer, ordered
from stream_app.taste.scores import Scorer


class Shaping(Record, frozen=True, kw_only=True):
    """What a request asks beside its query: texts to `avoid`, and whether to `fold` near copies."""

    avoid: tuple[Query, ...] = ()
    fold: bool = True


PLAIN = Shaping()

Find = Callable[[View, int], Found]
"""A search: at least so many candidates from a view, if it has so many."""


class Ranked(NamedTuple):
    """The candidates in `order`, the best first, without the `copies` that are folded into them."""

    found: Found
    order: list[int]
    copies: dict[int, list[int]]
    cosines: dict[int, float]
    has_put_off: bool = False

    def copies_of(self, images: Collection[int]) -> list[int]:
        return [copy for image, copies in self.copies.items() for copy in copies if image in images]


class Answering(NamedTuple):
    """The last steps of one query. Images that are `unwanted` go last with their copies, but for those `picked`."""

    scorer: Scorer
    meaning: Meaning
    viewer: Viewer | None
    shaping: Shaping
    unwanted: Sequence[int] = ()
    picked: Collection[int] = ()

    def ranked(self, view: View, find: Find, count: int, spare: Callable[[Found], int] = lambda _: 0) -> Ranked:
        """At least `count` results if there are so many, which all together are within the view's caps.

        A caller that may pass some results over says how many `spare` ones must be folded too.
        """
        first = self._uncapped(view, find, count, spare)
        if not view.caps:
            return first
        replica = self.scorer.replica
        copies = dict(first.copies)
        cosines = dict(first.cosines)

        def rank(left: View, asked: int, page: list[int]) -> list[int]:
            if not page:
                return first.order[:asked]
            if self.shaping.fold:
                bursts = replica.catalog.photos.now.with_their_groups(np.array(page, np.int64))
                left = left.narrowed(without=[*bursts, *(copy for key in page for copy in copies.get(key, []))])
            further = self._uncapped(left, find, asked)
            copies.update(further.copies)
            cosines.update(further.cosines)
            return further.order[:asked]

        order, has_put_off = capped(replica, view, count + spare(first.found), rank)
        return Ranked(first.found, order, copies, cosines, has_put_off)

    def results(self, ranked: Ranked, page: Sequence[int]) -> list[Result]:
        catalog = self.scorer.replica.catalog
        cosines = ranked.cosines
        probes = np.array([key for key in page if key not in cosines], np.int64)
        if len(probes):
            by_looks = self.meaning.cosines(probes) - avoidance(self.scorer.replica, self.shaping.avoid, probes)
            cosines = cosines | dict(zip(probes.tolist(), by_looks.tolist(), strict=True))
        aspects = catalog.aspects(np.array(page, np.int64)).tolist()
        relevances = bounded(np.array([cosines[key] for key in page])).tolist()
        return [
            Result(
                image=catalog.ids[key],
                aspect=aspect or None,
                relevance=relevance,
                copies=[catalog.ids[copy] for copy in ranked.copies.get(key, [])],
            )
            for key, aspect, relevance in zip(page, aspects, relevances, strict=True)
        ]

    def _uncapped(self, view: View, find: Find, count: int, spare: Callable[[Found], int] = lambda _: 0) -> Ranked:
        depth = max(count, ANSWERS.candidates_when_avoiding) if self.shaping.avoid else count
        while True:
            found = find(view, depth)
            ranked = self._ranked(view, found, count + spare(found))
            candidates = len(found.relevant.images)
            if len(ranked.order) >= count or candidates < depth or depth >= ANSWERS.most_candidates:
                return ranked
            depth = min(2 * candidates, ANSWERS.most_candidates)

    def _ranked(self, view: View, found: Found, count: int) -> Ranked:
        replica = self.scorer.replica
        images, scores = found.relevant
        # What teaching has lifted loses in proportion, or earlier picks would outweigh the words to avoid.
        avoided = avoidance(replica, self.shaping.avoid, images) / found.unit * scores.clip(min=1)
        scores = scores - avoided - self._refusals(replica, images)
        cosines = dict(zip(images.tolist(), (scores * found.unit).tolist(), strict=True))
        boosted = scores + RETRIEVAL.taste_in_relevance * view.boosts.of(images)
        order = ordered(self.scorer, Ranking(images, boosted), self.viewer)
        if not self.shaping.fold:
            return Ranked(found, order, {}, cosines)
        order = self._best_frames_first(order)
        keys = np.array(order, np.int64)
        bursts = replica.catalog.photos.now.groups(keys)
        copies = folded(keys, replica.search_features(keys), bursts, count, self.meaning.example())
        gone = {copy for each in copies.values() for copy in each}
        return Ranked(found, [key for key in order if key not in gone], copies, cosines)

    def _best_frames_first(self, order: list[int]) -> list[int]:
        """The order with each burst's best frame in the place of its first, unless that one was picked."""
        worse, best = self.scorer.replica.catalog.photos.now.leaders(lambda keys: np.isin(keys, order))
        leaders = {key: each for key, each in zip(worse.tolist(), best.tolist(), strict=True) if key not in self.picked}
        return list(dict.fromkeys(each for key in order for each in (leaders.get(key, key), key))) if leaders else order

    def _refusals(self, replica: Replica, images: Keys) -> Floats:
        """What each image loses for being unwanted. A result stood for its copies, so they share its fate."""
        unwanted = np.array(self.unwanted, np.int64)
        if not len(unwanted):
            return np.zeros(len(images))
        is_unwanted = np.isin(images, unwanted)
        if self.shaping.fold:
            latest = replica.search_features(unwanted[: ANSWERS.most_unwanted])
            is_unwanted |= are_copies(replica.search_features(images), latest).any(1)
            photos = replica.catalog.photos.now
            is_unwanted |= np.isin(photos.groups(images), photos.groups(unwanted))
        return RETRIEVAL.own_weight * (is_unwanted & ~np.isin(images, list(self.picked)))
