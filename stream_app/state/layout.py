"""Every table in the store: its key, its rows, and whether it holds facts or learned state.

Facts are what callers and folders have told the library, and are never lost. Learned state can be rebuilt
from them. Each row has one writer: the learner of its partition.
"""

import hashlib
from collections.abc import Callable, Collection
from typing import Literal

from stream_app.core.arrays import Floats, Keys
from stream_app.core.events import CodeEdit, FormerUser, Rating, Refused, Source, StarsRead
from stream_app.core.records import Record, Row
from stream_app.core.scale import Scale
from stream_app.core.versions import Version
from stream_app.models.retrieval.codes import Member, Rows
from stream_app.models.taste.model import Model
from stream_app.models.taste.statistics import TOPICS
from stream_app.storage.log import Mark
from stream_app.storage.store import Store
from stream_app.storage.table import Table

FORMAT = 2

# Rating partitions count from 0. MODEL has no events, only commits, so that M steps delay no event.
# The partitions of the public topic count down from PUBLIC.
LIBRARY, MODEL, PUBLIC = -1, -2, -3
STAGING = -(2**30)  # It has only commits too, by any worker that takes in an archive.

ONLY = 0  # the key of a table's only row

MARKS: Table[int, Mark] = Table("marks", Mark)  # by partition, the last message learned


def group_of(partition: int, id_: str) -> int:
    """The group of the rows that wait, in this partition, for the image with this id."""
    return int.from_bytes(hashlib.blake2b(f"{partition}:{id_}".encode(), digest_size=8).digest()) >> 2


# Facts of the library partition


class Settings(Record, frozen=True, kw_only=True):
    """What a library is made with. Its vectors are in the space named after its encoder.

    If `split` is not 0, search takes so many of a vector's numbers and taste the rest, each half of one length.
    """

    format: int
    encoder: str
    scale: Scale
    partitions: int
    secret: bytes
    transport: str
    split: int = 0


class Labels(Row, frozen=True):
    """What a caller has said of an image, and when."""

    tags: tuple[str, ...] = ()
    hidden: bool = False
    tags_time: int = -1
    hidden_time: int = -1
    tags_stated: tuple[int, ...] = ()
    hidden_stated: tuple[int, ...] = ()

    @property
    def tags_version(self) -> Version:
        return Version(self.tags_time, self.tags_stated)

    @property
    def hidden_version(self) -> Version:
        return Version(self.hidden_time, self.hidden_stated)


class Image(Row, frozen=True):
    """`time` is that of the last addition or deletion. A photo is `lost` while its file is away, and an image
    is `stale` from a change of encoder until it has a vector again. `origin` is random and goes with it into
    archives, which tells it from another library's image with its id.
    """

    id: str
    time: int
    deleted: bool = False
    lost: bool = False
    upload: str | None = None
    aspect: float | None = None
    stale: bool = False
    labels: Labels = Labels()
    stated: tuple[int, ...] = ()
    origin: int = 0
    imported: int | None = None

    @property
    def version(self) -> Version:
        return Version(self.time, self.stated)

    @property
    def live(self) -> bool:
        return not (self.deleted or self.lost or self.stale)


ImageName = int | str
"""An image's key, or its id if it has not arrived."""


class Selection(Record, frozen=True, kw_only=True, omit_defaults=True):
    """All that a session has shown and been told. What has no entry in `versions` was said at `time`."""

    query_image: ImageName | None
    query_vector: bytes | None
    query_text: str | None
    shown: list[ImageName]
    set_b: list[ImageName]
    shown_code: int | None
    selected: list[ImageName]
    rejected: list[ImageName]
    time: int
    versions: dict[ImageName, Version] = {}


SETTINGS: Table[int, Settings] = Table("settings", Settings)
IMAGES: Table[int, Image] = Table("images", Image)
ALIASES: Table[str, int] = Table("aliases", int)  # every id that an image has had -> its key
SOURCES: Table[int, Source] = Table("sources", Source)
FOLDERS: Table[str, bytes] = Table("folders", bytes)  # id prefix -> path
SELECTIONS: Table[str, Selection] = Table("selections", Selection)
EDITS: Table[str, CodeEdit] = Table("edits", CodeEdit)  # by "time:code"
EARLY_DELETIONS: Table[str, Version] = Table("early_deletion_versions", Version)  # by an id yet to arrive
EARLY_LABELS: Table[str, Labels] = Table("early_labels", Labels)  # by an id yet to arrive
STARS: Table[int, StarsRead] = Table("stars", StarsRead)
IMPORTS: Table[str, int] = Table("imports", int)  # a file's digest -> when it was first imported
LETTERS: Table[str, Refused] = Table("letters", Refused)
FORMER_USERS: Table[str, FormerUser] = Table("former_users", FormerUser)  # from archives, by their `hash`
FORMER_SECRETS: Table[str, bytes] = Table("former_secrets", bytes)  # every `secret` among those, by its hex


def vectors_in(space: str) -> Table[int, bytes]:
    """Image key -> the vector as it arrived."""
    return Table(f"vectors_{space}", bytes)


def encoded_in(space: str) -> Table[int, str]:
    """Image key -> the digest of the file from which a reindexing made its vector."""
    return Table(f"encoded_{space}", str)


# Facts of a rating partition


class User(Row, frozen=True):
    """An erased user keeps a row with no id, which shuts out ratings from before `erased` and, if they `had_imports`,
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
        return self.but(erased=erasure.time, stated=erasure.stated) if erasure else self


ACTIVITY_GRAIN = 1_000_000  # `active` may be this far behind, which spares most writes of it

USERS: Table[str, User] = Table("users", User)  # by the keyed hash of the id
RATINGS: Table[tuple[int, int], Rating] = Table("ratings", Rating)  # by user key and image key
PENDING: Table[tuple[int, str], Rating] = Table("pending", Rating)  # by user key and an id yet to arrive


# Learned in the library partition


class Summary(Record, frozen=True, kw_only=True):
    """`arrived` is the last commit that brought a new id; `revised` the last that calls for an M step."""

    keys: int = 0
    arrived: int = 0
    revised: int = 0
    edition: int = 0  # counts the commits that changed an image
    events: int = 0
    late_picks: int = 0  # the rows of LATE_PICKS
    awakened: list[str] = []  # ids that have just arrived, whose late picks the next commit learns


class Space(Record, frozen=True, kw_only=True):
    """The sum and count of all the unit vectors that have arrived, and the centre taken from them."""

    total: Floats
    count: int
    centre: Floats
    version: int


class ImageChange(Record, frozen=True, kw_only=True):
    """The keys of the rows that one edition of the images wrote, for replicas to read again.

    `token` is random, and tells this edition from another with its number in a store that has gone back.
    """

    token: int
    images: list[int]
    vectors: list[int]
    aliases: list[str]


class CodeChange(Row, frozen=True):
    """The same for the codes, in one commit."""

    codes: list[int]
    members: list[tuple[int, int]]
    links: list[tuple[int, int]]


class Mailbox(Row, frozen=True):
    """How many dead letters there are, their bytes, and how many users' have been erased."""

    letters: int = 0
    size: int = 0
    erasures: int = 0


MAILBOX: Table[int, Mailbox] = Table("mailbox", Mailbox)
UPLOADS: Table[str, int] = Table("uploads", int)  # an uploaded file's digest -> how many images have it
DISCARDED: Table[str, bool] = Table("discarded", bool)  # the digests of files that none has, until they are removed
LATE_PICKS: Table[tuple[int, str], bool] = Table("late_picks", bool)  # by `group_of` an id yet to arrive, and session
SUMMARY: Table[int, Summary] = Table("summary", Summary)
SPACES: Table[str, Space] = Table("spaces", Space)
CODES: Table[int, str] = Table("codes", str)  # code -> its name, or ""
MEMBERS: Table[tuple[int, int], Member] = Table("members", Member)  # by code and image key
LINKS: Table[tuple[int, int], float] = Table("links", float)  # two codes, the lower first -> their passes
HEIRS: Table[int, int] = Table("heirs", int)  # a code that is gone -> the one it merged into, or DELETED
IMAGE_FEED: Table[int, ImageChange] = Table("image_feed", ImageChange)  # by edition
CODE_FEED: Table[int, CodeChange] = Table("code_feed", CodeChange)  # by commit number
FEED_LENGTH = 10_000

DELETED = 0


def follow_heirs(heir_of: Callable[[int], int | None], code: int) -> int:
    while (heir := heir_of(code)) is not None:
        code = heir
    return code


def all_codes(store: Store) -> Rows:
    names = CODES.scan(store)
    return Rows({**names}, {**MEMBERS.scan(store, list(names))}, {**LINKS.scan(store, list(names))})


def changed_codes(store: Store, changes: Collection[CodeChange]) -> Rows:
    return Rows(
        CODES.look_up(store, (code for change in changes for code in change.codes)),
        MEMBERS.look_up(store, (member for change in changes for member in change.members)),
        LINKS.look_up(store, (link for change in changes for link in change.links)),
    )


# Learned in a rating partition


class Profile(Row, frozen=True):
    """`version` is the commit that last changed it."""

    version: int = 0
    ratings: int = 0
    pending: int = 0
    offset: float = 0.0
    topic_counts: tuple[float, ...] = (0.0,) * TOPICS


class Tally(Record, frozen=True, kw_only=True):
    """A partition's totals and cursors."""

    keys: int = 0
    events: int = 0
    users: int = 0
    ratings: int = 0
    raters: int = 0  # the rows of ROSTER
    pending: int = 0
    waiting: int = 0  # the rows of WAITING, which are pending ratings and their tombstones
    erasures: int = 0
    shares: tuple[float, ...] = (0.0,) * TOPICS  # each topic's number of users
    followed: int = 0  # the library commit up to which pending ratings have met their images
    owed: int = 0  # how many ratings are due a revisit
    cursor: int = 0  # the slot of the roster at which revisits go on
    swept: int = 0  # the commit that ended the last round of revisits
    trimmed: int = 0  # the last commit whose delta is gone


class Delta(Row, frozen=True):
    """The contributions that one commit added and removed, as image keys and values, and a sample of its new
    ratings, by user and image key.
    """

    added: tuple[Keys, Floats]
    removed: tuple[Keys, Floats]
    probes: list[tuple[int, int]]


PROFILES: Table[int, Profile] = Table("profiles", Profile)
CONTRIBUTIONS: Table[tuple[int, int], bytes] = Table("contributions", bytes)  # keyed as RATINGS is
WAITING: Table[tuple[int, int], str] = Table("awaited", str)  # by `group_of` a pending id, and user key -> that id
ROSTER: Table[tuple[int, int], int] = Table("roster", int)  # by partition and slot, the key of a user with ratings
SLOTS: Table[int, int] = Table("slots", int)  # such a user's key -> their slot
TALLIES: Table[int, Tally] = Table("tallies", Tally)  # by partition
DELTAS: Table[tuple[int, int], Delta] = Table("deltas", Delta)  # by partition and commit number


# In the library partition and in each rating partition


class Tombstone(Row, frozen=True):
    """A tombstone's place in the queue by which the oldest are dropped.

    `row` is a user's key with an image's key ("rating") or with the `group_of` its id ("pending"), a user's hash
    ("user"), or the id of an image that has not arrived ("image").
    """

    kind: Literal["rating", "pending", "user", "image"]
    row: tuple[int, int] | str
    time: int


TOMBSTONES: Table[tuple[int, int], Tombstone] = Table("tombstones", Tombstone)  # by partition and serial number
TOMBSTONE_SPANS: Table[int, tuple[int, int]] = Table("tombstone_spans", tuple[int, int])  # its first and next number


# In the staging partition


class Restore(Record, frozen=True, kw_only=True):
    """An archive on its way in. No part is applied until it is `sealed`, and then all are.

    `width` is that of its vectors, and `touched` is when it was last heard of.
    """

    parts: int = 0
    applied: int = 0
    sealed: bool = False
    width: int | None = None
    touched: int = 0


RESTORES: Table[int, Restore] = Table("restores", Restore)  # by the number that its sender chose
STAGED: Table[tuple[int, int], bytes] = Table("staged", bytes)  # by restore and part, its packed facts


# Learned in a public partition

CLOCKS: Table[int, tuple[int, int]] = Table(
    "clocks", tuple[int, int]
)  # the last timestamp, and the next time within it


# Learned by the M step


class Coverage(Record, frozen=True, kw_only=True):
    """By partition, the last commit that the model has seen, and the last that STATISTICS includes."""

    fitted: dict[int, int] = {}
    saved: dict[int, int] = {}


class Errors(Record, frozen=True, kw_only=True):
    """The newest errors of predictions that were made before their ratings were learned, on the standard scale."""

    recent: list[float] = []
    rmse: float | None = None
    tested: int = 0
    drifts: int = 0
    drifted: int | None = None


ERRORS: Table[int, Errors] = Table("errors", Errors)
MODELS: Table[int, Model] = Table("models", Model)
STATISTICS: Table[int, Floats] = Table("statistics", Floats)  # blocks of the images' moments
COVERAGE: Table[int, Coverage] = Table("coverage", Coverage)
