"""Why an image has its score and its place in a person's feed, or has none there."""

from typing import Literal

import numpy as np
from msgspec import structs

from stream_app.core.arrays import Keys
from stream_app.core.interactions import Interaction
from stream_app.core.records import Record
from stream_app.feed.feed import Feed, Why, left_out
from stream_app.ranking.filters import Asker
from stream_app.ranking.view import View
from stream_app.taste.scores import REASONS, ScoreParts, Scorer
from stream_app.users.activity import Activity
from stream_app.users.holdout import is_held_out

Absence = Literal["rated", "liked", "disliked", "seen", "hidden", "burst", "copy"]


class Resemblance(Record, frozen=True):
    """An image that the user has liked, with their `interaction`, which is null for high stars."""

    image: str
    interaction: Interaction | None


class Explanation(ScoreParts, frozen=True):
    """A score and a place in the feed, taken apart.

    `shared`, `topics` and `personal` add up to the score, and what the user has done counts only in `personal`.
    Without a `crowd`, `shared` is the score before any rating. `rating` is the user's own, if they gave one.
    `flaws` are those of a photo's craft, if they lower the score.

    `why` is the feed's reason for it, and `resembles` the likes, clicks and high stars that lift it by their looks.
    If the feed leaves it out or puts it last, `absent` has the cause.
    """

    why: Why
    resembles: list[Resemblance]
    absent: Absence | None


def explanation(scorer: Scorer, user: str, id_: str, asker: Asker | None = None) -> Explanation:
    replica = scorer.replica
    keys = replica.catalog.required(id_)
    user_model = scorer.user_model(user)
    activity = user_model.activity
    why, resembled, is_copy = Feed(replica, user_model, asker).explained(keys.item())
    resembles = [Resemblance(replica.catalog.ids[key], activity.interaction_with(key)) for key in resembled[:REASONS]]
    absent = _absence(View(replica), activity, keys) or ("copy" if is_copy else None)
    if is_held_out(replica.library, user):
        why, resembles = Why("holdout"), []
    return Explanation(**structs.asdict(scorer.explanation(user, id_)), why=why, resembles=resembles, absent=absent)


def _absence(view: View, activity: Activity, keys: Keys) -> Absence | None:
    known = left_out(activity)
    if np.isin(keys, known).all():
        causes: dict[Interaction | None, Absence] = {
            None: "rated",
            "dislike": "disliked",
            "shown": "seen",
            "click": "seen",
        }
        return causes.get(activity.interaction_with(keys.item()), "liked")
    if not view.live(keys).all():
        return "hidden"
    view.fold_bursts(known)
    return None if view.live(keys).all() else "burst"
