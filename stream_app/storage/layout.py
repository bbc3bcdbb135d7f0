"""Every table in the store: its key, its rows, and whether it holds facts or learned state.

Facts are what callers and folders have told the library, and are never lost. Learned state can be rebuilt
from them. Each row has one writer: the learner of its partition.
"""

from stream_app.arrays import Floats, Keys
from stream_app.events import Source
from stream_app.records import Record
from stream_app.storage.tables import Table
from stream_app.taste.model import Model
from stream_app.taste.scale import Scale
from stream_app.taste.statistics import TOPICS

FORMAT = 1

# Rating partitions count from 0. MODEL has no events, only commits, so that M steps delay no event.
LIBRARY, MODEL = -1, -2

ONLY = 0  # the key of a table's only row


class Row(Record, frozen=True, array_like=True):
    """Stored without field names, so a new field goes last and has a default."""


# Facts of the library partition


class Settings(Record, frozen=True, kw_only=True):
    """What a library is made with. Its vectors are in the space named after its encoder."""

    format: int
    encoder: str
    scale: Scale
    partitions: int
    secret: bytes


class Image(Row, frozen=True):
    """`time` is that of the last addition or deletion. A photo is `lost` while its file is away."""

    id: str
    time: int
    deleted: bool = False
    lost: bool = False
    upload: str | None = None

    @property
    def live(self) -> bool:
        return not (self.deleted or self.lost)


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


def vectors_in(space: str) -> Table[int, bytes]:
    """Image key -> the vector as it arrived."""
    return Table(f"vectors_{space}", bytes)


# Facts of a rating partition


class User(Row, frozen=True):
    """An erased user keeps a row with no id, which shuts out ratings from before `erased`."""

    key: int
    id: str | None
    erased: int | None = None


class Rating(Row, frozen=True):
    """With no value, the tombstone of a deleted rating."""

    value: float | None
    time: int


USERS: Table[str, User] = Table("users", User)  # by the keyed hash of the id
RATINGS: Table[tuple[int, int], Rating] = Table("ratings", Rating)  # by user key and image key
PENDING: Table[tuple[int, str], Rating] = Table("pending", Rating)  # by user key and an id yet to arrive


# Learned in the library partition


class Summary(Record, frozen=True, kw_only=True):
    """`arrived` is the last commit that brought a new id; `revised` the last that calls for an M step."""

    keys: int = 0
    arrived: int = 0
    revised: int = 0


class Space(Record, frozen=True, kw_only=True):
    """The sum and count of all the unit vectors that have arrived, and the centre taken from them."""

    total: Floats
    count: int
    centre: Floats
    version: int


class Change(Record, frozen=True, kw_only=True, omit_defaults=True):
    """The keys of the rows that one commit wrote, for replicas to read again."""

    images: list[int] = []
    vectors: list[int] = []
    aliases: list[str] = []
    codes: list[int] = []
    members: list[tuple[int, int]] = []


SUMMARY: Table[int, Summary] = Table("summary", Summary)
SPACES: Table[str, Space] = Table("spaces", Space)
CODES: Table[int, int] = Table("codes", int)  # code -> when it was founded
MEMBERS: Table[tuple[int, int], int] = Table("members", int)  # code and image key -> confidence
SESSION_CODES: Table[str, int] = Table("session_codes", int)
FEED: Table[int, Change] = Table("feed", Change)  # by commit number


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
    users: int = 0
    ratings: int = 0
    pending: int = 0
    followed: int = 0  # the library commit up to which pending ratings have met their images
    owed: int = 0  # how many ratings are due a revisit
    cursor: int = 0  # the user at which revisits go on
    swept: int = 0  # the commit that ended the last round of revisits
    trimmed: int = 0  # the last commit whose delta is gone


class Delta(Row, frozen=True):
    """The contributions that one commit added and removed, as image keys and values."""

    added: tuple[Keys, Floats]
    removed: tuple[Keys, Floats]


PROFILES: Table[int, Profile] = Table("profiles", Profile)
CONTRIBUTIONS: Table[tuple[int, int], bytes] = Table("contributions", bytes)  # keyed as RATINGS is
WAITING: Table[tuple[int, str], bool] = Table("waiting", bool)  # by partition and "user key:image id"
TALLIES: Table[int, Tally] = Table("tallies", Tally)  # by partition
DELTAS: Table[tuple[int, int], Delta] = Table("deltas", Delta)  # by partition and commit number


# Learned by the M step


class Coverage(Record, frozen=True, kw_only=True):
    """By partition, the last commit that the model has seen, and the last that STATISTICS includes."""

    fitted: dict[int, int] = {}
    saved: dict[int, int] = {}


MODELS: Table[int, Model] = Table("models", Model)
STATISTICS: Table[int, Floats] = Table("statistics", Floats)  # blocks of the images' moments
COVERAGE: Table[int, Coverage] = Table("coverage", Coverage)
