"""The topics of taste, shown by their images."""

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.core.records import Record
from stream_app.models.taste.variety import varied
from stream_app.replica.follower import Replica
from stream_app.replica.view import View
from stream_app.state.tables.ratings import TOTALS


class Topic(Record, frozen=True):
    """A topic of taste.

    `topic` is its place in a user's `topics`. `share` is of all users, each split as their ratings are.
    """

    topic: int
    share: float
    best: list[str]
    worst: list[str]


def topics(replica: Replica, count: int) -> list[Topic]:
    """The active topics, the largest first."""
    replica.refresh()
    model = replica.model
    all_totals = TOTALS.read(replica.library.store, replica.library.rating_partitions)
    if not model.topics.masses.any():
        return []
    shares = np.sum([totals.shares for totals in all_totals.values()], axis=0).clip(min=0)
    users = np.where(model.topics.active, shares, 0)

    listed = []
    for slot in np.argsort(-users, kind="stable").tolist():
        if model.topics.active[slot]:
            weights = model.topics.weights[:, slot]
            share = float(users[slot] / (users.sum() or 1))
            best = favourites(replica, model.centre, weights, count)
            worst = favourites(replica, model.centre, -weights, count)
            listed.append(Topic(slot, share, best, worst))
    return listed


def favourites(replica: Replica, centre: Floats, weights: Floats, count: int) -> list[str]:
    """The images that these weights score highest, without near copies."""
    view = View(replica)
    view.fold_bursts(known=np.zeros(0, np.int64))
    keys = view.candidates(weights, count, "taste")
    features = replica.catalog.taste_features(keys, centre)
    scores = features @ weights
    rows, _ = varied(scores / (abs(scores).max(initial=0) or 1), features, count, variety=1)
    return [replica.catalog.ids[keys[row]] for row in rows]
