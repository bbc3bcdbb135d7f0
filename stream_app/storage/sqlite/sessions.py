"""The file of open sessions. It is disposable, so a damaged session is forgotten and a damaged file is replaced."""

import logging
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

from stream_app.core import disk
from stream_app.core.errors import SetupError
from stream_app.storage.sqlite.database import Database, schema
from stream_app.storage.sqlite.faults import files_of, is_sound

_SCHEMA = "SELECT CAST(sql AS BLOB) FROM sqlite_master ORDER BY name"

logger = logging.getLogger(__name__)


def open_sessions(path: Path) -> Database:
    if path.exists() and not is_sound(path, _has_sound_rows):
        try:
            for file in files_of(path):
                file.unlink(missing_ok=True)
        except OSError as error:
            raise SetupError(f"{path} is damaged, and cannot be replaced: {disk.cause_of(error)}") from error
        logger.warning("%s is damaged, and is started afresh. The searches that were open have ended", path)
    return Database(path, schema("kept"), durable=False, if_damaged="restart Eyeful, which replaces this file")


def with_checksum(name: str, value: bytes) -> bytes:
    return zlib.crc32(value, zlib.crc32(name.encode())).to_bytes(4) + value


def verified(name: str, stored: object) -> bytes | None:
    """The value that `with_checksum` was given, unless it has changed since."""
    if isinstance(stored, bytes) and stored == with_checksum(name, stored[4:]):
        return stored[4:]
    return None


def _has_sound_rows(sql: sqlite3.Connection) -> bool:
    with closing(sqlite3.connect(":memory:")) as new:
        new.executescript(schema("kept"))
        if sql.execute(_SCHEMA).fetchall() != new.execute(_SCHEMA).fetchall():
            return False
    return sql.execute("SELECT kept FROM total").fetchall() == sql.execute("SELECT count(*) FROM kept").fetchall()
