"""The store in SQLite files."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any

from msgspec import json

from stream_app.core.errors import FencedError
from stream_app.storage.sqlite.database import Database, schema
from stream_app.storage.sqlite.sessions import SqliteSessionStore
from stream_app.storage.store import Checkpoint, Key, Writes

ROWS_PER_STATEMENT = 333  # Before 3.32, SQLite takes 999 variables.

# CROSS JOIN fixes the order of the loops, so that each wanted row is one look-up.
_READ = 'SELECT grp, key, value FROM (VALUES {rows}) CROSS JOIN "{table}" ON grp = column1 AND key = column2'
_SCAN = 'SELECT grp, key, value FROM "{table}" WHERE grp IN (VALUES {rows})'
_GATHER = "SELECT json_group_array(grp), json_group_array(key), json_group_array(hex(value)) FROM ({query})"
_PUT = 'REPLACE INTO "{table}" VALUES {rows}'

Rows = Iterable[tuple[int, Any, bytes]]
Run = Callable[[sqlite3.Connection, str, list[Any]], Rows]


class SqliteStore:
    """A `Store` with a SQLite table for each of its tables."""

    epoch = 0

    def __init__(self, folder: Path) -> None:
        self._database = Database(folder / "store.db", schema("store"), if_damaged="restore the library from a backup")
        # A file of their own spares sessions a disk sync and a wait behind the learners' commits.
        self.sessions = SqliteSessionStore(folder / "sessions.db")
        self._tables: set[str] = set()

    def read(self, table: str, keys: Sequence[Key]) -> dict[Key, bytes]:
        paired = bool(keys) and isinstance(keys[0], tuple)
        return self._select(_READ, table, _columns(keys), paired, _gathered if len(keys) > 1 else _fetched)

    def scan(self, table: str, groups: Sequence[int] | None = None) -> dict[Key, bytes]:
        if groups is None:
            return self._select(_SCAN, table, [(0,)], False, _fetched)
        return self._select(_SCAN, table, [(group,) for group in groups], True, _gathered)

    def checkpoints(self) -> dict[int, Checkpoint]:
        with self._database.reading() as sql:
            return {row[0]: Checkpoint(*row[1:]) for row in sql.execute("SELECT * FROM checkpoints")}

    def commit(self, partition: int, checkpoint: Checkpoint, writes: Writes) -> None:
        for table in writes:
            self._create(table)
        with self._database.writing() as sql:
            stored = sql.execute("SELECT commits FROM checkpoints WHERE part = ?", (partition,)).fetchone()
            if checkpoint.commits != (stored[0] if stored else 0) + 1:
                raise FencedError(partition)
            sql.execute("REPLACE INTO checkpoints VALUES (?, ?, ?)", (partition, *checkpoint))
            for table, rows in writes.items():
                pairs = list(zip(_columns(rows), rows.values(), strict=True))
                for statement in _in_bulk(_PUT, table, [(*key, value) for key, value in pairs if value is not None]):
                    sql.execute(*statement)
                absent = [key for key, value in pairs if value is None]
                sql.executemany(f'DELETE FROM "{table}" WHERE grp = ? AND key = ?', absent)

    def scrubbed(self) -> int:
        """The `erasures` of the last `scrub`."""
        with self._database.reading() as sql:
            return int(sql.execute("PRAGMA user_version").fetchall()[0][0])

    def scrub(self, tables: Iterable[str], erasures: int) -> None:
        self._database.scrub(filter(self._exists, tables))
        with self._database.writing() as sql:
            sql.execute(f"PRAGMA user_version = {erasures:d}")

    def close(self) -> None:
        self._database.close()
        self.sessions.close()

    def _exists(self, table: str) -> bool:
        if table not in self._tables:
            with self._database.reading() as sql:
                self._tables |= {name for (name,) in sql.execute("SELECT name FROM sqlite_master")}
        return table in self._tables

    def _create(self, table: str) -> None:
        if not self._exists(table):
            with self._database.writing() as sql:
                sql.execute(schema("table").format(table=table))

    def _select(self, query: str, table: str, wanted: list[Any], paired: bool, run: Run) -> dict[Key, bytes]:
        if not (wanted and self._exists(table)):
            return {}
        with self._database.reading() as sql:
            rows = [row for statement in _in_bulk(query, table, wanted) for row in run(sql, *statement)]
        if paired:
            return {(group, key): value for group, key, value in rows}
        return {key: value for _, key, value in rows}


def _columns(keys: Iterable[Key]) -> list[tuple[int, int | str]]:
    return [key if isinstance(key, tuple) else (0, key) for key in keys]


def _in_bulk(statement: str, table: str, rows: list[Any]) -> Iterator[tuple[str, list[Any]]]:
    """Statements for many rows each, with their values, since each call hands the interpreter lock to another thread.

    They go by group, as the rows of one share their pages.
    """
    rows = sorted(rows, key=itemgetter(0))
    for start in range(0, len(rows), ROWS_PER_STATEMENT):
        some = rows[start : start + ROWS_PER_STATEMENT]
        places = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
        yield statement.format(table=table, rows=places), [*chain(*some)]


def _fetched(sql: sqlite3.Connection, query: str, values: list[Any]) -> Rows:
    return sql.execute(query, values).fetchall()


def _gathered(sql: sqlite3.Connection, query: str, values: list[Any]) -> Rows:
    """The same rows, fetched as one. Each fetch waits for the interpreter lock, which a busy process makes slow."""
    try:
        [columns] = sql.execute(_GATHER.format(query=query), values).fetchall()
    except sqlite3.DataError:  # Together they are longer than SQLite's longest text.
        return _fetched(sql, query, values)
    groups, keys, spelled = map(json.decode, columns)
    return zip(groups, keys, map(bytes.fromhex, spelled), strict=True)
