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
    rows = []
    stars = []
    high = scale.low + FEED.liked_from * (scale.high - scale.low)
    for (user, image), (old, new) in changes.items():
        may_be_a_like = scale.likes or (old and old.interaction) or (new and new.interaction)
        if may_be_a_like and (_strength(old, scale) or _strength(new, scale)):
            rows.append((user, image, new.time // clock.SECOND if new else 0, _strength(new, scale)))
        for rating, sign in (old, -1), (new, 1):
            if rating and rating.value is not None and rating.value >= high and not rating.interaction_on(scale):
                stars.append((image, rating.time // clock.SECOND, sign))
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


def _strength(rating: Rating | None, scale: Scale) -> float:
    interaction = rating.interaction_on(scale) if rating else None
    return FEED.strengths.get(interaction, 0) if interaction else 0
