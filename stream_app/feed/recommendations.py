"""A page of recommendations: the feed or, without variety, the highest predicted ratings."""

from functools import partial

import numpy as np

from stream_app.core.records import Record
from stream_app.feed.candidates import by_taste
from stream_app.feed.feed import Feed, Why, left_out_under
from stream_app.models.taste.model import Taste
from stream_app.ranking.cursors import served
from stream_app.ranking.pipeline import Request, ScoredCandidates, Source, ranked
from stream_app.ranking.results import Result, named
from stream_app.ranking.view import Filter, View
from stream_app.taste.scores import Person, Scorer
from stream_app.users.holdout import is_held_out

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
    is_control = isinstance(person, str) and is_held_out(replica.library, person)
    view = View(replica, wanted.replace(boosts=[]) if wanted and is_control else wanted, known)
    if variety:
        view.fold_bursts(known)
    earlier = before[catalog.live(before)]
    earlier = earlier[:: 1 + len(earlier) // REMEMBERED]
    whys: dict[int, Why] = {}
    why = Why("appeal" if user_model.taste.is_prior else "taste")
    source: Source
    if is_control:
        source, why = (
            partial(Feed(replica, scorer.user_model(()), view.asker).pool, variety or 1, earlier, {}),
            Why("holdout"),
        )
    elif variety:
        source = partial(Feed(replica, user_model, view.asker).pool, variety, earlier, whys)
    else:
        source = partial(_by_score, scorer, user_model.taste)
    page = ranked(view, source, count)
    keys = page.images
    scores = replica.library.settings.scale.restore(scorer.standard_scores(user_model.taste, np.array(keys, np.int64)))
    results = [
        Recommendation(image=id_, aspect=aspect, score=score, why=whys.get(key, why))
        for key, (id_, aspect), score in zip(keys, named(catalog, keys), scores.tolist(), strict=True)
    ]
    return Recommendations(results, page.cursor(before, count))


def _by_score(scorer: Scorer, taste: Taste, request: Request) -> ScoredCandidates:
    images = request.view.gather(lambda among: by_taste(among, taste, request.size))
    return ScoredCandidates(images, scorer.standard_scores(taste, images))
