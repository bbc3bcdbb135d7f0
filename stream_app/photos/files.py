"""A file as a scan sees it, and the digest of its content."""

import hashlib
from functools import lru_cache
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


def digest_at(path: Path) -> str:
    """The SHA-256 of a file. It is empty, and so matches nothing, if the file cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


@lru_cache(maxsize=2**16)
def cached_digest(file: File) -> str:
    """A file's SHA-256, which is computed only once until the file changes."""
    return digest_at(file.path)
