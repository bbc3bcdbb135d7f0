"""The events that change who a person is. They go to the library partition, which tells the rating partitions."""

from stream_app.core.people import Person
from stream_app.core.records import Record
from stream_app.core.versions import Write


class UserErased(Write, frozen=True, kw_only=True, tag="user_erased"):
    """The erasure of a user's id and of all that they have done."""

    user: str
    had_imports: bool = False


class UserMerged(Write, frozen=True, kw_only=True, tag="user_merged"):
    """The merge of a user into an account, for which their id then stands."""

    user: str
    into: str


class PersonKnown(Record, frozen=True, kw_only=True, tag="person", omit_defaults=True):
    """What an archive or a rating partition knows of the person with this `hash`, and their hashes elsewhere."""

    hash: str
    person: Person = Person()
    aliases: list[str] = []


class FormerSecret(Record, frozen=True, kw_only=True, tag="former_secret"):
    """A secret that the ids in an archive may be hashed with."""

    secret: bytes


class Culled(Record, frozen=True, kw_only=True, tag="cull"):
    """The picks that were made for a person from a shoot, when they asked to `keep` so many."""

    user: str
    folder: str
    keep: int
    picks: list[str]
    time: int


class FrameDecided(Record, frozen=True, kw_only=True, tag="frame_decided"):
    """A person's word that a frame is `kept` or dropped. `None` takes it back."""

    user: str
    image: str
    kept: bool | None
    time: int


CullEvent = Culled | FrameDecided
PersonEvent = UserErased | UserMerged | PersonKnown | FormerSecret
