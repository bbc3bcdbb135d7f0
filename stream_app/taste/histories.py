"""A user's ratings from the store, in the form that the taste model takes."""

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Keys, other_than
from stream_app.models.taste import likes
from stream_app.models.taste.model import History, Model
from stream_app.models.taste.parameters import TASTE
from stream_app.users.activity import Activity, in_order


def history_of(replica: Replica, activity: Activity, user: int | None, model: Model, newest: int | None) -> History:
    """A user's ratings of live images, from their activity, or only the `newest` so many."""
    scale = replica.library.settings.scale
    rated = activity.rows(np.isfinite(activity.ratings))
    taught = _without_most_showings(rated)
    images, times = taught.images, taught.times
    ratings = scale.standardise(taught.ratings)
    given = np.ones(len(images), bool)
    if scale.likes and user is not None:
        count = int(likes.missing_negatives(np.array(len(images)), ratings.sum()))
        drawn = other_than(images, likes.drawn(user, count, model.shared.rated, len(replica.catalog), model.exposure))
        # Each has the time of some like, so that they grow old together.
        times = np.concatenate([times, times[ratings > 0][drawn % max(1, (ratings > 0).sum())]])
        images = np.concatenate([images, drawn])
        ratings = np.concatenate([ratings, -np.ones(len(drawn))])
        given = np.arange(len(images)) < len(taught.images)

    order = in_order(images, times)
    live = order[replica.live(images[order])]
    kept = live[-newest:] if newest else live
    features = replica.catalog.taste_features(images[kept], model.centre)
    everything = rated.images[replica.live(rated.images)]
    return History(images[kept], features, ratings[kept], times[kept], given[kept], everything)


def personal_history(replica: Replica, activity: Activity, user: int | None, model: Model, newest: int) -> History:
    """The history that a user's own scores are solved from, in which swaps and the last clicks count too.

    Neither is a rating, so they reach nobody else. A swap counts as a good one, and a click as a little above
    what the image gets from others.
    """
    scale = replica.library.settings.scale
    swaps = np.flatnonzero(activity.where("keep"))
    clicks = np.flatnonzero(activity.where("click"))[-TASTE.solved_clicks :]
    if not (len(swaps) or len(clicks)):
        return history_of(replica, activity, user, model, newest)
    clicked = activity.images[clicks]
    expected = model.shared.scores(clicked, replica.catalog.taste_features(clicked, model.centre))
    ratings = activity.ratings.copy()
    ratings[swaps] = scale.unstandardise(np.array(TASTE.kept_rating))
    ratings[clicks] = scale.unstandardise(expected.clip(min=0) + TASTE.click_lift).clip(max=scale.high)
    own = history_of(replica, activity._replace(ratings=ratings), user, model, newest)
    return own._replace(rated=own.rated[~np.isin(own.rated, activity.images[[*swaps, *clicks]])])


def _without_most_showings(rated: Activity) -> Activity:
    """The rows with only a few of the showings, evenly spread. An image that was passed over was not disliked."""
    shown = np.flatnonzero(rated.where("shown"))
    most = int(TASTE.showings_per_like * (len(rated.images) - len(shown)))
    if len(shown) <= most:
        return rated
    kept = ~rated.where("shown")
    kept[shown[np.linspace(0, len(shown), most, endpoint=False).astype(np.int64)]] = True
    return rated.rows(kept)


def visitor(replica: Replica, liked: Keys, model: Model) -> History:
    """The history of someone who has only liked these images, beside some drawn at random that they have not.

    On a scale of stars, a like is the highest rating, and the drawn images get their shared score.
    """
    scale = replica.library.settings.scale
    catalog = replica.catalog
    count = TASTE.negatives_per_like * len(liked)
    drawn = other_than(liked, likes.drawn(0, count, model.shared.rated, len(catalog), model.exposure))
    images = np.concatenate([liked, drawn[catalog.live(drawn)]])
    features = catalog.taste_features(images, model.centre)
    given = np.arange(len(images)) < len(liked)
    others = -1 if scale.likes else model.shared.scores(images, features)
    ratings = np.where(given, scale.standardise(np.array(scale.high)), others)
    return History(images, features, ratings, np.zeros(len(images), np.int64), given, liked)
