"""Everything that can happen to a library. Every change is one of these events, in the log.

`time` is in microseconds since 1970, stamped once, when the event enters.
"""

import numpy as np

from stream_app.arrays import Floats
from stream_app.records import Record


class Rated(Record, frozen=True, kw_only=True, tag="rating"):
    user: str
    image: str
    rating: float
    time: int


class RatingDeleted(Record, frozen=True, kw_only=True, tag="rating_deleted"):
    """An `outright` one also removes a rating whose time is later, as that of a client whose clock is ahead is."""

    user: str
    image: str
    time: int
    outright: bool = False


class UserErased(Record, frozen=True, kw_only=True, tag="user_erased"):
    user: str
    time: int
    outright: bool = False


class UserMerged(Record, frozen=True, kw_only=True, tag="user_merged"):
    user: str
    into: str
    time: int


class UserNamed(Record, frozen=True, kw_only=True, tag="user_named"):
    """Goes with each `UserMerged`, to the partition of the account, which may have no rating of its own."""

    user: str
    time: int


class Moved(Record, frozen=True, kw_only=True, tag="moved"):
    """A merged user's rating or deletion, on its way to the account whose hash is `to`."""

    to: str
    image: str
    rating: float | None
    time: int
    hops: int = 1


class UserExpired(Record, frozen=True, kw_only=True, tag="user_expired"):
    """It does nothing if the user has been active since."""

    user: str
    active: int


class Source(Record, frozen=True, kw_only=True):
    """The file in a photo folder that an image was read from, as it was then."""

    path: bytes
    size: int
    modified: int
    digest: str


class ImageAdded(Record, frozen=True, kw_only=True, tag="image", omit_defaults=True):
    """A new image, or a new vector for a known one. `vector` is little-endian float32; `aspect` is width / height.

    Only one from an archive is `lost`, has `former_ids`, or has an empty vector for an image that is stale.
    """

    id: str
    vector: bytes
    time: int
    source: Source | None = None
    upload: str | None = None
    aspect: float | None = None
    lost: bool = False
    former_ids: list[str] = []


class ImageDeleted(Record, frozen=True, kw_only=True, tag="image_deleted"):
    id: str
    time: int
    outright: bool = False


class ImageLabelled(Record, frozen=True, kw_only=True, tag="labels"):
    """What is `None` stays as it is. The image need not have arrived."""

    id: str
    tags: list[str] | None = None
    hidden: bool | None = None
    time: int


class FolderAdded(Record, frozen=True, kw_only=True, tag="folder"):
    path: bytes
    prefix: str


class PhotoFound(Record, frozen=True, kw_only=True, tag="photo_found"):
    """A known photo has moved, been touched or come back. Its content is the same."""

    key: int
    id: str
    source: Source


class PhotoLost(Record, frozen=True, kw_only=True, tag="photo_lost"):
    key: int


class StarsRead(Record, frozen=True, kw_only=True, tag="stars"):
    """The stars that a photo's files had when they looked as `stamp` says.

    `assumed` counts the times that a low rating was assumed for it or taken back, so it is odd while one stands.
    """

    id: str
    stamp: str
    stars: int
    assumed: int = 0


class FileImported(Record, frozen=True, kw_only=True, tag="import"):
    """What a file holds without a time of its own takes the time at which that content was first imported."""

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


class Selected(Record, frozen=True, kw_only=True, tag="selection"):
    """Picks and rejections in a session, with all that is needed to learn from them, and no user."""

    session: str
    query: Query
    page: Page
    selected: list[str]
    rejected: list[str]
    time: int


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


class Refused(Record, frozen=True, kw_only=True, tag="refused"):
    """A dead letter. `id` says where it came from."""

    id: str
    content: bytes
    cause: str
    time: int


class LetterDropped(Record, frozen=True, kw_only=True, tag="letter_dropped"):
    id: str


class LettersErased(Record, frozen=True, kw_only=True, tag="letters_erased"):
    """Goes with each `UserErased`, since dead letters are in another partition than ratings."""

    user: str


OfAnImage = Rated | RatingDeleted | Moved
RatingEvent = OfAnImage | UserErased | UserMerged | UserNamed | UserExpired
ImageEvent = ImageAdded | ImageDeleted | ImageLabelled | PhotoFound | PhotoLost | StarsRead
CodeEdit = CodeNamed | CodesMerged | CodeDeleted
LetterEvent = Refused | LetterDropped | LettersErased
LibraryEvent = ImageEvent | FolderAdded | FileImported | Selected | CodeEdit | LetterEvent
Event = RatingEvent | LibraryEvent


def teaches_codes(event: Event) -> bool:
    """A message holds only events that do, or only events that do not."""
    return isinstance(event, Selected | CodeEdit)


def pack_vector(vector: Floats) -> bytes:
    return vector.astype("<f4").tobytes()


def unpack_vector(packed: bytes) -> Floats:
    return np.frombuffer(packed, "<f4")
