"""The events by which a library remembers its photo folders. They belong to one machine, so no archive has them."""

from stream_app.core.records import Record


class FolderAdded(Record, frozen=True, kw_only=True, tag="folder"):
    """A photo folder, and the prefix that its photos' ids get."""

    path: bytes
    prefix: str


class FolderWatched(Record, frozen=True, kw_only=True, tag="folder_watched"):
    """A folder to watch, with the rules for its stars and the patterns of what is `excluded` from it."""

    path: bytes
    user: str
    unstarred_low: bool | None = None
    is_guess: bool = False
    excluded: tuple[bytes, ...] = ()


class FolderForgotten(Record, frozen=True, kw_only=True, tag="folder_forgotten"):
    """The end of the watch on a folder."""

    path: bytes


class CopiesMade(Record, frozen=True, kw_only=True, tag="copies_made"):
    """A folder into which a command copies the images with these keys."""

    path: bytes
    keys: tuple[int, ...]


FolderEvent = FolderAdded | FolderWatched | FolderForgotten | CopiesMade
