"""The queue of changed likes, from a rating partition to the feed's learner."""

from collections.abc import Mapping

import numpy as np

from stream_app.core import clock
from stream_app.core.events import Rating
from stream_app.core.scale import Scale
from stream_app.models.feed.likes import likes_of
from stream_app.models.feed.parameters import FEED
from stream_app.state.tables.feed import LIKE_CHANGES, USER_KEY, LikeChanges
from stream_app.state.tables.ratings import Totals
from stream_app.state.transaction import Transaction


def queue_likes(
    transaction: Transaction,
    partition: int,
    totals: Totals,
    changes: Mapping[tuple[int, int], tuple[Rating | None, Rating | None]],
    scale: Scale,
) -> Totals:
    """Queues the likes among the changes, which are the rows before and after by user and image. Returns the totals."""
    rows = [
        (user, image, new.time // clock.SECOND if new else 0, _strength(new, scale))
        for (user, image), (old, new) in changes.items()
        if _strength(old, scale) or _strength(new, scale)
    ]
    stars = [
        (image, rating.time // clock.SECOND, sign)
        for (_, image), (old, new) in changes.items()
        for rating, sign in ((old, -1), (new, 1))
        if rating and _has_high_stars(rating, scale)
    ]
    if not (rows or stars):
        return totals
    users, *likes = np.array(rows).reshape(-1, 4).T
    batch = LikeChanges(
        users=users.astype(USER_KEY).tobytes(),
        likes=likes_of(*likes).tobytes(),
        stars=likes_of(*np.array(stars).reshape(-1, 3).T).tobytes(),
    )
    transaction[LIKE_CHANGES][partition, totals.like_batches] = batch
    return totals.replace(like_batches=totals.like_batches + 1)


def _has_high_stars(rating: Rating, scale: Scale) -> bool:
    if rating.value is None or rating.interaction_on(scale):
        return False
    return rating.value >= scale.low + FEED.liked_from * (scale.high - scale.low)


def _strength(rating: Rating | None, scale: Scale) -> float:
    interaction = rating.interaction_on(scale) if rating else None
    return FEED.strengths.get(interaction, 0) if interaction else 0
