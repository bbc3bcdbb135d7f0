"""SQLite's errors, told apart: damage to a file, and faults that pass, such as a full disk or a lock."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from stream_app.core import disk
from stream_app.core.disk import sqlite_uri
from stream_app.core.errors import SetupError

# The last two are damage only in a statement that is known to be right for a sound file.
_DAMAGE = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_TOOBIG
_WRITE_VERSION = 18  # the place of that byte in a file's header

READ_ERRORS = sqlite3.DatabaseError, UnicodeDecodeError
"""The second is raised when SQLite's message quotes a damaged schema."""


def describe(path: Path, error: sqlite3.Error, if_damaged: str) -> str:
    """The cause of an error, and the remedy."""
    code = _code(error)
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return f"{error}; {if_damaged}"
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return "another program has locked it; close that program"
    if code == sqlite3.SQLITE_FULL:
        return disk.FULL
    fault = disk.write_fault(path.parent)
    if fault:
        return fault
    if code == sqlite3.SQLITE_IOERR and disk.has_size_limit():
        return disk.SIZE_LIMIT
    if any(file.exists() and not os.access(file, os.R_OK | os.W_OK) for file in files_of(path)):
        return "the file is read-only for this user; check its owner and permissions"
    return f"{error}; check the data folder's disk"


def is_damage(error: Exception) -> bool:
    return isinstance(error, UnicodeDecodeError) or _code(error) in _DAMAGE


def files_of(path: Path) -> tuple[Path, Path, Path]:
    """A database's write-ahead log, that log's index, and the database itself: a safe order to delete them in."""
    return path.with_name(f"{path.name}-wal"), path.with_name(f"{path.name}-shm"), path


def read_only(path: Path, *, with_wal: bool = True) -> sqlite3.Connection:
    """A connection that changes neither the file nor its write-ahead log. Text is read as bytes."""
    mode = "mode=ro" if with_wal else "immutable=1"
    connection = sqlite3.connect(f"{sqlite_uri(path.resolve())}?{mode}", uri=True, timeout=30, isolation_level=None)
    connection.text_factory = bytes
    return connection


def is_sound(path: Path, has_sound_rows: Callable[[sqlite3.Connection], bool]) -> bool:
    """Whether every page of a file is in order, and its rows too. Raises `SetupError` if it cannot be told now."""
    try:
        with path.open("rb") as file:
            header = file.read(_WRITE_VERSION + 1)
        if header[_WRITE_VERSION:] > b"\2":  # SQLite would open the file, and refuse every write.
            return False
        with closing(read_only(path)) as sql:
            return sql.execute("PRAGMA integrity_check(1)").fetchall() == [(b"ok",)] and has_sound_rows(sql)
    except OSError as error:
        raise SetupError(f"{path} cannot be opened: {error.strerror}; check its owner and permissions") from error
    except READ_ERRORS as error:
        if isinstance(error, UnicodeDecodeError) or is_damage(error):
            return False
        raise SetupError(f"{path} cannot be opened: {describe(path, error, '')}") from error


def _code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
