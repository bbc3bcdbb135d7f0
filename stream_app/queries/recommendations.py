"""The best images for a user, with variety."""

import numpy as np

from stream_app.core.arrays import distinct
from stream_app.core.records import Record
from stream_app.models.retrieval.space import Ranking
from stream_app.models.taste.model import Taste
from stream_app.models.taste.variety import crowding, varied
from stream_app.queries.paging import cursor_after, served
from stream_app.queries.results import Result
from stream_app.queries.scores import Person, Scorer
from stream_app.queries.view import Filter, View

# Variety chooses among at least this many of the best.
POOL = 200
# When the best candidates are all one burst, the search goes this much deeper, at most, for something else.
DEPTHS = (1, 8, 64)
# It does so if crowding has left the page's last image this far below the worst candidate.
CROWDED = 0.5
# Near copies of so many images from earlier pages are held back too.
REMEMBERED = 300


class Recommendation(Result, frozen=True, kw_only=True):
    """A recommended image, with its score."""

    score: float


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
    (taste, own) = scorer.taste_of(person)
    catalog = scorer.replica.catalog
    before = served(cursor)
    view = View(scorer.replica, wanted, np.concatenate([own.rated, before]))
    earlier = before[catalog.live(before)]
    shown = catalog.taste_features(earlier[:: 1 + len(earlier) // REMEMBERED], taste.model.centre)
    for depth in DEPTHS:
        enough = depth * max(2 * count, POOL) if variety else count
        keys, scores = _best(scorer, view, taste, enough)
        features = catalog.taste_features(keys, taste.model.centre)
        rows, last = varied(scores - variety * crowding(features, shown), features, count, variety)
        if last > scores.min(initial=np.inf) - CROWDED or len(keys) < enough:
            break
    restored = scorer.replica.library.settings.scale.restore(scores[rows]).tolist()
    page = zip((catalog.ids[keys[row]] for row in rows), restored, strict=True)
    results = [Recommendation(image=id_, aspect=catalog.aspect(id_), score=score) for id_, score in page]
    return Recommendations(results, cursor_after(before, keys[rows].tolist(), count))


def _best(scorer: Scorer, view: View, taste: Taste, count: int) -> Ranking:
    """The best images by score. The index knows no image effects, so those with the largest join its shortlist."""
    favourites = taste.model.shared.favourites
    direction = taste.direction
    keys = distinct(np.concatenate([view.candidates(direction, count, "taste"), favourites[view.live(favourites)]]))
    return Ranking(keys, scorer.standard_scores(taste, keys)).best(count)
