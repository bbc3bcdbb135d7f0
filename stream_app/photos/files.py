"""A file as a scan sees it, without opening it."""

from pathlib import Path
from typing import NamedTuple


class File(NamedTuple):
    """A file's path, its size, and the times of its last change in nanoseconds.

    A program can put `modified` back, but not `changed`, which is the system's ctime.
    """

    path: Path
    size: int
    modified: int
    changed: int = 0


def file_at(path: Path) -> File | None:
    """The file that is at a path now, if there is one."""
    try:
        status = path.stat()
    except OSError:
        return None
    return File(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
