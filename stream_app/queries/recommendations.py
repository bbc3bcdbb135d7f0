"""The best images for a user, with variety."""

import numpy as np

from stream_app.arrays import Keys
from stream_app.queries.results import Result
from stream_app.queries.scores import Scorer
from stream_app.replica import Replica
from stream_app.retrieval.index import SHORTLIST
from stream_app.taste.model import Taste
from stream_app.taste.variety import varied

# When the best candidates are all one burst, the search goes this much deeper, at most, for something else.
DEPTHS = (1, 8, 64)
# It does so if crowding has left the page's last image this far below the worst candidate.
CROWDED = 0.5


class Recommendation(Result, frozen=True, kw_only=True):
    score: float


def recommendations(scorer: Scorer, user: str, count: int, variety: float = 1.0) -> list[Recommendation]:
    replica = scorer.replica
    taste, own = scorer.taste(replica.library.user_hash(user))
    for depth in DEPTHS:
        keys = _candidates(replica, taste, max(count, depth * SHORTLIST // 4), own.rated)
        features = replica.catalog.features(keys, taste.model.centre)
        scores = taste.scores(keys, features)
        rows, last = varied(scores, features, count, variety)
        if last > scores.min(initial=np.inf) - CROWDED or len(keys) + len(own.rated) >= replica.catalog.count:
            break
    restored = replica.library.settings.scale.restore(scores[rows]).tolist()
    page = zip((replica.catalog.ids[keys[row]] for row in rows), restored, strict=True)
    return [Recommendation(image=id_, aspect=replica.catalog.aspect(id_), score=score) for id_, score in page]


def _candidates(replica: Replica, taste: Taste, count: int, rated: Keys) -> Keys:
    """The index knows nothing of image effects, so the images with the largest join its shortlist."""
    favourites = np.setdiff1d(taste.model.shared.favourites(SHORTLIST), rated)
    nearest = replica.candidates(taste.direction(), count, without=rated.tolist())
    return np.union1d(nearest, favourites[replica.live(favourites)])
