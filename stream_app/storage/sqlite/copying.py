"""Copies of the store and the log, as they were at one moment, that write nothing to their disk."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from stream_app.core.errors import UnavailableError
from stream_app.storage.sqlite.faults import describe, read_only

_FILES = "store.db", "store.db-wal", "log.db", "log.db-wal", "log.mended"
_OFFSETS = "SELECT part, position FROM checkpoints"
_ATTEMPTS = 1000


def copy_closed(source: Path, target: Path) -> None:
    """Copies files that no process has open.

    SQLite could not read them in place without making an index beside them.
    """
    before = _stamps(source)
    for name in before:
        shutil.copyfile(source / name, target / name)
    if _stamps(source) != before:
        raise UnavailableError(f"the library in {source} was opened while it was being copied; try again")


def copy_open(source: Path, target: Path) -> None:
    """Copies files that a service may be writing."""
    try:
        with closing(read_only(source / "store.db")) as store, closing(read_only(source / "log.db")) as log:
            _begin_together(store, log, source)
            for name, connection in ("store.db", store), ("log.db", log):
                with closing(sqlite3.connect(target / name)) as copy:
                    connection.backup(copy)
    except sqlite3.Error as error:
        cause = describe(target / "store.db", error, "stop the service, and try again")
        raise UnavailableError(f"the library cannot be copied to {target.parent}: {cause}") from error


def _begin_together(store: sqlite3.Connection, log: sqlite3.Connection, source: Path) -> None:
    """Begins a read of each with no event learned in between, so that none is in neither."""
    with closing(read_only(source / "store.db")) as newest:
        for _ in range(_ATTEMPTS):
            store.execute("BEGIN")
            offsets = store.execute(_OFFSETS).fetchall()
            log.execute("BEGIN")
            log.execute("SELECT * FROM ends").fetchall()
            if newest.execute(_OFFSETS).fetchall() == offsets:
                return
            store.rollback()
            log.rollback()
    raise UnavailableError(f"the library in {source} changes too fast to be copied; try again")


def _stamps(folder: Path) -> dict[str, tuple[int, int]]:
    stats = {name: (folder / name).stat() for name in _FILES if (folder / name).exists()}
    return {name: (stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()}
