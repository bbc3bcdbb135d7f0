"""The worst photos, which a person might clear out of a library. Eyeful itself deletes no file."""

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.catalog.tables import IMAGES
from stream_app.core.arrays import Keys
from stream_app.core.records import Record
from stream_app.models.craft.flaws import FLAWS, WORSE_FRAME
from stream_app.models.craft.measures import worst_fault
from stream_app.models.retrieval.space import Ranking
from stream_app.models.taste.variety import merits
from stream_app.photos.best import ScoredImage, scored_images, standard_ratings
from stream_app.photos.bursts import photo_table
from stream_app.ranking.view import Filter, View
from stream_app.taste.scores import Person, Scorer, UserModel

# The worst are sought among the flawed photos, the rated ones, and at least so many that go against the person's taste.
POOL = 1000


class WorstImage(ScoredImage, frozen=True, kw_only=True):
    """One of the worst images, with all that is against it."""

    reasons: list[str]


class Worst(Record, frozen=True):
    """The worst images, the worst first."""

    results: list[WorstImage]


def worst(scorer: Scorer, person: Person, count: int, wanted: Filter | None = None) -> Worst:
    """The images that have most against them, but for those that the person likes."""
    replica = scorer.replica
    user_model = scorer.user_model(person)
    photos = photo_table(replica)
    view = View(replica, wanted)
    unloved = view.candidates(-user_model.taste.direction, max(count, POOL), "taste")
    keys = np.union1d(
        photos.keys[photos.levels(photos.keys).any(1)], np.concatenate([unloved, user_model.activity.images])
    )
    keys = keys[view.live(keys)]
    own = standard_ratings(scorer, user_model, keys)
    worth = merits(scorer.standard_scores(user_model.taste, keys), own)
    poor = (worth < 0) & ~(own >= 0)
    keys = Ranking(keys[poor], -worth[poor]).best(count).images
    reasons = _reasons(replica, user_model, keys)
    return Worst(
        [
            WorstImage(image=each.image, aspect=each.aspect, score=each.score, rating=each.rating, reasons=against)
            for each, against in zip(scored_images(scorer, user_model, keys), reasons, strict=True)
        ]
    )


def _reasons(replica: Replica, user_model: UserModel, keys: Keys) -> list[list[str]]:
    photos = photo_table(replica)
    leaders = dict(zip(*(each.tolist() for each in photos.leaders(photos.has)), strict=True))
    images = IMAGES.read(replica.library.store, photos.with_their_groups(keys).tolist())
    is_rated = np.isfinite(user_model.activity.ratings_of(keys))
    reasons = []
    for key, rated in zip(keys.tolist(), is_rated.tolist(), strict=True):
        flaws = user_model.taste.held_against(key)
        shot, leader = images[key].shot, images[leaders.get(key, key)].shot
        if FLAWS[WORSE_FRAME] in flaws and shot and leader:
            flaws = [f"{worst_fault(shot.craft, leader.craft)}, beside the best of its burst"]
        against = ["you rated it low", *flaws] if rated else flaws
        reasons.append(
            against or ["unlike what you rate highly" if len(user_model.history.images) else "little appeal"]
        )
    return reasons
