"""The tables of users. A rating partition owns its users, and the library partition those from archives."""

from stream_app.core.events import FormerUser
from stream_app.core.records import CompactRecord
from stream_app.core.versions import Version
from stream_app.storage.table import Table


class User(CompactRecord, frozen=True):
    """A user, or what is left of one.

    An erased user keeps a row with no id, which shuts out ratings from before `erased` and, if they `had_imports`,
    those of tables without times. So does one who has merged `into` another, named by their hash.

    `active` is when they last wrote. A `transient` user's row may be dropped once it has no id, since nobody has asked
    for their erasure or merged into them.
    """

    key: int
    id: str | None
    erased: int | None = None
    into: str | None = None
    active: int = 0
    stated: tuple[int, ...] = ()
    had_imports: bool = False
    transient: bool = False
    merge: Version = Version()

    @property
    def erasure(self) -> Version | None:
        return None if self.erased is None else Version(self.erased, self.stated)

    def erased_at(self, erasure: Version | None) -> "User":
        return self.replace(erased=erasure.time, stated=erasure.stated) if erasure else self


ACTIVITY_GRAIN = 1_000_000  # `active` may be this far behind, which spares most writes of it
USERS: Table[str, User] = Table("users", User)  # by the keyed hash of the id
FORMER_USERS: Table[str, FormerUser] = Table("former_users", FormerUser)  # from archives, by their `hash`
FORMER_SECRETS: Table[str, bytes] = Table("former_secrets", bytes)  # every `secret` among those, by its hex
