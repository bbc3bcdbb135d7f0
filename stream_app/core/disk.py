"""Why a folder cannot be written to. SQLite reports most such causes only as "disk I/O error"."""

import errno
import os
import sys
import tempfile
from pathlib import Path

FULL = "the disk is full; make room on it"
READ_ONLY = "the disk is read-only; mount it for writing"
FORBIDDEN = "the folder is read-only for this user; check its owner and permissions"
SIZE_LIMIT = "the disk is full as far as the limit on a file's size goes; raise `ulimit -f`"

_PROBE_BYTES = 64 * 1024
_CAUSES: dict[int | None, str] = {
    errno.ENOSPC: FULL,
    errno.EDQUOT: FULL,
    errno.EFBIG: SIZE_LIMIT,
    errno.EROFS: READ_ONLY,
    errno.EACCES: FORBIDDEN,
    errno.EPERM: FORBIDDEN,
}


def cause_of(error: OSError) -> str:
    """The cause of a failed write, with its remedy where there is a usual one."""
    return _CAUSES.get(error.errno) or error.strerror or str(error)


def write_fault(folder: Path) -> str | None:
    """What keeps a small file from being written to the folder now, if anything."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(os.urandom(_PROBE_BYTES))  # Zeros would take no room on a disk that compresses.
    except OSError as error:
        return cause_of(error)
    return None


def has_size_limit() -> bool:
    """Whether this process may write files only up to some size."""
    if sys.platform == "win32":
        return False
    import resource

    return resource.getrlimit(resource.RLIMIT_FSIZE)[0] != resource.RLIM_INFINITY


def sync_folder(folder: Path) -> None:
    """Makes the names in a folder durable."""
    if sys.platform != "win32":  # which cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
