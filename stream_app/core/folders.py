"""The events by which a library remembers its photo folders. An archive has only `FolderRestored`."""

from stream_app.core.records import CompactRecord, Record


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
