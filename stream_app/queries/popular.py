"""The most popular images, and those that are rising. They are the same for everyone."""

import numpy as np

from stream_app.models.feed.popularity import Measure
from stream_app.models.retrieval.space import Ranking
from stream_app.models.taste.parameters import TASTE
from stream_app.replica.follower import Replica
from stream_app.replica.view import View
from stream_app.state.tables.feed import TRENDS
from stream_app.state.tables.keys import ONLY

# Most views leave most images in, so this many times the page is tried before every liked image is.
SHORTLIST = 8
# What orders the images that score 0 by a measure. After these come the newest.
FALLBACKS: dict[Measure, tuple[Measure, ...]] = {"ever": (), "lately": ("ever",), "rising": ("lately", "ever")}


def most_popular(replica: Replica, view: View, count: int, measure: Measure = "ever") -> Ranking:
    """The first `count` images of the view, if it has so many, with their scores. Refresh the replica first."""
    images, scores = _liked(replica, view, count, measure)
    for fallback in (*FALLBACKS[measure], None):
        if len(images) == count:
            break
        more = _liked(replica, view, count, fallback).images if fallback else view.live_keys()[::-1][:count]
        images = np.concatenate([images, more[~np.isin(more, images)]])[:count]
    return Ranking(images, np.pad(scores, (0, len(images) - len(scores))))


def _liked(replica: Replica, view: View, count: int, measure: Measure) -> Ranking:
    """The best of the view that score above 0. None does while too few users have spoken to hide among."""
    trends = TRENDS.get(replica.library.store, ONLY)
    if not trends or not (trends.users >= TASTE.fewest_raters or replica.model.has_a_crowd):
        return Ranking(np.zeros(0, np.int64), np.zeros(0))
    everything = replica.popularities.scores(trends, measure)
    shortlist = everything.best(SHORTLIST * count)
    images, scores = shortlist if view.live(shortlist.images).sum() >= count else everything
    live = view.live(images)
    return Ranking(images[live], scores[live]).best(count)
