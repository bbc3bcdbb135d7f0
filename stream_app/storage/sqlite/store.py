"""The store in SQLite files."""

import threading
from collections.abc import Callable, Iterable, Sequence
from operator import methodcaller
from pathlib import Path

from msgspec import DecodeError
from zstandard import ZstdError

from stream_app.core.errors import FencedError, SetupError, UnavailableError
from stream_app.storage.partitions import FEED_PARTITION, is_rating
from stream_app.storage.sqlite import statements
from stream_app.storage.sqlite.compression import compressed, decompressed
from stream_app.storage.sqlite.database import Database, schema
from stream_app.storage.sqlite.journal import Changes, Tail, record_of, writes_in
from stream_app.storage.sqlite.pinning import pin
from stream_app.storage.sqlite.sessions import SqliteSessionStore
from stream_app.storage.store import Checkpoint, Key, Writes

# The journal is due to be folded when it takes so many bytes. At twice as many, commits wait for that.
FULL_JOURNAL = 50_000_000
ROWS_PER_FOLD = 600  # A commit may have to wait for one such step.
STEPS_PER_CHECKPOINT = 16
RECORDS_PER_SWEEP = 8

_MARK_FOLDED = "REPLACE INTO folded VALUES (0, ?)"
_SWEEP = "DELETE FROM journal WHERE number <= min(?, (SELECT min(number) FROM journal) + ? - 1)"
_IF_DAMAGED = "restore the library from a backup"


class SqliteStore:
    """A `Store` with a SQLite table for each of its tables, and a journal in front of them.

    It must be the only one open on its folder, as it keeps the checkpoints and the journal's rows in memory.
    """

    epoch = 0

    def __init__(self, folder: Path) -> None:
        self._database = Database(folder / "store.db", schema("store"), if_damaged=_IF_DAMAGED, megabytes=16)
        # A file of their own spares sessions a disk sync and a wait behind the learners' commits.
        self.sessions = SqliteSessionStore(folder / "sessions.db")
        self._committing = threading.Lock()
        self._folding = threading.Lock()
        self._visible = threading.Lock()  # A reader sees all of a journalled commit, or none of it.
        self._tails = [Tail()]  # The last takes new commits, and any other is being folded.
        with self._database.reading() as sql:
            self._checkpoints = {row[0]: Checkpoint(*row[1:]) for row in sql.execute("SELECT * FROM checkpoints")}
            self._tables = {name for (name,) in sql.execute("SELECT name FROM sqlite_master")}
            self._folded: int = sql.execute("SELECT coalesce(max(number), 0) FROM folded").fetchall()[0][0]
            unfolded = sql.execute("SELECT number FROM journal WHERE number > ? ORDER BY number", (self._folded,))
            numbers = [number for (number,) in unfolded]
        self._records = self._tended = max(numbers, default=self._folded)
        self._swept = 0  # No record up to this one is left.
        try:
            self._fold_stored(numbers)
        except UnavailableError:  # On a full disk the library can still be read.
            for number in numbers:
                self._tails[0].add(number, *self._stored(number))
        except SetupError:
            self.close()
            raise

    def read(self, table: str, keys: Sequence[Key]) -> dict[Key, bytes]:
        if not (keys and table in self._tables):
            return {}
        newer = self._newer(lambda tail: tail.read(table, keys))
        if not (rest := [key for key in keys if key not in newer] if newer else keys):
            return _updated({}, newer)
        with self._database.reading() as sql:
            return _updated(statements.read(sql, table, rest), newer)

    def scan(self, table: str, groups: Sequence[int] | None = None) -> dict[Key, bytes]:
        if table not in self._tables:
            return {}
        newer = self._newer(lambda tail: tail.scan(table, groups))
        with self._database.reading() as sql:
            return _updated(statements.scan(sql, table, groups), newer)

    def checkpoints(self, of: int | None = None) -> dict[int, Checkpoint]:
        with self._visible:
            return self._checkpoints.copy()

    def commit(self, partition: int, checkpoint: Checkpoint, writes: Writes) -> None:
        record = record_of(writes) if is_rating(partition) or partition == FEED_PARTITION else None
        if record:
            self.fold(beyond=2 * FULL_JOURNAL)
        elif any(self._newer(methodcaller("read", table, list(rows))) for table, rows in writes.items()):
            self.fold()  # The journal's older row would hide this one.
        for table in writes.keys() - self._tables:
            self._create(table)
        prepared = statements.Prepared.of({} if record else writes)
        packed = compressed(record) if record else None
        with self._committing:
            with self._database.writing() as sql:
                stored = sql.execute("SELECT commits FROM checkpoints WHERE part = ?", (partition,)).fetchone()
                if checkpoint.commits != (stored[0] if stored else 0) + 1:
                    raise FencedError(partition)
                sql.execute("REPLACE INTO checkpoints VALUES (?, ?, ?)", (partition, *checkpoint[:2]))
                prepared.run(sql)
                if record:
                    # It takes the pages of a folded record, which are then written once, and not first as zeros.
                    if self._swept < (folded := self._folded) and not sql.execute(_SWEEP, (folded, 1)).rowcount:
                        self._swept = folded
                    self._records += 1
                    sql.execute("INSERT INTO journal VALUES (?, ?)", (self._records, packed))
            with self._visible:
                if record:
                    self._tails[-1].add(self._records, writes, len(record))
                self._checkpoints[partition] = checkpoint

    def fold(self, beyond: int = 0, pause: Callable[[], None] = lambda: None) -> None:
        """Moves the journal's rows into their tables, if they take more than so many bytes.

        Commits go on between its steps, where it calls `pause`. The records count until the last step, so after a crash
        they are read again.
        """
        if sum(tail.size for tail in self._tails) <= beyond:
            return
        with self._folding:
            with self._committing, self._visible:
                if sum(tail.size for tail in self._tails) <= beyond:
                    return
                if self._tails[-1].size:
                    self._tails = [*self._tails, Tail()]
            self._sweep(pause)
            for tail in self._tails[:-1]:
                for step, writes in enumerate(tail.slices(ROWS_PER_FOLD), 1):
                    prepared = statements.Prepared.of(writes)
                    with self._database.writing() as sql:
                        prepared.run(sql)
                    if step % STEPS_PER_CHECKPOINT == 0:
                        self._database.checkpoint()
                    if self._tails[-1].size < 0.9 * FULL_JOURNAL:  # Beyond that, commits would soon wait for it.
                        pause()
                self._database.write(_MARK_FOLDED, (tail.last,))
                self._folded = tail.last
                with self._visible:
                    self._tails = self._tails[1:]
                tail.clear()

    def tend(self, pause: Callable[[], None] = lambda: None) -> None:
        """Does the upkeep that a commit would otherwise have to do. Call it about twice a second."""
        self.fold(FULL_JOURNAL, pause)
        commits, self._tended = self._records - self._tended, self._records
        if not commits:
            self._sweep(pause)
            self._database.shrink()
        elif commits >= STEPS_PER_CHECKPOINT:
            self._database.checkpoint()

    def pin(self, tables: Iterable[str]) -> None:
        """Has these tables keep no copies of their old values, so that `scrub` need not rewrite them."""
        for table in tables:
            pin(self._database, table)

    def scrubbed(self) -> int:
        """The `erasures` of the last `scrub`."""
        with self._database.reading() as sql:
            return int(sql.execute("PRAGMA user_version").fetchall()[0][0])

    def scrub(self, tables: Iterable[str], erasures: int) -> None:
        self.fold()
        self._sweep()
        self._database.scrub(self._tables & {*tables, "journal"})
        with self._database.writing() as sql:
            sql.execute(f"PRAGMA user_version = {erasures:d}")

    def close(self) -> None:
        self._database.close()
        self.sessions.close()

    def _fold_stored(self, numbers: list[int]) -> None:
        """Folds the records that an earlier process left, with one at a time in memory."""
        if numbers:
            with self._database.writing() as sql:
                for number in numbers:
                    statements.Prepared.of(self._stored(number)[0]).run(sql)
                sql.execute(_MARK_FOLDED, numbers[-1:])
            self._folded = numbers[-1]
            self._database.shrink()

    def _sweep(self, pause: Callable[[], None] = lambda: None) -> None:
        """Deletes the folded records whose room no commit has taken."""
        folded = self._folded
        while self._swept < folded and self._database.write(_SWEEP, (folded, RECORDS_PER_SWEEP)):
            pause()
        self._swept = folded

    def _stored(self, number: int) -> tuple[Writes, int]:
        """A record's writes, and its length before compression."""
        with self._database.reading() as sql:
            [(packed,)] = sql.execute("SELECT record FROM journal WHERE number = ?", (number,)).fetchall()
        try:
            record = decompressed(packed)
            return writes_in(record), len(record)
        except (ZstdError, DecodeError) as error:
            raise SetupError(f"store.db: its journal is damaged; {_IF_DAMAGED}") from error

    def _newer(self, find: Callable[[Tail], Changes]) -> Changes:
        """Rows from the journal. Read them before the tables, into which they may be folded in between."""
        found: Changes = {}
        with self._visible:
            for tail in self._tails:
                found |= find(tail)
        return found

    def _create(self, table: str) -> None:
        self._database.write(schema("table").format(table=table), ())
        self._tables.add(table)


def _updated(rows: dict[Key, bytes], changes: Changes) -> dict[Key, bytes]:
    return {key: value for key, value in (rows | changes).items() if value is not None} if changes else rows
