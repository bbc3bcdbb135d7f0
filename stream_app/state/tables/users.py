"""The tables of users. A rating partition owns its users' rows, and the library partition the rest."""

from stream_app.core.events import UserReviewed
from stream_app.core.people import Person
from stream_app.core.records import CompactRecord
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
        return self.id is not None and not self.has_changes and self.expired < 0


ACTIVITY_GRAIN = 1_000_000  # `active` may be this far behind, which spares most writes of it
USERS: Table[str, User] = Table("users", User)  # by the keyed hash of the id
PEOPLE: Table[str, Person] = Table("people", Person)  # by the keyed hash of the id
# By `group_of_hash` of a person, and each hash that has ever merged into them or is the same as theirs.
PREDECESSORS: Table[tuple[int, str], bool] = Table("predecessors", bool)
REVIEWS: Table[int, list[UserReviewed]] = Table("reviews", list[UserReviewed])  # those that are yet to be published
FORMER_SECRETS: Table[str, bytes] = Table("former_secrets", bytes)  # the secrets of restored archives, by their hex
