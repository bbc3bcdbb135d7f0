"""The file of open sessions. It is disposable, so a damaged session is forgotten and a damaged file is replaced."""

import logging
import sqlite3
import time
import zlib
from contextlib import closing
from pathlib import Path

from stream_app.core import disk
from stream_app.core.errors import SetupError
from stream_app.storage.sqlite.database import Database, schema
from stream_app.storage.sqlite.faults import files_of, is_sound

LINGER = 10  # seconds for which an expired session may stay on the disk
PAGE_SIZE = 1024  # Opening a session writes a page of the table, of each index and of the count.

_SCHEMA = "SELECT CAST(sql AS BLOB) FROM sqlite_master ORDER BY name"
_PUT = "INSERT INTO kept VALUES (?1, ?2, ?3) ON CONFLICT (name) DO UPDATE SET value = ?2, expires = ?3"
_FORGET = "DELETE FROM kept WHERE rowid IN (SELECT rowid FROM kept WHERE expires <= ? LIMIT 200)"
_SWAP = "UPDATE kept SET value = ?2, expires = ?3 WHERE name = ?1 AND value = ?4 AND expires > ?5"

logger = logging.getLogger(__name__)


class SqliteSessionStore:
    """A `SessionStore` in a SQLite file that is never synced. Each value carries a checksum."""

    def __init__(self, path: Path) -> None:
        self._database = _open(path)

    def put(self, id_: str, value: bytes, seconds: float, replacing: bytes | None = None) -> bool:
        now = time.time()
        row = id_, _with_checksum(id_, value), now + seconds
        if replacing:
            return bool(self._database.write(_SWAP, (*row, _with_checksum(id_, replacing), now)))
        return bool(self._database.write(_PUT, row))

    def get(self, id_: str) -> bytes | None:
        with self._database.reading() as sql:
            query = "SELECT value FROM kept WHERE name = ? AND expires > ?"
            rows = sql.execute(query, (id_, time.time())).fetchall()
        return _verified(id_, rows[0][0]) if rows else None

    def count(self) -> int:
        with self._database.reading() as sql:
            query = "SELECT kept - (SELECT count(*) FROM kept WHERE expires <= ?) FROM total"
            return int(sql.execute(query, (time.time(),)).fetchall()[0][0])

    def forget_expired(self) -> None:
        """Wipes expired sessions from the disk."""
        now = time.time()
        with self._database.reading() as sql:
            if not sql.execute("SELECT 1 FROM kept WHERE expires < ? LIMIT 1", (now - LINGER,)).fetchall():
                return
        while self._database.write(_FORGET, (now,)):
            time.sleep(0.001)  # A search that waits to store its session gets its turn.
        self._database.scrub([])

    def close(self) -> None:
        self._database.close()


def _open(path: Path) -> Database:
    if path.exists() and not is_sound(path, _has_sound_rows):
        try:
            for file in files_of(path):
                file.unlink(missing_ok=True)
        except OSError as error:
            raise SetupError(f"{path} is damaged, and cannot be replaced: {disk.cause_of(error)}") from error
        logger.warning("%s is damaged, and is started afresh. The searches that were open have ended", path)
    remedy = "restart Eyeful, which replaces this file"
    return Database(path, schema("kept"), durable=False, if_damaged=remedy, page_size=PAGE_SIZE)


def _with_checksum(name: str, value: bytes) -> bytes:
    return zlib.crc32(value, zlib.crc32(name.encode())).to_bytes(4) + value


def _verified(name: str, stored: object) -> bytes | None:
    """The value that `_with_checksum` was given, unless it has changed since."""
    if isinstance(stored, bytes) and stored == _with_checksum(name, stored[4:]):
        return stored[4:]
    return None


def _has_sound_rows(sql: sqlite3.Connection) -> bool:
    with closing(sqlite3.connect(":memory:")) as new:
        new.executescript(schema("kept"))
        if sql.execute(_SCHEMA).fetchall() != new.execute(_SCHEMA).fetchall():
            return False
    return sql.execute("SELECT kept FROM total").fetchall() == sql.execute("SELECT count(*) FROM kept").fetchall()
