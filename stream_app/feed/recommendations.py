"""A page of recommendations: the feed or, for someone who gives stars, their highest predicted ratings."""

from functools import partial

import numpy as np

from stream_app.core.arrays import Keys, distinct
from stream_app.core.records import Record
from stream_app.feed.feed import Entry, Feed, Why, left_out_under
from stream_app.feed.popular import most_popular
from stream_app.models.retrieval.space import Ranking
from stream_app.models.taste.model import Taste
from stream_app.models.taste.variety import crowding, varied
from stream_app.ranking.caps import capped
from stream_app.ranking.paging import cursor_after, served
from stream_app.ranking.results import Result
from stream_app.ranking.view import Filter, View
from stream_app.taste.scores import Person, Scorer
from stream_app.users.holdout import is_held_out

# Variety chooses among at least this many of the best.
POOL = 200
# When the best candidates are all one burst, the search goes this much deeper, at most, for something else.
DEPTHS = (1, 8, 64)
# It does so if crowding has left the page's last image this far below the worst candidate.
CROWDED = 0.5
# Near copies of so many images from earlier pages are held back too.
REMEMBERED = 300


class Recommendation(Result, frozen=True, kw_only=True):
    """A recommended image, with its predicted rating and the reason that it is here."""

    score: float
    why: Why


class Recommendations(Record, frozen=True):
    """A page of recommendations."""

    results: list[Recommendation]
    next: str | None


def recommendations(
    scorer: Scorer,
    person: Person,
    count: int,
    variety: float = 1.0,
    wanted: Filter | None = None,
    cursor: str | None = None,
) -> Recommendations:
    replica = scorer.replica
    catalog = replica.catalog
    solved = scorer.solved_for(person)
    before = served(cursor)
    known = np.concatenate([left_out_under(wanted, solved.activity), before])
    view = View(replica, wanted, known)
    if variety:
        view.fold_bursts(known)
    earlier = before[catalog.live(before)]
    earlier = earlier[:: 1 + len(earlier) // REMEMBERED]
    feed = Feed(replica, solved)
    held_out = isinstance(person, str) and is_held_out(replica.library, person)
    whys: dict[int, Why] = {}

    def rank(left: View, asked: int, page: list[int]) -> list[int]:
        shown = np.concatenate([earlier, np.array(page, np.int64)])
        if held_out:
            entries = [Entry(key, Why("holdout")) for key in most_popular(replica, left, asked).images.tolist()]
        elif variety and feed.applies():
            entries = feed.page(left, asked, variety, shown)
        else:
            why = Why("appeal" if solved.taste.is_prior else "taste")
            entries = [Entry(key, why) for key in _by_score(scorer, left, solved.taste, asked, variety, shown)]
        whys.update(entries)
        return [entry.key for entry in entries]

    keys, has_put_off = capped(replica, view, count, rank)
    scores = replica.library.settings.scale.restore(scorer.standard_scores(solved.taste, np.array(keys, np.int64)))
    results = [
        Recommendation(image=catalog.ids[key], aspect=catalog.aspect(catalog.ids[key]), score=score, why=whys[key])
        for key, score in zip(keys, scores.tolist(), strict=True)
    ]
    return Recommendations(results, cursor_after(before, keys, count, has_put_off=has_put_off))


def _by_score(scorer: Scorer, view: View, taste: Taste, count: int, variety: float, earlier: Keys) -> list[int]:
    """The page of the highest predicted ratings, without near copies of each other or of the `earlier` images."""
    catalog = scorer.replica.catalog
    shown = catalog.taste_features(earlier, taste.model.centre)
    for depth in DEPTHS:
        enough = depth * max(2 * count, POOL) if variety else count
        keys, scores = _best(scorer, view, taste, enough)
        features = catalog.taste_features(keys, taste.model.centre)
        rows, last = varied(scores - variety * crowding(features, shown), features, count, variety)
        if last > scores.min(initial=np.inf) - CROWDED or len(keys) < enough:
            break
    return list(keys[rows].tolist())


def _best(scorer: Scorer, view: View, taste: Taste, count: int) -> Ranking:
    """The best images by score and boost. The index knows no image effects, so those with the largest join in."""
    favourites = taste.favourites()
    shortlist = partial(View.candidates, direction=taste.direction, count=count, kind="taste")
    keys = distinct(np.concatenate([shortlist(view), view.boosted(shortlist), favourites[view.live(favourites)]]))
    return Ranking(keys, scorer.standard_scores(taste, keys) + view.boosts.of(keys)).best(count)
