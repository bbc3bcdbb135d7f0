"""A person's best images: what they have rated highly, beside what they would."""

import numpy as np

from stream_app.core.arrays import Floats, Keys, Mask, distinct
from stream_app.core.events import Query
from stream_app.core.records import Record
from stream_app.models.retrieval.space import Ranking
from stream_app.models.taste.showcase import merits, showcase
from stream_app.queries.meaning import Meaning
from stream_app.queries.results import Result
from stream_app.queries.scores import Person, Scorer, Solved
from stream_app.replica.view import Filter, View

# Variety chooses among so many of the best for each place, and at least `POOL`.
POOL_PER_PLACE = 10
POOL = 1000
# A bound on cost: so many of a text's matches are looked at.
MOST_MATCHES = 10_000


class Judged(Result, frozen=True, kw_only=True):
    """An image with its predicted `score`, and the user's own `rating` if they gave one."""

    score: float
    rating: float | None


class Best(Record, frozen=True):
    """The best images, the best first."""

    results: list[Judged]


def best(
    scorer: Scorer,
    person: Person,
    count: int,
    variety: float = 1.0,
    wanted: Filter | None = None,
    words: Query | None = None,
) -> Best:
    """The best of the `wanted` images that show what the `words` say, without any that the person thinks little of."""
    replica = scorer.replica
    catalog = replica.catalog
    solved = scorer.solved_for(person)
    if not catalog.count:
        return Best([])
    view = View(replica, wanted)
    pool = max(POOL, POOL_PER_PLACE * count)
    if words:
        keys = Meaning(replica, words).subjects(view, MOST_MATCHES)
    else:
        keys = view.candidates(solved.taste.direction, pool, "taste")
        keys = np.concatenate([keys, solved.taste.favourites(), solved.activity.images])
    keys = catalog.photos.now.with_their_groups(distinct(keys))
    keys = _one_of_each_burst(scorer, solved, keys[view.live(keys)])
    own = standard_ratings(scorer, solved, keys)
    eligible = (own > 0) | ~((own < 0) | catalog.photos.now.is_junk(keys))
    keys, worth = Ranking(keys[eligible], merits(scorer.standard_scores(solved.taste, keys), own)[eligible]).best(pool)
    features = catalog.taste_features(keys, solved.taste.model.centre)
    return Best(judged(scorer, solved, keys[showcase(worth, features, catalog.photos.now.taken(keys), count, variety)]))


def judged(scorer: Scorer, solved: Solved, keys: Keys) -> list[Judged]:
    catalog = scorer.replica.catalog
    scores = scorer.replica.library.settings.scale.restore(scorer.standard_scores(solved.taste, keys))
    ids = [catalog.ids[key] for key in keys.tolist()]
    return [
        Judged(image=id_, aspect=catalog.aspect(id_), score=score, rating=None if np.isnan(rating) else rating)
        for id_, score, rating in zip(ids, scores.tolist(), solved.activity.ratings_of(keys).tolist(), strict=True)
    ]


def standard_ratings(scorer: Scorer, solved: Solved, keys: Keys) -> Floats:
    """The person's ratings of these images on the standard scale, or NaN. Having only seen an image says nothing."""
    said = solved.activity.rows(~solved.activity.where("shown"))
    return scorer.replica.library.settings.scale.standardise(said.ratings_of(keys))


def _one_of_each_burst(scorer: Scorer, solved: Solved, keys: Keys) -> Keys:
    """Of each burst or set of copies, the frame that the person likes most, or else the best made that is left."""
    photos = scorer.replica.catalog.photos.now
    own = np.nan_to_num(standard_ratings(scorer, solved, keys))
    ranked = keys[np.lexsort([photos.places(keys), -own])]
    leads: Mask = np.zeros(len(ranked), bool)
    leads[np.unique(photos.groups(ranked), return_index=True)[1]] = True
    return ranked[leads]
