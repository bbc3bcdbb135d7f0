"""A user's ratings from the store, in the form that the taste model takes."""

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.models.taste import likes
from stream_app.models.taste.model import History, Model
from stream_app.models.taste.parameters import TASTE
from stream_app.replica.follower import Replica
from stream_app.state.tables.ratings import RATINGS, Profile


def history(replica: Replica, user: int | None, profile: Profile, centre: Floats, newest: int | None = None) -> History:
    """The ratings of live images, or only the newest so many. An unknown user has none."""
    stored = RATINGS.scan(replica.library.store, [] if user is None else [user])
    rows = {image: each for (_, image), each in stored.items() if each.value is not None}
    images = np.array([*rows], np.int64)
    times = np.array([each.time for each in rows.values()], np.int64)
    scale = replica.library.settings.scale
    ratings = scale.standardise(np.array([each.value for each in rows.values()]))
    given = np.ones(len(rows), bool)
    if scale.likes and user is not None:
        model = replica.model
        count = int(likes.missing_negatives(np.array(len(rows)), ratings.sum()))
        drawn = np.setdiff1d(likes.drawn(user, count, model.shared.rated, len(replica.catalog), model.exposure), images)
        times = np.concatenate([times, np.random.default_rng(user).permuted(np.resize(times[ratings > 0], len(drawn)))])
        images = np.concatenate([images, drawn])
        ratings = np.concatenate([ratings, -np.ones(len(drawn))])
        given = np.arange(len(images)) < len(rows)

    # Among ratings of one time, the order must not follow the library's, where like lies next to like.
    order = np.lexsort((images * 2_654_435_761 % 2**32, times))
    live = order[replica.live(images[order])]
    kept = live[-newest:] if newest else live
    counts = np.array(profile.topic_counts)
    features = replica.catalog.taste_features(images[kept], centre)
    return History(images[kept], features, ratings[kept], times[kept], given[kept], counts, images[live[given[live]]])


def visitor(replica: Replica, liked: Keys, model: Model) -> History:
    """The history of someone who has only liked these images, beside some drawn at random that they have not.

    On a scale of stars, a like is the highest rating, and the others get what everyone gives them.
    """
    scale = replica.library.settings.scale
    catalog = replica.catalog
    count = TASTE.negatives_per_like * len(liked)
    drawn = np.setdiff1d(likes.drawn(0, count, model.shared.rated, len(catalog), model.exposure), liked)
    images = np.concatenate([liked, drawn[catalog.live(drawn)]])
    features = catalog.taste_features(images, model.centre)
    given = np.arange(len(images)) < len(liked)
    others = -1 if scale.likes else model.shared.scores(images, features)
    ratings = np.where(given, scale.standardise(np.array(scale.high)), others)
    return History(images, features, ratings, np.zeros(len(images), np.int64), given, model.topics.masses, liked)
