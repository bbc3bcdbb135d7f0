"""Everything that can happen to a library. Every change is one of these events, in the log.

Times are in microseconds since 1970. `versions` tells how they put two writes in order.
"""

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.core.fields import Value
from stream_app.core.folders import FolderEvent
from stream_app.core.holdout import HoldoutSet
from stream_app.core.interactions import Interaction
from stream_app.core.marks import verdicts
from stream_app.core.records import CompactRecord, Record
from stream_app.core.scale import Scale
from stream_app.core.shots import Shot
from stream_app.core.stars import FileStars
from stream_app.core.versions import Version, Write


class Rated(Write, frozen=True, kw_only=True, tag="rating"):
    """A user's rating of an image.

    `imported` is what the last table without times gave. A row of such a table names its own rating there.
    """

    user: str
    image: str
    rating: float
    imported: tuple[float, ...] = ()


class Interacted(Write, frozen=True, kw_only=True, tag="interaction"):
    """A user's interaction with an image. `imported` is as for `Rated`, with a number that stands for its kind."""

    user: str
    image: str
    interaction: Interaction
    imported: tuple[float, ...] = ()


class RatingDeleted(Write, frozen=True, kw_only=True, tag="rating_deleted"):
    """The deletion of a user's rating. `imported` is as for `Rated`."""

    user: str
    image: str
    imported: tuple[float, ...] = ()


class UserErased(Write, frozen=True, kw_only=True, tag="user_erased"):
    """The erasure of a user's id and of all that they have rated."""

    user: str


class UserMerged(Write, frozen=True, kw_only=True, tag="user_merged"):
    """The merge of a user into an account, for which their id then stands."""

    user: str
    into: str


class UserNamed(Write, frozen=True, kw_only=True, tag="user_named"):
    """The id of an account that a user merges into, for its own partition: it may have no rating yet."""

    user: str


class Moved(Write, frozen=True, kw_only=True, tag="moved"):
    """A merged user's rating or deletion, on its way to the account whose hash is `to`.

    One that `is_live` was sent under the old id after the merge.
    """

    to: str
    image: str
    rating: float | None
    interaction: Interaction | None = None
    imported: tuple[float, ...] = ()
    hops: int = 1
    is_live: bool = False


class UserExpired(Record, frozen=True, kw_only=True, tag="user_expired"):
    """The erasure of an idle user. It does nothing if they have been active since `active`."""

    user: str
    active: int


class ErasureRestored(Write, frozen=True, kw_only=True, tag="erasure"):
    """An archive's record that a user was erased once, and has come back since. It removes nothing."""

    user: str
    had_imports: bool = False


class Rating(CompactRecord, frozen=True):
    """A user's stored rating of an image, or their `interaction` with the rating that it implies, or a tombstone.

    `deleted` is the time of the last tombstone. `imported` is what the last table without times gave.
    """

    value: float | None
    time: int
    deleted: int = -1
    stated: tuple[int, ...] = ()
    imported: tuple[float, ...] = ()
    interaction: Interaction | None = None

    @property
    def version(self) -> Version:
        return Version(self.time, self.stated)

    @property
    def stands(self) -> bool:
        """Whether it is more than a tombstone."""
        return self.value is not None or self.interaction is not None

    def interaction_on(self, scale: Scale) -> Interaction | None:
        """The interaction that it is. With likes, the ratings 1 and 0 are a like and a showing."""
        if self.interaction or self.value is None or not scale.likes:
            return self.interaction
        return "like" if self.value else "shown"


class FormerUser(Record, frozen=True, kw_only=True, tag="former_user", omit_defaults=True):
    """An archive's record of a user whose id is gone, as they were erased or have merged.

    `hash` is that of the id under the `secret` of the library that they were in. The account that they merged into is
    named by its id in `account` or, if that is gone too, by its hash in `into`. `ratings` are by image id.
    """

    hash: str
    secret: bytes
    erasure: Version | None = None
    had_imports: bool = False
    merge: Version = Version()
    into: str | None = None
    account: str | None = None
    ratings: dict[str, Rating] = {}


class FormerSecret(Record, frozen=True, kw_only=True, tag="former_secret"):
    """A secret that the authors of an archive's selections may be hashed with."""

    secret: bytes


class Source(Record, frozen=True, kw_only=True):
    """The file in a photo folder that an image was read from, as it was then."""

    path: bytes
    size: int
    modified: int
    digest: str


class Labelling(Write, frozen=True, kw_only=True):
    """A write to an image's labels. What it does not name stays as it is, and a field that is `None` is removed."""

    id: str
    tags: list[str] | None = None
    hidden: bool | None = None
    add_tags: tuple[str, ...] = ()
    remove_tags: tuple[str, ...] = ()
    fields: dict[str, Value | None] | None = None

    @property
    def has_labels(self) -> bool:
        return self.tags is not None or self.hidden is not None or any((self.add_tags, self.remove_tags, self.fields))


class ImageAdded(Labelling, frozen=True, kw_only=True, tag="image"):
    """A new image, or a new vector for a known one. `vector` is little-endian float32; `aspect` is width / height.

    Its labels come with it, so that a hidden image never shows. `imported` is a checksum of the vector that
    the last file of vectors gave. Only an image from an archive has an `origin`, a `first_time` or `former_ids`, is
    `lost`, or has an empty vector because it is stale.
    """

    vector: bytes
    source: Source | None = None
    upload: str | None = None
    aspect: float | None = None
    shot: Shot | None = None
    imported: int | None = None
    first_time: int | None = None
    origin: int = 0
    lost: bool = False
    former_ids: list[str] = []


class ImageDeleted(Write, frozen=True, kw_only=True, tag="image_deleted"):
    """The deletion of an image.

    An `early` one is an archive's, for an id that had not arrived. It spares an image that has.
    """

    id: str
    early: bool = False


class ImageLabelled(Labelling, frozen=True, kw_only=True, tag="labels"):
    """New labels for an image, which need not have arrived. `early` is as for `ImageDeleted`."""

    early: bool = False


class UploadRemoved(Record, frozen=True, kw_only=True, tag="upload_removed"):
    """The news that an uploaded file, which no image had any more, is gone from the data folder."""

    digest: str


class PhotoFound(Record, frozen=True, kw_only=True, tag="photo_found"):
    """A known photo's new place or time, after it has moved, been touched or come back unchanged."""

    key: int
    id: str
    source: Source


class PhotoLost(Record, frozen=True, kw_only=True, tag="photo_lost"):
    """The news that a photo's file has left its folder. If it is `replaced`, another photo takes its id."""

    key: int
    replaced: bool = False


class PhotoMeasured(Record, frozen=True, kw_only=True, tag="photo_measured"):
    """The shot of an image that arrived without one. It does nothing if its file has another `digest` by now."""

    key: int
    digest: str
    shot: Shot


class StarsRead(Record, frozen=True, kw_only=True, tag="stars"):
    """The stars that a photo's files had when they looked as `stamp` says.

    `assumed` counts the times that a low rating was assumed for it or taken back, so it is odd while one stands.
    `given` are the stars without those that a flag stands for. `files` has what each file said, by its suffixes;
    format 1 did not keep it. `is_guess` means that nobody has yet said whose the stars are.
    """

    id: str
    stamp: str
    stars: int
    assumed: int = 0
    given: int = 0
    files: dict[str, FileStars] | None = None
    is_guess: bool = False


class FileImported(Record, frozen=True, kw_only=True, tag="import"):
    """An import of the file with this digest. Its rows without a time take that of the first import."""

    digest: str
    time: int


class Query(Record, frozen=True, kw_only=True):
    """What a session looks for: a library image, or else a vector, with the text that it came from."""

    image: str | None = None
    vector: bytes | None = None
    text: str | None = None


class Page(Record, frozen=True, kw_only=True):
    """The preliminary results in the order shown. Those in `set_b` came from `code`; the rest are set A."""

    shown: list[str]
    set_b: list[str] = []
    code: int | None = None


class Placement(Record, frozen=True):
    """The label code that an archived session is part of, and its name. Code 0 has been deleted."""

    code: int
    name: str = ""


class Selected(Write, frozen=True, kw_only=True, tag="selection"):
    """Picks and rejections in a session, with all that is needed to learn from them.

    `author` is a keyed hash, and `aliases` are the same person's in libraries that archives came from.

    One from an archive has a `placement`, and the `versions` of what was not said at `time`, by image id. In the
    archive itself it also has its author's id as `user`, if the library had that.
    """

    session: str
    query: Query
    page: Page
    selected: list[str]
    rejected: list[str]
    withdrawn: list[str] = []
    versions: dict[str, Version] = {}
    placement: Placement | None = None
    author: str | None = None
    aliases: list[str] = []
    user: str | None = None

    @property
    def said(self) -> dict[str, bool | None]:
        """Whether each image is picked, or `None` for one whose mark is withdrawn."""
        return verdicts(self.selected, self.rejected, self.withdrawn)


class SearchesErased(Write, frozen=True, kw_only=True, tag="searches_erased"):
    """The part of an erasure that is for the library partition's selections. A `restored` one removes nothing."""

    user: str
    restored: bool = False


class SearchesExpired(Record, frozen=True, kw_only=True, tag="searches_expired"):
    """The erasure of an idle author's selections. It does nothing if they have been active since `active`."""

    author: str
    active: int


class SearchesMerged(Write, frozen=True, kw_only=True, tag="searches_merged"):
    """The part of a merge that is for the library partition's selections."""

    user: str
    into: str


class CodeNamed(Record, frozen=True, kw_only=True, tag="code_named"):
    code: int
    name: str
    time: int


class CodesMerged(Record, frozen=True, kw_only=True, tag="codes_merged"):
    code: int
    into: int
    time: int


class CodeDeleted(Record, frozen=True, kw_only=True, tag="code_deleted"):
    code: int
    time: int


class ImageExcluded(Record, frozen=True, kw_only=True, tag="image_excluded"):
    """An operator's word that an image does not belong in a code."""

    code: int
    image: str


class DeadLetter(Record, frozen=True, kw_only=True, tag="refused", omit_defaults=True):
    """A dead letter. `id` says where it came from. An `acknowledged` one is kept however many there are."""

    id: str
    content: bytes
    cause: str
    time: int
    acknowledged: bool = False


class DeadLetterDropped(Record, frozen=True, kw_only=True, tag="letter_dropped"):
    id: str


class DeadLettersErased(Record, frozen=True, kw_only=True, tag="letters_erased"):
    """The part of an erasure that is for the library partition, which holds the dead letters."""

    user: str


Feedback = Rated | Interacted | RatingDeleted  # what a user's own token may send
OfAnImage = Feedback | Moved
RatingEvent = OfAnImage | UserErased | UserMerged | UserNamed | UserExpired | ErasureRestored
PhotoEvent = PhotoFound | PhotoLost | PhotoMeasured | StarsRead
ImageEvent = ImageAdded | ImageDeleted | ImageLabelled | PhotoEvent | UploadRemoved
CodeEdit = CodeNamed | CodesMerged | CodeDeleted
DeadLetterEvent = DeadLetter | DeadLetterDropped | DeadLettersErased
SearchEvent = Selected | SearchesErased | SearchesExpired | SearchesMerged | CodeEdit | ImageExcluded
LibraryEvent = (
    ImageEvent | FolderEvent | FileImported | FormerUser | FormerSecret | SearchEvent | DeadLetterEvent | HoldoutSet
)
Event = RatingEvent | LibraryEvent


def teaches_codes(event: Event) -> bool:
    """Whether an event changes the label codes. A message holds only events that do, or none."""
    return isinstance(event, SearchEvent)


def pack_vector(vector: Floats) -> bytes:
    return vector.astype("<f4").tobytes()


def unpack_vector(packed: bytes) -> Floats:
    return np.frombuffer(packed, "<f4")
