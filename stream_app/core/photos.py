"""What the log and the store hold of photos: their shots, their files' stars, and their folders."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from stream_app.core.records import CompactRecord, Record

MINIATURE_SIDE = 24
PLAIN, WITH_FACES = 1, 2

Stops = Annotated[float, Meta(ge=-64, le=64)]
Share = Annotated[float, Meta(ge=0, le=1)]
Junk = Literal["", "screenshot", "document", "accident", "nothing in focus"]


class Face(NamedTuple):
    """A face's centre and width in pixels, and its more open eye's height over its width."""

    x: float
    y: float
    width: float
    openness: float


class Craft(Record, frozen=True):
    """What a photo's pixels say of how it was made.

    `focus` is the log2 of fine detail over coarse detail in the sharpest parts, and `edges` that at the strongest
    edges, however faint. `subject` is the log2 of the crispness of the bold outlines near the middle, `steadiness` that
    in their worst direction, and `face` that of the main faces, whose `eyes` have these heights over their widths.
    `highlights` and `mean` are shares of white. `clipped` is a share of the pixels,
    `flatness` the share that equal their neighbour, and `paper` the share that are pale and colourless.
    """

    focus: Stops
    subject: Stops
    steadiness: Stops
    edges: Stops
    highlights: Annotated[float, Meta(ge=0.001, le=1)]
    mean: Share
    clipped: Share
    flatness: Share
    paper: Share
    face: Stops | None = None
    eyes: tuple[float, ...] = ()


class Shot(Record, frozen=True, omit_defaults=True):
    """A photo's craft, and how it was taken.

    `outline` is a perceptual hash, which a smaller or recompressed copy nearly keeps. `pixels` is the size of the
    file's picture. `taken` is in seconds since 1970 on the camera's clock, which knows no time zone. The exposure
    took `seconds`. Its `bias` is in stops, as is `light`: what the shutter, aperture and ISO let in.
    `miniature` is the picture in a few grey pixels, by which a crop of it is known. `body` tells two cameras of one
    model apart. The `method` is 0 for an earlier release's measures, and otherwise `PLAIN` or `WITH_FACES`.
    """

    craft: Craft
    junk: Junk
    outline: Annotated[int, Meta(ge=0, le=2**63 - 1)]
    pixels: Annotated[int, Meta(ge=0, le=2**62)]
    taken: Annotated[float, Meta(ge=-62_135_596_800, le=253_402_300_799.999)] | None = None
    camera: str = ""
    seconds: float | None = None
    bias: float | None = None
    light: float | None = None
    miniature: Annotated[bytes, Meta(min_length=MINIATURE_SIDE**2, max_length=MINIATURE_SIDE**2)] | None = None
    body: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    method: Annotated[int, Meta(ge=0, le=100)] = 0


REJECTED = -1
UNRATED = 0
# The stars that a flag stands for, on a photo that has none.
PICKED = 4
FAVOURITE = 5


class FileStars(CompactRecord, frozen=True):
    """What one file says.

    `rating` is from -1 to 5, and `flag` is 0, `PICKED` or `FAVOURITE`. `written` is the rating that Eyeful last wrote
    into it: a copy of a person's own, unless it was `predicted`.
    """

    rating: int | None = None
    flag: int = 0
    written: int | None = None
    predicted: bool = False
    from_darktable: bool = False

    @property
    def is_as_written(self) -> bool:
        return self.written is not None and self.rating == self.written

    @property
    def is_prediction(self) -> bool:
        return self.is_as_written and self.predicted

    @property
    def may_be_default(self) -> bool:
        """Whether it may be the one star that darktable gives every photo as it imports it."""
        return self.from_darktable and self.rating == 1


class FolderAdded(Record, frozen=True, kw_only=True, tag="folder"):
    """A photo folder, and the prefix that its photos' ids get."""

    path: bytes
    prefix: str


class FolderWatched(Record, frozen=True, kw_only=True, tag="folder_watched"):
    """A folder to watch, with the rules for its stars and the patterns of what is `excluded` from it.

    `included` are the paths whose removal was taken back, which no archive removes again.
    """

    path: bytes
    user: str
    unstarred_low: bool | None = None
    is_guess: bool = False
    excluded: tuple[bytes, ...] = ()
    included: tuple[bytes, ...] = ()


class FolderForgotten(Record, frozen=True, kw_only=True, tag="folder_forgotten"):
    """The end of the watch on a folder."""

    path: bytes


class CopiesMade(Record, frozen=True, kw_only=True, tag="copies_made"):
    """A folder into which a command copies the images with these keys."""

    path: bytes
    keys: tuple[int, ...]


class FileLeft(Record, frozen=True, kw_only=True, tag="file_left"):
    """The time at which a scan missed an image's file. It is 0 if the file is still there, and only taken out."""

    key: int
    time: int


class SampleFile(CompactRecord, frozen=True):
    """A file by which a folder is recognized. Its `path` starts at the folder."""

    path: bytes
    size: int
    digest: str


class FolderRestored(Record, frozen=True, kw_only=True, tag="folder_restored"):
    """A folder that an archive's library watched, with the patterns of what was `excluded` from it.

    Its old `path` is never read. Once a folder with the files of its `sample` is named and has the patterns, it
    `is_found`.
    """

    path: bytes
    excluded: tuple[bytes, ...] = ()
    sample: tuple[SampleFile, ...] = ()
    is_found: bool = False


FolderEvent = FolderAdded | FolderWatched | FolderForgotten | CopiesMade | FileLeft | FolderRestored
