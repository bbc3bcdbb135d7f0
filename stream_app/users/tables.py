"""The tables of users and people, of their ratings, and of the holdout.

The library partition owns PEOPLE, PREDECESSORS, REVIEWS, FORMER_SECRETS and HOLDOUT, and rating partitions the rest.
A row whose `started` is not the holdout's is from an earlier comparison, and counts as absent.
"""

from msgspec.structs import astuple

from stream_app.core.actions import Rating
from stream_app.core.arrays import Floats, Keys
from stream_app.core.events import UserReviewed
from stream_app.core.people import Person
from stream_app.core.records import CompactRecord, Record
from stream_app.models.lift import Sums
from stream_app.storage.table import Table


class User(CompactRecord, frozen=True):
    """The holder of the ratings under one `key`. One who has only deletions, or has expired, has no `id`.

    `active` is when they last wrote. `has_changes` says that their person has merges or erasures, and so spares
    everyone else that read. `named` is the time of the last merge into them, and `expired` that of their last rating
    before they expired.
    """

    key: int
    id: str | None = None
    active: int = 0
    has_changes: bool = False
    named: int = -1
    expired: int = -1

    @property
    def is_usual(self) -> bool:
        """Whether all that is done under their id is theirs, whatever its time."""
        return self.id is not None and self.is_plain

    @property
    def is_plain(self) -> bool:
        """Whether they have had no merge, erasure or expiry."""
        return not self.has_changes and self.expired < 0


ACTIVITY_GRAIN = 1_000_000  # `active` may be this far behind, which spares most writes of it
USERS: Table[str, User] = Table("users", User, owner="key")  # by the keyed hash of the id
PEOPLE: Table[str, Person] = Table("people", Person)  # by the keyed hash of the id
# By `group_of_hash` of a person, and each hash that has ever merged into them or is the same as theirs.
PREDECESSORS: Table[tuple[int, str], bool] = Table("predecessors", bool)
REVIEWS: Table[int, list[UserReviewed]] = Table("reviews", list[UserReviewed])  # those that are yet to be published
FORMER_SECRETS: Table[str, bytes] = Table("former_secrets", bytes)  # the secrets of restored archives, by their hex


# Facts


RATINGS: Table[tuple[int, int], Rating] = Table("ratings", Rating, owner="key")  # by user key and image key
# By user key and a composed id yet to arrive.
PENDING: Table[tuple[int, str], Rating] = Table("pending", Rating, owner="key")


# Learned state


_STORED_NAMES = {"library_commit": "followed", "revisit_budget": "owed", "last_sweep": "swept"}


class Totals(Record, frozen=True, kw_only=True, rename=_STORED_NAMES):
    """A partition's totals and cursors."""

    keys: int = 0
    events: int = 0
    users: int = 0
    ratings: int = 0
    raters: int = 0  # the rows of ROSTER
    with_ratings: int = 0  # those of them who have more than clicks
    pending: int = 0
    waiting: int = 0  # the rows of WAITING, which are pending ratings and their tombstones
    erasures: int = 0
    like_batches: int = 0  # how many it has queued for the feed's learner
    dropped_batches: int = 0  # how many of those it has removed since
    library_commit: int = 0  # the library commit up to which pending ratings have met their images
    revisit_budget: int = 0  # how many ratings are due a revisit
    cursor: int = 0  # the slot of the roster at which revisits go on
    last_sweep: int = 0  # the commit that ended the last round of revisits
    trimmed: int = 0  # the last commit whose delta is gone


class Delta(CompactRecord, frozen=True):
    """The contributions that one commit added and removed, as image keys and values, and a sample of its new
    ratings, by user and image key. `contributors` are enough of the users who have done more than see an image.
    """

    added: tuple[Keys, Floats]
    removed: tuple[Keys, Floats]
    test_sample: list[tuple[int, int]]
    contributors: tuple[int, ...] = ()


CONTRIBUTIONS: Table[tuple[int, int], bytes] = Table("contributions", bytes, owner="key")  # keyed as RATINGS is
# By `group_of` a pending id, and user key -> that id.
WAITING: Table[tuple[int, int], str] = Table("awaited", str, owner="member")
# By partition and slot, the key of a user with ratings.
ROSTER: Table[tuple[int, int], int] = Table("roster", int, owner="key")
SLOTS: Table[int, int] = Table("slots", int, owner="key")  # such a user's key -> their slot
TOTALS: Table[int, Totals] = Table("tallies", Totals, owner="key")  # by partition
DELTAS: Table[tuple[int, int], Delta] = Table("deltas", Delta, owner="key")  # by partition and commit number


class Holdout(Record, frozen=True, kw_only=True):
    """The latest comparison. Its start also names it."""

    share: float
    started: int
    stopped: int | None = None


class Outcome(CompactRecord, frozen=True):
    """What a user has done with one image during a comparison."""

    started: int
    shown: bool = False
    clicked: bool = False
    liked: bool = False
    purchased: bool = False


class Participant(CompactRecord, frozen=True):
    """A user's group, and the counts of their outcomes. `images` counts them all."""

    started: int
    is_held_out: bool
    images: int = 0
    shown: int = 0
    clicks: int = 0
    likes: int = 0
    purchases: int = 0


class GroupSums(Record, frozen=True, kw_only=True):
    """The sums over a group's participants. `users_shown` counts those for whom the site has sent a `shown`."""

    users: int = 0
    users_shown: int = 0
    clicks: Sums = Sums()
    likes: Sums = Sums()
    purchases: Sums = Sums()
    clicks_by_image: Sums = Sums()
    likes_by_image: Sums = Sums()

    @classmethod
    def of_user(cls, user: Participant) -> "GroupSums":
        return cls(
            users=int(user.images > 0),
            users_shown=int(user.shown > 0),
            clicks=Sums.of_user(user.clicks),
            likes=Sums.of_user(user.likes),
            purchases=Sums.of_user(user.purchases),
            clicks_by_image=Sums.of_user(user.clicks, user.images),
            likes_by_image=Sums.of_user(user.likes, user.images),
        )

    def plus(self, other: "GroupSums", sign: int = 1) -> "GroupSums":
        pairs = zip(self.__struct_fields__, astuple(self), astuple(other), strict=True)
        return self.replace(**{name: a.plus(b, sign) if isinstance(a, Sums) else a + sign * b for name, a, b in pairs})


class HoldoutSums(Record, frozen=True, kw_only=True):
    """One partition's sums for the two groups."""

    started: int
    personal: GroupSums = GroupSums()
    held_out: GroupSums = GroupSums()


HOLDOUT: Table[int, Holdout] = Table("holdout", Holdout)
OUTCOMES: Table[tuple[int, str], Outcome] = Table("outcomes", Outcome, owner="key")  # by user key and image id
PARTICIPANTS: Table[int, Participant] = Table("participants", Participant, owner="key")  # by user key
HOLDOUT_SUMS: Table[int, HoldoutSums] = Table("holdout_sums", HoldoutSums, owner="key")  # by partition
