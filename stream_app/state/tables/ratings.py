"""A rating partition's tables of ratings, and of what the E step has learned from them."""

from stream_app.core.actions import Rating
from stream_app.core.arrays import Floats, Keys
from stream_app.core.records import CompactRecord, Record
from stream_app.models.taste.statistics import TOPICS
from stream_app.storage.table import Table

# Facts


RATINGS: Table[tuple[int, int], Rating] = Table("ratings", Rating)  # by user key and image key
PENDING: Table[tuple[int, str], Rating] = Table("pending", Rating)  # by user key and a composed id yet to arrive


# Learned state


_STORED_NAMES = {"library_commit": "followed", "revisit_budget": "owed", "last_sweep": "swept"}


class Totals(Record, frozen=True, kw_only=True, rename=_STORED_NAMES):
    """A partition's totals and cursors."""

    keys: int = 0
    events: int = 0
    users: int = 0
    ratings: int = 0
    raters: int = 0  # the rows of ROSTER
    pending: int = 0
    waiting: int = 0  # the rows of WAITING, which are pending ratings and their tombstones
    erasures: int = 0
    like_batches: int = 0  # how many it has queued for the feed's learner
    shares: tuple[float, ...] = (0.0,) * TOPICS  # each topic's number of users
    library_commit: int = 0  # the library commit up to which pending ratings have met their images
    revisit_budget: int = 0  # how many ratings are due a revisit
    cursor: int = 0  # the slot of the roster at which revisits go on
    last_sweep: int = 0  # the commit that ended the last round of revisits
    trimmed: int = 0  # the last commit whose delta is gone


class Delta(CompactRecord, frozen=True):
    """The contributions that one commit added and removed, as image keys and values, and a sample of its new
    ratings, by user and image key.
    """

    added: tuple[Keys, Floats]
    removed: tuple[Keys, Floats]
    test_sample: list[tuple[int, int]]


CONTRIBUTIONS: Table[tuple[int, int], bytes] = Table("contributions", bytes)  # keyed as RATINGS is
WAITING: Table[tuple[int, int], str] = Table("awaited", str)  # by `group_of` a pending id, and user key -> that id
ROSTER: Table[tuple[int, int], int] = Table("roster", int)  # by partition and slot, the key of a user with ratings
SLOTS: Table[int, int] = Table("slots", int)  # such a user's key -> their slot
TOTALS: Table[int, Totals] = Table("tallies", Totals)  # by partition
DELTAS: Table[tuple[int, int], Delta] = Table("deltas", Delta)  # by partition and commit number
