"""Every table in the store: its key, its rows, and whether it holds facts or learned state.

Facts are what callers and folders have told the library, and are never lost. Learned state can be rebuilt
from them. Each row has one writer: the learner of its partition.
"""

from collections.abc import Callable, Collection

from stream_app.arrays import Floats, Keys
from stream_app.events import CodeEdit, Refused, Source, StarsRead
from stream_app.records import Record
from stream_app.retrieval.codes import Member, Rows
from stream_app.storage.log import Mark
from stream_app.storage.store import Store
from stream_app.storage.tables import Table
from stream_app.taste.model import Model
from stream_app.taste.scale import Scale
from stream_app.taste.statistics import TOPICS

FORMAT = 1

# Rating partitions count from 0. MODEL has no events, only commits, so that M steps delay no event.
# The partitions of the public topic count down from PUBLIC.
LIBRARY, MODEL, PUBLIC = -1, -2, -3

ONLY = 0  # the key of a table's only row

MARKS: Table[int, Mark] = Table("marks", Mark)  # by partition, the last message learned


class Row(Record, frozen=True, array_like=True):
    """Stored without field names, so a new field goes last and has a default."""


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


class Image(Row, frozen=True):
    """`time` is that of the last addition or deletion. A photo is `lost` while its file is away, and an image
    is `stale` from a change of encoder until it has a vector again.
    """

    id: str
    time: int
    deleted: bool = False
    lost: bool = False
    upload: str | None = None
    aspect: float | None = None
    stale: bool = False
    labels: Labels = Labels()

    @property
    def live(self) -> bool:
        return not (self.deleted or self.lost or self.stale)


class Selection(Record, frozen=True, kw_only=True):
    """All that a session has shown and been told, by image key."""

    query_image: int | None
    query_vector: bytes | None
    query_text: str | None
    shown: list[int]
    set_b: list[int]
    shown_code: int | None
    selected: list[int]
    rejected: list[int]
    time: int


SETTINGS: Table[int, Settings] = Table("settings", Settings)
IMAGES: Table[int, Image] = Table("images", Image)
ALIASES: Table[str, int] = Table("aliases", int)  # every id that an image has had -> its key
SOURCES: Table[int, Source] = Table("sources", Source)
FOLDERS: Table[str, bytes] = Table("folders", bytes)  # id prefix -> path
SELECTIONS: Table[str, Selection] = Table("selections", Selection)
EDITS: Table[str, CodeEdit] = Table("edits", CodeEdit)  # by "time:code"
EARLY_DELETIONS: Table[str, int] = Table("early_deletions", int)  # an id yet to arrive -> when it was deleted
EARLY_LABELS: Table[str, Labels] = Table("early_labels", Labels)  # by an id yet to arrive
STARS: Table[int, StarsRead] = Table("stars", StarsRead)
IMPORTS: Table[str, int] = Table("imports", int)  # a file's digest -> when it was first imported
LETTERS: Table[str, Refused] = Table("letters", Refused)


def vectors_in(space: str) -> Table[int, bytes]:
    """Image key -> the vector as it arrived."""
    return Table(f"vectors_{space}", bytes)


def encoded_in(space: str) -> Table[int, str]:
    """Image key -> the digest of the file from which a reindexing made its vector."""
    return Table(f"encoded_{space}", str)


# Facts of a rating partition


class User(Row, frozen=True):
    """An erased user keeps a row with no id, which shuts out ratings from before `erased`.

    So does one who has merged `into` another, named by their hash. `active` is when they last wrote.
    """

    key: int
    id: str | None
    erased: int | None = None
    into: str | None = None
    active: int = 0


class Rating(Row, frozen=True):
    """With no value, the tombstone of a deleted rating. `deleted` is the time of the last tombstone."""

    value: float | None
    time: int
    deleted: int = -1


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
    pending: int = 0
    erasures: int = 0
    shares: tuple[float, ...] = (0.0,) * TOPICS  # each topic's number of users
    followed: int = 0  # the library commit up to which pending ratings have met their images
    owed: int = 0  # how many ratings are due a revisit
    cursor: int = 0  # the user at which revisits go on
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
WAITING: Table[tuple[int, str], bool] = Table("waiting", bool)  # by partition and "user key:image id"
TALLIES: Table[int, Tally] = Table("tallies", Tally)  # by partition
DELTAS: Table[tuple[int, int], Delta] = Table("deltas", Delta)  # by partition and commit number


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
