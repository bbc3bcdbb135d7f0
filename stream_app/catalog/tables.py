"""The library partition's tables of images, their files and their vectors."""

from stream_app.core.arrays import Floats
from stream_app.core.events import Source, StarsRead
from stream_app.core.fields import Value
from stream_app.core.photos import CopiesMade, FolderRestored, FolderWatched, Shot
from stream_app.core.privacy import Step
from stream_app.core.records import CompactRecord, Record
from stream_app.core.versions import Version
from stream_app.storage.table import Table

# Facts


class Edit(CompactRecord, frozen=True):
    """The last that was said of one field or tag, and when. A removed one has no `value`, and an added tag has True."""

    value: Value | None
    time: int
    stated: tuple[int, ...] = ()

    @property
    def version(self) -> Version:
        return Version(self.time, self.stated)


class Labels(CompactRecord, frozen=True):
    """What a caller has said of an image, and when.

    `tags_time` is when all the tags were last replaced. The `tag_edits` are later, and `tags` reflects them.
    `tags_checksum` is that of the tags which were then given, and breaks a tie between two such writes.
    """

    tags: tuple[str, ...] = ()
    hidden: bool = False
    tags_time: int = -1
    hidden_time: int = -1
    tags_stated: tuple[int, ...] = ()
    hidden_stated: tuple[int, ...] = ()
    tag_edits: dict[str, Edit] = {}
    field_edits: dict[str, Edit] = {}
    tags_checksum: int = 0

    @property
    def fields(self) -> dict[str, Value]:
        return {name: edit.value for name, edit in self.field_edits.items() if edit.value is not None}

    @property
    def tags_version(self) -> Version:
        return Version(self.tags_time, self.tags_stated)

    @property
    def hidden_version(self) -> Version:
        return Version(self.hidden_time, self.hidden_stated)


class Image(CompactRecord, frozen=True):
    """An image of the library.

    `time` is that of the last addition or deletion. A photo is `lost` while its file is away, and an image is `stale`
    from a change of encoder until it has a vector again. `origin` is random and goes with it into archives, which tells
    it from another library's image with its id.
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
    shot: Shot | None = None
    first_time: int | None = None

    @property
    def added(self) -> int:
        """When it was first added. A row from format 1 knows only its last time."""
        return self.time if self.first_time is None else self.first_time

    @property
    def version(self) -> Version:
        return Version(self.time, self.stated)

    @property
    def live(self) -> bool:
        return not (self.deleted or self.lost or self.stale)


ImageName = int | str
"""An image's key, or its id if it has not arrived."""


IMAGES: Table[int, Image] = Table("images", Image)
ALIASES: Table[str, int] = Table("aliases", int)  # every id that an image has had, also composed -> its key
SOURCES: Table[int, Source] = Table("sources", Source)
FOLDERS: Table[str, bytes] = Table("folders", bytes)  # id prefix -> path
WATCHES: Table[str, FolderWatched] = Table("watches", FolderWatched)  # by path, in hexadecimal
COPY_FOLDERS: Table[str, CopiesMade] = Table("copy_folders", CopiesMade)  # by path, in hexadecimal
RESTORED_FOLDERS: Table[str, FolderRestored] = Table("restored_folders", FolderRestored)  # by a digest of its rules
DEPARTURES: Table[int, int] = Table("departures", int)  # an image's key -> when its file last left its folder
EARLY_DELETIONS: Table[str, Version] = Table("early_deletion_versions", Version)  # by a composed id to come
EARLY_LABELS: Table[str, Labels] = Table("early_labels", Labels)  # by a composed id to come
STARS: Table[int, StarsRead] = Table("stars", StarsRead)
IMPORTS: Table[str, int] = Table("imports", int)  # a file's digest -> when it was first imported


def vectors_in(space: str) -> Table[int, bytes]:
    """The table of an encoder's vectors, as they arrived, by image key."""
    return Table(f"vectors_{space}", bytes)


def encoded_in(space: str) -> Table[int, str]:
    """The table of the digests of the files that a reindexing has encoded, by image key."""
    return Table(f"encoded_{space}", str)


# Learned state


class Summary(Record, frozen=True, kw_only=True, rename={"ids_with_late_picks": "awakened"}):
    """The library partition's totals and cursors.

    `arrived` is the last commit that brought a new id; `revised` the last that calls for an M step. For tokens, the
    label codes have taken `code_steps`, and `searchers` is the next.
    """

    keys: int = 0
    arrived: int = 0
    revised: int = 0
    edition: int = 0  # counts the commits that changed an image
    events: int = 0
    late_picks: int = 0  # the rows of LATE_PICKS
    ids_with_late_picks: list[str] = []  # ids that have just arrived, whose late picks the next commit learns
    has_tokens: bool = False
    code_steps: int = 0
    searchers: Step = Step()


class VectorSpace(Record, frozen=True, kw_only=True):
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


SUMMARY: Table[int, Summary] = Table("summary", Summary)
SPACES: Table[str, VectorSpace] = Table("spaces", VectorSpace)
UPLOADS: Table[str, int] = Table("uploads", int)  # an uploaded file's digest -> how many images have it
DISCARDED: Table[str, bool] = Table("discarded", bool)  # the digests of files that none has, until they are removed
IMAGE_CHANGES: Table[int, ImageChange] = Table("image_feed", ImageChange)  # by edition
CHANGES_KEPT = 10_000
