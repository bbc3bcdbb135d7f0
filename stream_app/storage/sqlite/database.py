"""One SQLite file, shared by threads: many readers and one writer at a time."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from importlib.resources import files
from pathlib import Path

from stream_app.core.errors import SetupError, UnavailableError
from stream_app.storage.sqlite.faults import describe

USUAL_PAGE_SIZE = 4096


def schema(name: str) -> str:
    return (files("stream_app.storage.sqlite") / "sql" / f"{name}.sql").read_text(encoding="utf-8")


class Database:
    """The connections to one file.

    `if_damaged` is the remedy that an error gives when the file is damaged. Only a new file takes the `page_size`.
    The writer caches so many `megabytes` of pages.
    """

    def __init__(
        self,
        path: Path,
        tables: str,
        *,
        if_damaged: str,
        durable: bool = True,
        page_size: int = USUAL_PAGE_SIZE,
        megabytes: int = 2,
    ) -> None:
        self._path = path
        self._if_damaged = if_damaged
        self._durable = durable
        self._idle: list[sqlite3.Connection] = []
        self._write_lock = threading.Lock()
        opened = ExitStack()
        try:
            self._writer = opened.enter_context(closing(self._connect()))
            self._writer.execute(f"PRAGMA page_size = {page_size}")
            self._writer.execute("PRAGMA journal_mode = WAL")
            self._writer.execute(f"PRAGMA cache_size = {-1024 * megabytes}")
            # Without syncs that is cheap, and a short write-ahead log is written over instead of taking new memory.
            self._writer.execute(f"PRAGMA wal_autocheckpoint = {4000 if durable else 200}")
            self._writer.execute("PRAGMA journal_size_limit = 67108864")
            self._writer.execute("PRAGMA secure_delete = ON")
            self._writer.execute("PRAGMA temp_store = MEMORY")  # A temporary file would not be wiped.
            self._writer.executescript(tables)
        except sqlite3.DatabaseError as error:
            opened.close()
            raise SetupError(f"{path} cannot be opened: {describe(path, error, if_damaged)}") from error

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._reporting():
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._connect()
            try:
                yield connection
            finally:
                self._idle.append(connection)

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction, committed unless the block raises."""
        with self._write_lock, self._reporting(), self._writer:
            self._writer.execute("BEGIN IMMEDIATE")
            yield self._writer

    def write(self, statement: str, values: Sequence[object]) -> int:
        """Commits one statement, and returns the number of rows that it changed."""
        with self._write_lock, self._reporting():
            return self._writer.execute(statement, values).rowcount

    def checkpoint(self) -> None:
        """Copies the write-ahead log back between two writes, so that none of them has much of that to do.

        In SQLite 3.7.0 to 3.51.2, a checkpoint beside another connection's commit can corrupt the file.
        """
        with self._write_lock, self._reporting():
            self._writer.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def shrink(self) -> None:
        """Frees the pages that the writer holds in memory."""
        self.write("PRAGMA shrink_memory", ())

    def scrub(self, tables: Iterable[str]) -> None:
        """Leaves no trace in the files of rows that were deleted from these tables.

        `secure_delete` zeroes a row where it is, but not the copies that it left behind as pages were split.
        """
        with self.writing() as sql:
            for table in tables:
                for statement in schema("rewrite").format(table=table).split(";"):
                    sql.execute(statement)
        with self._write_lock, self._reporting():
            if self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise UnavailableError(f"{self._path.name}: another program is reading it; close that program")

    def close(self) -> None:
        with self._write_lock:
            for connection in (*self._idle, self._writer):
                connection.close()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path, timeout=30, isolation_level=None, check_same_thread=False)
        connection.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'OFF'}")
        # On macOS a plain fsync stops at the drive's cache.
        connection.execute(f"PRAGMA fullfsync = {int(self._durable)}")
        return connection

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if type(error) not in (sqlite3.DatabaseError, sqlite3.OperationalError):
                raise  # The other subclasses are faults in the statement.
            raise UnavailableError(f"{self._path.name}: {describe(self._path, error, self._if_damaged)}") from error
