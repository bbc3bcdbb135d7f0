"""The system's notifications of changes in the photo folders."""

import logging
import os
from collections.abc import Collection, Generator
from contextlib import suppress
from pathlib import Path

import watchfiles

from stream_app.photos.folders import is_picture
from stream_app.photos.not_photos import is_not_a_photo
from stream_app.photos.scope import Scope

# Changes are handed over once there has been none for so many milliseconds, or at the latest after so many.
QUIET = 200
LONGEST_WAIT = 2000
# A file's stars are read in the light of its neighbours', in a folder of up to so many files.
MOST_NEIGHBOURS = 5000

logger = logging.getLogger(__name__)
logging.getLogger("watchfiles").setLevel(logging.WARNING)


class Notifications:
    """A subscription to some folders. Changes gather in the background until they are asked for."""

    def __init__(self) -> None:
        self._inodes: dict[Path, tuple[int, int]] = {}
        self._changes: Generator[set[tuple[watchfiles.Change, str]], None, None] | None = None

    def follow(self, folders: Collection[Path]) -> bool:
        """Subscribes to those of the folders that are there. Returns whether they are other ones than before."""
        inodes = {}
        for folder in folders:
            with suppress(OSError):
                status = folder.stat()
                inodes[folder] = status.st_dev, status.st_ino
        if inodes == self._inodes:
            return False
        self.close()
        self._inodes = inodes
        outermost = [folder for folder in inodes if not inodes.keys() & folder.parents]
        if outermost:
            self._changes = watchfiles.watch(
                *outermost,
                watch_filter=None,  # With a filter it would not return while some other file keeps changing.
                step=QUIET,
                debounce=LONGEST_WAIT,
                rust_timeout=1,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            )
            self._next()  # The subscription begins with the first request.
        return True

    def changed(self) -> Scope | None:
        """What has changed since the last call, if anything has."""
        paths = {Path(path) for change, path in self._next() if self._matters(change, path)}
        files = {path for path in paths if not path.is_dir()}
        for folder in {file.parent for file in files}:
            with suppress(OSError):
                names = os.listdir(folder)  # noqa: PTH208
                files.update(folder / name for name in names if len(names) <= MOST_NEIGHBOURS)
        # What has gone may have been a folder.
        return Scope([path for path in paths if not path.is_file()], files) if paths else None

    def close(self) -> None:
        if self._changes:
            self._changes.close()
        self._changes = None
        self._inodes = {}

    def _next(self) -> set[tuple[watchfiles.Change, str]]:
        try:
            return next(self._changes) if self._changes else set()
        except (OSError, RuntimeError) as error:
            logger.warning("The system does not tell of changes in the folders, so only scans find them: %s", error)
            self._changes = None
            return set()

    def _matters(self, change: watchfiles.Change, name: str) -> bool:
        path = Path(name)
        folder = next((each for each in path.parents if each in self._inodes), path)
        if is_not_a_photo(path.relative_to(folder)):
            return False
        if path.is_dir():
            return change != watchfiles.Change.modified
        with suppress(OSError):
            return path.suffix.lower() in (".xmp", ".json") or not path.exists() or is_picture(path)
        return False
