"""The tables of the comparison with popularity. The library partition owns HOLDOUT, and rating partitions the rest.

A row whose `started` is not the holdout's is from an earlier comparison, and counts as absent.
"""

from stream_app.core.records import CompactRecord, Record
from stream_app.models.lift import Sums
from stream_app.storage.table import Table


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


class Participant(CompactRecord, frozen=True):
    """A user's group, and the counts of their outcomes. `images` counts them all."""

    started: int
    is_held_out: bool
    images: int = 0
    shown: int = 0
    clicks: int = 0
    likes: int = 0


class GroupSums(Record, frozen=True, kw_only=True):
    """The sums over a group's participants. `users_shown` counts those for whom the site has sent a `shown`."""

    users: int = 0
    users_shown: int = 0
    clicks: Sums = Sums()
    likes: Sums = Sums()
    clicks_by_image: Sums = Sums()
    likes_by_image: Sums = Sums()

    @classmethod
    def of_user(cls, user: Participant) -> "GroupSums":
        return cls(
            users=int(user.images > 0),
            users_shown=int(user.shown > 0),
            clicks=Sums.of_user(user.clicks),
            likes=Sums.of_user(user.likes),
            clicks_by_image=Sums.of_user(user.clicks, user.images),
            likes_by_image=Sums.of_user(user.likes, user.images),
        )

    def plus(self, other: "GroupSums", sign: int = 1) -> "GroupSums":
        return GroupSums(
            users=self.users + sign * other.users,
            users_shown=self.users_shown + sign * other.users_shown,
            clicks=self.clicks.plus(other.clicks, sign),
            likes=self.likes.plus(other.likes, sign),
            clicks_by_image=self.clicks_by_image.plus(other.clicks_by_image, sign),
            likes_by_image=self.likes_by_image.plus(other.likes_by_image, sign),
        )


class HoldoutSums(Record, frozen=True, kw_only=True):
    """One partition's sums for the two groups."""

    started: int
    personal: GroupSums = GroupSums()
    held_out: GroupSums = GroupSums()


HOLDOUT: Table[int, Holdout] = Table("holdout", Holdout)
OUTCOMES: Table[tuple[int, str], Outcome] = Table("outcomes", Outcome)  # by user key and image id
PARTICIPANTS: Table[int, Participant] = Table("participants", Participant)  # by user key
HOLDOUT_SUMS: Table[int, HoldoutSums] = Table("holdout_sums", HoldoutSums)  # by partition
