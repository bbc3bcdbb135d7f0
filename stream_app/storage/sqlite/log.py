"""The log in a SQLite file."""

import shutil
import threading
import zlib
from collections import defaultdict, deque
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from stream_app.core.errors import UnavailableError
from stream_app.storage.log import Entry, Message
from stream_app.storage.sqlite.compression import compressed, decompressed
from stream_app.storage.sqlite.database import Database, schema

SET_ASIDE = "log.damaged-"  # how the names of the folders begin that hold damaged logs
INSERT = "INSERT INTO messages VALUES (?, ?, ?, ?, ?)"
FEW_ROWS = 16
# An append writes at least three pages, however short it is. The schema must fit in the first, for a salvage.
PAGE_SIZE = 1024

# It is temporary, so that the file's schema stays as a repair expects it. A scrub inserts old messages again.
_KEEP_ENDS = """
CREATE TEMP TRIGGER keep_ends AFTER INSERT ON main.messages BEGIN
    INSERT INTO ends VALUES (NEW.part, NEW.position)
    ON CONFLICT (part) DO UPDATE SET position = max(position, NEW.position);
END
"""
_IF_DAMAGED = "restart Eyeful, which mends the log"


class MessageRow(NamedTuple):
    """A message as it is stored. SQLite checks the structure of its pages, but not what they hold."""

    partition: int
    offset: int
    events: int
    payload: bytes
    checksum: int | None = None

    @classmethod
    def of(cls, partition: int, offset: int, events: int, payload: bytes) -> Self:
        numbers = b"%d %d %d" % (partition, offset, events)
        return cls(partition, offset, events, payload, zlib.crc32(payload, zlib.crc32(numbers)))

    def is_whole(self) -> bool:
        """Whether the row is undamaged. One without a checksum must be a list of as many events as it says."""
        if [type(column) for column in self[:4]] != [int, int, int, bytes]:
            return False
        if self.checksum is not None:
            return self == self.of(*self[:4])
        try:
            return len(msgspec.msgpack.decode(self.payload, type=list)) == self.events
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return False


class SqliteLog:
    """A `Log` in a SQLite file. It must be the only one open on its folder, as it keeps the ends in memory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._database = Database(folder / "log.db", schema("log"), if_damaged=_IF_DAMAGED, page_size=PAGE_SIZE)
        with self._database.reading() as sql:
            columns = sql.execute("PRAGMA table_info(messages)").fetchall()
        if len(columns) < len(MessageRow._fields):
            with self._database.writing() as sql:
                sql.execute("ALTER TABLE messages ADD COLUMN checksum INTEGER")
        self._database.write(_KEEP_ENDS, ())
        self._appended: dict[int, threading.Event] = defaultdict(threading.Event)
        self._appending = threading.Lock()
        self._waiting: deque[tuple[Sequence[Message], Future[dict[int, int]]]] = deque()
        with self._database.reading() as sql:
            self._ends: dict[int, int] = dict(sql.execute("SELECT part, position FROM ends"))

    def append(self, messages: Sequence[Message]) -> dict[int, int]:
        outcome = Future[dict[int, int]]()
        stored = [message._replace(payload=compressed(message.payload)) for message in messages]
        self._waiting.append((stored, outcome))
        with self._appending:
            if not outcome.done():
                self._append_waiting()
        return outcome.result()

    def read(self, partition: int, after: int, limit: int, timeout: float) -> list[Entry]:
        appended = self._appended[partition]
        appended.clear()
        entries = self._next(partition, after, limit)
        if not entries and appended.wait(timeout):
            return self._next(partition, after, limit)
        return entries

    def ends(self) -> dict[int, int]:
        return self._ends.copy()

    def trim(self, partition: int, through: int) -> None:
        with self._database.writing() as sql:
            sql.execute("DELETE FROM messages WHERE part = ? AND position <= ?", (partition, through))

    def scrub(self) -> None:
        """Logs that were set aside go whole, since no user can be picked out of a damaged file."""
        for folder in self._folder.glob(f"{SET_ASIDE}*"):
            shutil.rmtree(folder)
        self._database.scrub(["messages"])

    def close(self) -> None:
        self._database.close()

    def _append_waiting(self) -> None:
        """Appends the messages of all the callers who wait, with one sync, and gives each their outcome."""
        batch = [self._waiting.popleft() for _ in range(len(self._waiting))]
        ends = self._ends.copy()
        receipts: list[dict[int, int]] = [{} for _ in batch]
        rows = []
        for (messages, _), offsets in zip(batch, receipts, strict=True):
            for partition, payload, events, _ in messages:
                offsets[partition] = ends[partition] = ends.get(partition, 0) + events
                rows.append(MessageRow.of(partition, ends[partition], events, payload))
        grown = ends.items() - self._ends.items()
        try:
            self._insert(rows)
        except Exception as error:
            for _, outcome in batch:
                outcome.set_exception(error)
            return
        self._ends = ends
        for partition, _ in grown:
            self._appended[partition].set()
        for (_, outcome), offsets in zip(batch, receipts, strict=True):
            outcome.set_result(offsets)

    def _insert(self, rows: list[MessageRow]) -> None:
        """A few rows take one call of SQLite, since each call hands the interpreter lock to another thread."""
        if 0 < len(rows) <= FEW_ROWS:
            self._database.write(INSERT + ", (?, ?, ?, ?, ?)" * (len(rows) - 1), [*chain(*rows)])
        else:
            with self._database.writing() as sql:
                sql.executemany(INSERT, rows)

    def _next(self, partition: int, after: int, limit: int) -> list[Entry]:
        # A message is not read before `ends` has it, or the store could seem to be ahead of the log.
        end = self._ends.get(partition, 0)
        if end <= after:
            return []
        query = "SELECT * FROM messages WHERE part = ? AND position > ? AND position <= ? ORDER BY position"
        entries = []
        with self._database.reading() as sql, closing(sql.execute(query, (partition, after, end))) as rows:
            for row in map(MessageRow._make, rows):
                if not row.is_whole():
                    raise UnavailableError(f"log.db: a message is damaged; {_IF_DAMAGED}")
                entries.append(Entry(row.offset, decompressed(row.payload)))
                limit -= row.events
                if limit <= 0:
                    break
        return entries
