"""The most popular images, and those that are rising. They are the same for everyone."""

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Keys
from stream_app.core.records import Record
from stream_app.feed.candidates import Crowd
from stream_app.feed.feed import left_out_under
from stream_app.models.feed.popularity import Measure
from stream_app.models.retrieval.space import Ranking
from stream_app.ranking.cursors import served
from stream_app.ranking.pipeline import RankedPage, Request, ScoredCandidates, ranked
from stream_app.ranking.results import Result, named
from stream_app.ranking.view import Filter, View
from stream_app.taste.scores import Person, Scorer

# What orders the images that score 0 by a measure. After these come the newest.
FALLBACKS: dict[Measure, tuple[Measure, ...]] = {"ever": (), "lately": ("ever",), "rising": ("lately", "ever")}


class Popular(Result, frozen=True, kw_only=True):
    """An image with its `score`: its likes, their rise, or how related it is. One that only fills the page has 0."""

    score: float


class PopularPage(Record, frozen=True):
    """A page of popular, trending or related images."""

    results: list[Popular]
    next: str | None


def popular(
    scorer: Scorer,
    person: Person,
    count: int,
    measure: Measure = "ever",
    wanted: Filter | None = None,
    cursor: str | None = None,
) -> PopularPage:
    """A page of the list, without what the person has rated, liked or just seen."""
    replica = scorer.replica
    before = served(cursor)
    _, activity = scorer.activity(person)
    view = View(replica, wanted, np.concatenate([left_out_under(wanted, activity), before]))
    scores: dict[int, float] = {}

    def pool(request: Request) -> ScoredCandidates:
        best = most_popular(replica, request.view, request.size, measure)
        scores.update(zip(best.images.tolist(), best.scores.round(3).tolist(), strict=True))
        return ScoredCandidates(*best, star=0)

    page = ranked(view, pool, count)
    return page_of(replica, page, [scores[key] for key in page.images], before, count)


def page_of(replica: Replica, page: RankedPage, scores: list[float], before: Keys, count: int) -> PopularPage:
    rows = zip(named(replica.catalog, page.images), scores, strict=True)
    results = [Popular(image=id_, aspect=aspect, score=score) for (id_, aspect), score in rows]
    return PopularPage(results, page.cursor(before, count))


def most_popular(replica: Replica, view: View, count: int, measure: Measure = "ever") -> Ranking:
    """The first `count` images of the view, if it has so many, with their scores."""
    images, scores = _liked(replica, view, count, measure)
    for fallback in (*FALLBACKS[measure], None):
        if len(images) == count:
            break
        more = _liked(replica, view, count, fallback).images if fallback else view.live_keys()[::-1][:count]
        images = np.concatenate([images, more[~np.isin(more, images)]])[:count]
    return Ranking(images, np.pad(scores, (0, len(images) - len(scores))))


def _liked(replica: Replica, view: View, count: int, measure: Measure) -> Ranking:
    """The best of the view that score above 0."""
    crowd = Crowd(replica, view.asker)
    if not crowd.exists:
        return Ranking(np.zeros(0, np.int64), np.zeros(0))

    def listable(ranking: Ranking) -> Ranking:
        rows = view.live(ranking.images) & crowd.may_tell_of(ranking.images)
        return Ranking(ranking.images[rows], ranking.scores[rows])

    everything, best = replica.popularities.scores(crowd.trends, measure)
    shortlist = listable(best)
    return (shortlist if len(shortlist.images) >= count else listable(everything)).best(count)
