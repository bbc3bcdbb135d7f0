"""A person's best images: what they have rated highly, beside what they would."""

from functools import partial

import numpy as np

from stream_app.core.arrays import Floats, Keys, Mask
from stream_app.core.events import Query
from stream_app.core.records import Record
from stream_app.models.retrieval.space import Ranking
from stream_app.models.taste.variety import merits, showcase
from stream_app.photos.bursts import photo_table
from stream_app.ranking.pipeline import Order, Request, ScoredCandidates, ranked
from stream_app.ranking.results import Result
from stream_app.ranking.view import Filter, View
from stream_app.search.embedding import QueryEmbedding
from stream_app.search.matching import Matches
from stream_app.taste.scores import Person, Scorer, UserModel

# Variety chooses among so many of the best for each place: at least `POOL`, and at most `MOST_SPARE` beyond the page.
POOL_PER_PLACE = 10
POOL = 1000
MOST_SPARE = 1500
# A bound on cost: so many of a text's matches are looked at.
MOST_MATCHES = 10_000


class ScoredImage(Result, frozen=True, kw_only=True):
    """An image with its predicted `score`, and the user's own `rating` if they gave one."""

    score: float
    rating: float | None


class Best(Record, frozen=True):
    """The best images, the best first."""

    results: list[ScoredImage]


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
    user_model = scorer.user_model(person)
    if not catalog.count:
        return Best([])
    keys = ranked(View(replica, wanted), partial(_showcase, scorer, user_model, variety, words), count).images
    return Best(scored_images(scorer, user_model, np.array(keys, np.int64)))


def scored_images(scorer: Scorer, user_model: UserModel, keys: Keys) -> list[ScoredImage]:
    catalog = scorer.replica.catalog
    scores = scorer.replica.library.settings.scale.restore(scorer.standard_scores(user_model.taste, keys))
    ids = [catalog.ids[key] for key in keys.tolist()]
    return [
        ScoredImage(image=id_, aspect=catalog.aspect(id_), score=score, rating=None if np.isnan(rating) else rating)
        for id_, score, rating in zip(ids, scores.tolist(), user_model.activity.ratings_of(keys).tolist(), strict=True)
    ]


def standard_ratings(scorer: Scorer, user_model: UserModel, keys: Keys) -> Floats:
    """The person's ratings of these images on the standard scale, or NaN. Having only seen an image says nothing."""
    said = user_model.activity.rows(~user_model.activity.where("shown"))
    return scorer.replica.library.settings.scale.standardise(said.ratings_of(keys))


def _showcase(
    scorer: Scorer, user_model: UserModel, variety: float, words: Query | None, request: Request
) -> ScoredCandidates:
    view, count, _, shown = request
    catalog = scorer.replica.catalog
    photos = photo_table(scorer.replica)
    view = view.narrowed(without=photos.with_their_groups(shown))
    pool = max(POOL, min(POOL_PER_PLACE * count, count + MOST_SPARE))
    whole = View(scorer.replica, Filter(asker=view.asker))

    def candidates(among: View) -> Keys:
        if words:
            embedding = QueryEmbedding(scorer.replica, words)
            return Matches(whole, embedding, words).fitting(among, MOST_MATCHES)
        shortlist = among.candidates(user_model.taste.direction, pool, "taste")
        return np.concatenate([shortlist, user_model.taste.favourites(), user_model.activity.images])

    def arrange(boosted: Ranking) -> Order:
        # Those on the page are chosen first, so that what is like them costs more.
        best = boosted.best(pool)
        keys = np.concatenate([shown, best.images])
        worth = np.concatenate([np.full(len(shown), np.inf), best.scores])
        features = catalog.taste_features(keys, user_model.taste.model.centre)
        rows = showcase(worth, features, photos.taken(keys), len(shown) + count, variety)
        return Order(keys[rows[len(shown) :]].tolist())

    keys = photos.with_their_groups(view.gather(candidates))
    keys = _one_of_each_burst(scorer, user_model, keys[view.live(keys)])
    own = standard_ratings(scorer, user_model, keys)
    eligible = (own > 0) | ~((own < 0) | photos.is_junk(keys))
    return ScoredCandidates(
        keys[eligible], merits(scorer.standard_scores(user_model.taste, keys), own)[eligible], arrange
    )


def _one_of_each_burst(scorer: Scorer, user_model: UserModel, keys: Keys) -> Keys:
    """Of each burst or set of copies, the frame that the person likes most, or else the best made that is left."""
    photos = photo_table(scorer.replica)
    own = np.nan_to_num(standard_ratings(scorer, user_model, keys))
    ordered = keys[np.lexsort([photos.places(keys), -own])]
    leads: Mask = np.zeros(len(ordered), bool)
    leads[np.unique(photos.groups(ordered), return_index=True)[1]] = True
    return ordered[leads]
