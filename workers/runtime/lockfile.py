"""The lock by which one process at a time holds a data folder, and the files that say how to reach that process."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from stream_app.core.errors import SetupError


@contextmanager
def hold_lock(data: Path) -> Iterator[None]:
    """Locks the data folder until the block ends."""
    try:
        lock = FileLock(data / "lock", timeout=0.5).acquire()
    except Timeout:
        raise SetupError(
            f"the library in {data} is open in another process; stop that one, or start another with --data"
        ) from None
    with lock:
        withdraw(data)
        yield


def announce(data: Path, address: str) -> None:
    """Records where this process answers, for commands to find."""
    with suppress(OSError):  # A full disk must not keep the service from answering.
        (data / "address").write_text(address)


def share_key(data: Path, key: str) -> None:
    """Records a key that this process has made up, in a file that only its own user can read."""
    with suppress(OSError), os.fdopen(os.open(data / "key", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(key)


def private_key(data: Path) -> str | None:
    """The key that the folder's service has made up, if it has and this user may read it."""
    try:
        return (data / "key").read_text()
    except (FileNotFoundError, PermissionError):
        return None


def withdraw(data: Path) -> None:
    """Removes the address and the key."""
    (data / "address").unlink(missing_ok=True)
    (data / "key").unlink(missing_ok=True)


def running_at(data: Path) -> str | None:
    """The address of the service that holds the folder, if one does.

    The lock is checked too, as an address left by a process that has ended may now be another program's.
    """
    if (data / "address").exists() and is_held(data):
        return (data / "address").read_text()
    return None


def is_held(data: Path) -> bool:
    """Whether a process holds the folder. It writes nothing, so the disk may be read-only."""
    try:
        if sys.platform == "win32":
            with FileLock(data / "lock", timeout=0):
                return False
        import fcntl

        with (data / "lock").open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, Timeout):
        return True
    except (FileNotFoundError, PermissionError):
        return False
    return False
