"""Writing to a disk: whole files or none, and why a write has failed."""

import errno
import hashlib
import os
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePath
from typing import BinaryIO
from urllib.parse import quote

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

IN_THE_CLOUD = "it is only in the cloud; have it kept on this device, or pass --exclude"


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


@contextmanager
def open_atomically(
    path: Path, *, draft: Path | None = None, permissions: int = 0o666, sync: bool = True
) -> Iterator[BinaryIO]:
    """A new file that replaces `path` when the block ends, or is removed if the block fails.

    The default `draft` has a fixed name, so the next write clears what a crash left. Writers that may run at the same
    time each need a `unique_draft`. `sync` makes the content durable; `disk.sync_folder` does that for the name.
    """
    draft = draft or path.with_name(f"{path.name}.partial")
    draft.unlink(missing_ok=True)
    try:
        with open(draft, "x+b", opener=partial(os.open, mode=permissions)) as file:
            yield file
            if sync:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        with suppress(OSError):  # The first error is the one to report.
            draft.unlink()
        raise


def write_atomically(path: Path, content: bytes, *, draft: Path | None = None, sync: bool = True) -> None:
    with open_atomically(path, draft=draft, sync=sync) as file:
        file.write(content)


def unique_draft(folder: Path) -> Path:
    """A name in `folder` that no other writer uses."""
    return folder / f".{uuid.uuid4().hex}.partial"


def digest_of(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def is_in_the_cloud(status: os.stat_result) -> bool:
    """Whether a file is a placeholder of OneDrive's, iCloud's or the like, which reading would download."""
    on_windows = getattr(status, "st_file_attributes", 0) & 0x441000  # offline, or recalled on opening or on access
    return bool(on_windows or getattr(status, "st_flags", 0) & 0x40000000)  # macOS's SF_DATALESS


def read_local(file: Path) -> bytes:
    """A file's content, unless that would have to be downloaded."""
    if is_in_the_cloud(file.stat()):
        raise OSError(errno.ENODATA, IN_THE_CLOUD, str(file))
    return file.read_bytes()


def sqlite_uri(path: PurePath) -> str:
    """An absolute path's URI for SQLite, which takes a share's server only as part of the path.

    >>> from pathlib import PureWindowsPath
    >>> sqlite_uri(PureWindowsPath("//nas/photos/a b.db")), sqlite_uri(PureWindowsPath("C:/a.db"))
    ('file:////nas/photos/a%20b.db', 'file:///C:/a.db')
    """
    return "file://" + ("" if path.as_posix().startswith("/") else "/") + quote(os.fsencode(path.as_posix()), "/:")
