"""A page of recommendations: the feed or, for someone who gives stars, their highest predicted ratings."""

from functools import partial

import numpy as np

from stream_app.core.arrays import Keys, distinct
from stream_app.core.records import Record
from stream_app.feed.feed import Feed, Why, left_out_under
from stream_app.feed.popular import popularity
from stream_app.models.retrieval.space import Ranking
from stream_app.models.taste.model import Taste
from stream_app.models.taste.variety import crowding, varied
from stream_app.ranking.cursors import served
from stream_app.ranking.pipeline import Order, Request, ScoredCandidates, ranked
from stream_app.ranking.results import Result
from stream_app.ranking.view import Filter, View
from stream_app.taste.scores import Person, Scorer
from stream_app.users.holdout import is_held_out

# Variety chooses among at least this many of the best.
POOL = 200
# The search goes deeper if crowding has left the page's last image this far below the worst candidate.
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
    user_model = scorer.user_model(person)
    before = served(cursor)
    known = np.concatenate([left_out_under(wanted, user_model.activity), before])
    view = View(replica, wanted, known)
    if variety:
        view.fold_bursts(known)
    earlier = before[catalog.live(before)]
    earlier = earlier[:: 1 + len(earlier) // REMEMBERED]
    feed = Feed(replica, user_model)
    whys: dict[int, Why] = {}
    why = Why("appeal" if user_model.taste.is_prior else "taste")
    if isinstance(person, str) and is_held_out(replica.library, person):
        source, why = popularity("ever", {}), Why("holdout")
    elif variety and feed.applies():
        source = partial(feed.pool, variety, earlier, whys)
    else:
        source = partial(_by_score, scorer, user_model.taste, variety, earlier)
    page = ranked(view, source, count)
    keys = page.images
    scores = replica.library.settings.scale.restore(scorer.standard_scores(user_model.taste, np.array(keys, np.int64)))
    results = [
        Recommendation(
            image=catalog.ids[key], aspect=catalog.aspect(catalog.ids[key]), score=score, why=whys.get(key, why)
        )
        for key, score in zip(keys, scores.tolist(), strict=True)
    ]
    return Recommendations(results, page.cursor(before, count))


def _by_score(scorer: Scorer, taste: Taste, variety: float, earlier: Keys, request: Request) -> ScoredCandidates:
    """The highest predicted ratings, without near copies of each other or of the `earlier` images."""
    view, count, depth, page = request
    features_of = partial(scorer.replica.catalog.taste_features, centre=taste.model.centre)
    enough = depth * max(2 * count, POOL) if variety else count
    shortlist = view.gather(lambda among: among.candidates(taste.direction, enough, "taste"))
    favourites = taste.favourites()  # The index knows no image effects, so those with the largest join in.
    images = distinct(np.concatenate([shortlist, favourites[view.live(favourites)]]))

    def arrange(candidates: Ranking) -> Order:
        keys, scores = candidates.best(enough)
        features = features_of(keys)
        crowded = variety * crowding(features, features_of(np.concatenate([earlier, page])))
        rows, last = varied(scores - crowded, features, count, variety)
        return Order(keys[rows].tolist(), len(keys) >= enough and last <= scores.min(initial=np.inf) - CROWDED)

    return ScoredCandidates(images, scorer.standard_scores(taste, images), arrange)
