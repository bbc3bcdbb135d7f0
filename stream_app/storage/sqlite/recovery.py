"""The repair of a SQLite log that is lost, damaged or out of step with its store, before it is opened."""

import logging
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path

from stream_app.core import disk
from stream_app.core.errors import SetupError
from stream_app.storage.log import POSSIBLE_LOSS
from stream_app.storage.sqlite.database import schema
from stream_app.storage.sqlite.faults import READ_ERRORS, describe, files_of, is_damage, is_sound, read_only
from stream_app.storage.sqlite.log import INSERT, PAGE_SIZE, SET_ASIDE, MessageRow
from stream_app.storage.sqlite.salvage import salvage

Offsets = Mapping[int, int]
"""An offset for each partition."""

logger = logging.getLogger(__name__)


def mend_log(folder: Path, learned: Offsets) -> None:
    """Leaves a sound log that goes on from the `learned` offsets. The caller holds the folder's lock.

    The old files stay in place until the new one is whole, so a crash or a full disk on the way loses nothing.
    """
    log = folder / "log.db"
    mended = folder / "log.mended"
    scratch = folder / "log.mending"
    try:
        shutil.rmtree(scratch, ignore_errors=True)
        if not mended.exists():
            damaged = _is_damaged(log)
            fault = "is damaged" if damaged else _mismatch(log, learned)
            if not fault:
                return
            scratch.mkdir(mode=0o700)
            kept = _rebuild(scratch / log.name, salvage(log, scratch), learned)
            aside = f" The old file is in {_set_aside(log)} until a user is next erased." if damaged else ""
            (scratch / log.name).replace(mended)
            disk.sync_folder(folder)
            logger.warning("%s %s. %s; %d could be read, and are kept.%s", log, fault, POSSIBLE_LOSS, kept, aside)
        for file in files_of(log):
            file.unlink(missing_ok=True)
        disk.sync_folder(folder)
        mended.replace(log)
        disk.sync_folder(folder)
    except OSError as error:
        raise SetupError(f"{log} cannot be mended: {disk.cause_of(error)}") from error
    except sqlite3.Error as error:
        raise SetupError(f"{log} cannot be mended: {describe(log, error, 'move it away')}") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _is_damaged(log: Path) -> bool:
    if not _size(log):
        return _size(files_of(log)[0]) > 0  # SQLite would delete this write-ahead log, with the events in it.
    return not is_sound(log, _has_sound_rows) or _has_stale_wal(log)


def _has_sound_rows(sql: sqlite3.Connection) -> bool:
    if not _has_tables(sql):
        return True
    with closing(sqlite3.connect(":memory:")) as new:
        new.text_factory = bytes
        new.executescript(schema("log"))
        expected = _columns(new)
    if _columns(sql) not in (expected, expected[:-1]):  # The last is the checksum, which an older log lacks.
        return False
    numbers = [number for row in _ends(sql).items() for number in row]
    rows = (MessageRow(*columns) for columns in sql.execute("SELECT * FROM messages"))
    return all(isinstance(number, int) for number in numbers) and all(row.is_whole() for row in rows)


def _columns(sql: sqlite3.Connection) -> list[tuple[object, ...]]:
    return [column for table in ("ends", "messages") for column in sql.execute(f"PRAGMA table_info({table})")]


def _has_stale_wal(log: Path) -> bool:
    """Whether the write-ahead log is older than the file. SQLite would lay it over the file all the same."""
    if not _size(files_of(log)[0]):
        return False
    try:
        with closing(read_only(log, with_wal=False)) as sql:
            alone = _ends(sql)
    except READ_ERRORS as error:
        if is_damage(error):  # Without its newest pages, a sound file need not be readable.
            return False
        raise
    with closing(read_only(log)) as sql:
        together = _ends(sql)
    return any(isinstance(end, int) and end > together.get(partition, 0) for partition, end in alone.items())


def _mismatch(log: Path, learned: Offsets) -> str | None:
    """The way in which a sound log fails to hold exactly the events from the store's offsets to its own ends."""
    if not learned:
        return None  # The library is new, or it is the store that is lost, which `open_library` refuses.
    if not _size(log):
        return "is missing"
    with closing(read_only(log)) as sql:
        if not _has_tables(sql):
            return "is empty"
        ends = _ends(sql)
        for partition in {*learned, *ends}:
            offset = learned.get(partition, 0)
            end = ends.get(partition, 0)
            if end < offset:
                return "is older than the store"
            query = "SELECT total(events) FROM messages WHERE part = ? AND position > ?"
            if sql.execute(query, (partition, offset)).fetchone()[0] != end - offset:
                return "lacks events that the store has not learned"
    return None


def _rebuild(path: Path, rows: Iterable[MessageRow], learned: Offsets) -> int:
    """Writes a log with those of the rows that are not learned, and returns the number of their events."""
    unlearned = {(row.partition, row.offset): row for row in rows if row.offset > learned.get(row.partition, 0)}
    ends = dict(learned)
    with closing(sqlite3.connect(path)) as sql, sql:
        sql.execute(f"PRAGMA page_size = {PAGE_SIZE}")
        sql.executescript(schema("log"))
        for (partition, offset), row in sorted(unlearned.items()):
            # A message stands for the lost events before it too, so that the offsets have no gap.
            sql.execute(INSERT, MessageRow.of(partition, offset, offset - ends.get(partition, 0), row.payload))
            ends[partition] = offset
        sql.executemany("INSERT INTO ends VALUES (?, ?)", [row for row in ends.items() if row[1]])
    return sum(row.events for row in unlearned.values())


def _set_aside(log: Path) -> Path:
    """Copies the files to a new folder that only its owner can read."""
    aside = Path(tempfile.mkdtemp(prefix=f"{SET_ASIDE}{time.strftime('%Y%m%d')}-", dir=log.parent))
    try:
        for file in log, files_of(log)[0]:
            if file.exists():
                shutil.copyfile(file, aside / file.name)
    except OSError:
        shutil.rmtree(aside)
        raise
    return aside


def _has_tables(sql: sqlite3.Connection) -> bool:
    """Whether the log has tables. It has none if the process that made it ended at once."""
    return bool(sql.execute("SELECT 1 FROM sqlite_master").fetchall())


def _ends(sql: sqlite3.Connection) -> dict[int, int]:
    return dict(sql.execute("SELECT part, position FROM ends"))


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except FileNotFoundError:
        return 0
