"""The feed partition's tables, and the queue by which the rating partitions tell it of likes. All are learned."""

import numpy as np

from stream_app.core import clock
from stream_app.core.arrays import Keys
from stream_app.core.privacy import Step
from stream_app.core.records import CompactRecord, Record
from stream_app.core.scale import Scale
from stream_app.library.tables import ONLY
from stream_app.library.transaction import Transaction
from stream_app.models.feed.likes import likes_of
from stream_app.models.feed.popularity import Trends
from stream_app.storage.store import Store
from stream_app.storage.table import Table
from stream_app.users.activity import Changes
from stream_app.users.tables import Totals


class LikeChanges(CompactRecord, frozen=True):
    """The likes that one commit gave, changed or took back: packed `users` keys, and for each a packed `LIKE`."""

    users: bytes
    likes: bytes


class FeedProgress(Record, frozen=True, kw_only=True):
    """How far the feed's learner has come.

    `batches` has, by rating partition, how many `LikeChanges` it has taken. After those, the ones up to `released`
    are to be taken, and the ones up to `seen` wait for the next `step`. The ranker is due `budget` more examples.
    """

    batches: dict[int, int] = {}
    released: dict[int, int] = {}
    seen: dict[int, int] = {}
    step: Step = Step()
    budget: int = 0


class RankerWeights(Record, frozen=True):
    """The ranker's weights and the page's aversion to copies, and the number of examples that they were fitted to."""

    weights: list[float]
    aversion_to_copies: float = 1.0
    examples: int = 0


# By rating partition and serial number. That partition adds a row, and removes it once the feed's learner has taken it.
LIKE_CHANGES: Table[tuple[int, int], LikeChanges] = Table("like_changes", LikeChanges, owner="key")
LIKES: Table[int, bytes] = Table("likes", bytes)  # user key -> their newest likes, as packed `LIKE`s
LIKERS: Table[int, bytes] = Table("likers", bytes)  # image key -> the keys of its newest likers, packed
POPULARITIES: Table[int, bytes] = Table("popularities", bytes)  # image key -> a packed `POPULARITY`
# By edition, the runs of keys in which popularity has changed. Single keys could spell out an erased user's likes.
POPULARITY_CHANGES: Table[int, Keys] = Table("popularity_changes", np.ndarray)
TRENDS: Table[int, Trends] = Table("trends", Trends)
RANKER: Table[int, RankerWeights] = Table("ranker", RankerWeights)
FEED_PROGRESS: Table[int, FeedProgress] = Table("feed_progress", FeedProgress)

USER_KEY = "<u4"  # how a user's key is packed
KEYS_PER_RUN = 16
POPULARITY_CHANGES_KEPT = 10_000
DROPS_PER_COMMIT = 10_000


def queue_likes(transaction: Transaction, partition: int, totals: Totals, changes: Changes, scale: Scale) -> Totals:
    """Queues the likes among the changes. Returns the totals."""
    _, users, before, after = changes
    strengths = after.strengths(scale)
    is_like = (strengths != 0) | (before.strengths(scale) != 0)
    if not is_like.any():
        return totals
    likes = likes_of(after.images[is_like], after.times[is_like] // clock.SECOND, strengths[is_like])
    batch = LikeChanges(users[is_like].astype(USER_KEY).tobytes(), likes.tobytes())
    transaction[LIKE_CHANGES][partition, totals.like_batches] = batch
    return totals.replace(like_batches=totals.like_batches + 1)


def spent_batches(store: Store, partition: int, totals: Totals) -> range:
    """The numbers of a partition's next batches that the feed's learner has taken, and that are still stored."""
    if totals.dropped_batches == totals.like_batches:
        return range(0)
    taken = (FEED_PROGRESS.get(store, ONLY) or FeedProgress()).batches.get(partition, 0)
    return range(totals.dropped_batches, taken)[:DROPS_PER_COMMIT]
