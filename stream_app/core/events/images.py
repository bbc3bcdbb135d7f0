"""The events of images and of their files."""

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.core.fields import Value
from stream_app.core.photos import FileStars, Shot
from stream_app.core.records import Record
from stream_app.core.versions import Write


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
    is_table_row: bool = False  # of a table without times

    @property
    def is_untimed(self) -> bool:
        return self.is_table_row or self.time == self.arrived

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
    format 1 did not keep it. `is_guess` means that nobody has yet said whose the stars are. The `keywords` have
    become tags; earlier formats did not read them.
    """

    id: str
    stamp: str
    stars: int
    assumed: int = 0
    given: int = 0
    files: dict[str, FileStars] | None = None
    is_guess: bool = False
    keywords: tuple[str, ...] | None = None


PhotoEvent = PhotoFound | PhotoLost | PhotoMeasured | StarsRead
ImageEvent = ImageAdded | ImageDeleted | ImageLabelled | PhotoEvent | UploadRemoved


def pack_vector(vector: Floats) -> bytes:
    return vector.astype("<f4").tobytes()


def unpack_vector(packed: bytes) -> Floats:
    return np.frombuffer(packed, "<f4")
