"""The best images for a user, with variety."""

import numpy as np

from stream_app.arrays import Floats, Keys
from stream_app.queries.paging import cursor_after, served
from stream_app.queries.results import Result
from stream_app.queries.scores import Person, Scorer
from stream_app.queries.view import Filter, View
from stream_app.records import Record
from stream_app.retrieval.index import SHORTLIST
from stream_app.taste.model import Taste
from stream_app.taste.variety import crowding, varied

# When the best candidates are all one burst, the search goes this much deeper, at most, for something else.
DEPTHS = (1, 8, 64)
# It does so if crowding has left the page's last image this far below the worst candidate.
CROWDED = 0.5
# Near copies of so many images from earlier pages are held back too.
REMEMBERED = 300


class Recommendation(Result, frozen=True, kw_only=True):
    score: float


class Recommendations(Record, frozen=True):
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
    (taste, own), catalog, before = scorer.taste_of(person), scorer.replica.catalog, served(cursor)
    view, earlier = View(scorer.replica, wanted, [*own.rated, *before]), before[catalog.live(before)]
    shown = catalog.features(earlier[:: 1 + len(earlier) // REMEMBERED], taste.model.centre)
    for depth in DEPTHS:
        enough = max(count, depth * SHORTLIST // 4)
        keys = _candidates(view, taste, enough)
        features = catalog.features(keys, taste.model.centre)
        scores: Floats = taste.scores(keys, features)
        rows, last = varied(scores - variety * crowding(features, shown), features, count, variety)
        if last > scores.min(initial=np.inf) - CROWDED or len(keys) < 3 * enough:
            break
    restored = scorer.replica.library.settings.scale.restore(scores[rows]).tolist()
    page = zip((catalog.ids[keys[row]] for row in rows), restored, strict=True)
    results = [Recommendation(image=id_, aspect=catalog.aspect(id_), score=score) for id_, score in page]
    return Recommendations(results, cursor_after(before, keys[rows].tolist(), count))


def _candidates(view: View, taste: Taste, count: int) -> Keys:
    """The index knows nothing of image effects, so the images with the largest join its shortlist."""
    favourites = taste.model.shared.favourites(SHORTLIST)
    return np.union1d(view.candidates(taste.direction(), count), favourites[view.live(favourites)])
