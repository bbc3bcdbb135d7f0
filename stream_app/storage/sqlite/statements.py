"""The statements that read and write many of a store's rows at once.

Each call of SQLite hands the interpreter lock to another thread, so there are as few as there can be.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple, Self

from msgspec import json

from stream_app.storage.store import Key, Writes

# Each connection keeps its last statements, which take room for each row. Older SQLites take 999 variables.
ROWS_PER_STATEMENT = 640 if sqlite3.sqlite_version_info >= (3, 32) else 333

# CROSS JOIN fixes the order of the loops, so that each wanted row is one look-up.
_READ = 'SELECT grp, key, value FROM (VALUES {rows}) CROSS JOIN "{table}" ON grp = column1 AND key = column2'
_READ_NUMBERS = 'SELECT grp, key, value FROM "{table}" WHERE grp = 0 AND key IN (SELECT value FROM json_each(?))'
_SCAN = 'SELECT grp, key, value FROM "{table}" WHERE grp IN (VALUES {rows})'
_GATHER = "SELECT json_group_array(grp), json_group_array(key), json_group_array(hex(value)) FROM ({query})"
_PUT = 'REPLACE INTO "{table}" VALUES {rows}'
_DELETE = 'DELETE FROM "{table}" WHERE grp = ? AND key = ?'

Rows = Iterable[tuple[int, Any, bytes]]
Statement = tuple[str, list[Any]]


class Prepared(NamedTuple):
    """Writes as statements. They are made before the write lock is taken."""

    puts: list[Statement]
    deletions: list[Statement]

    @classmethod
    def of(cls, writes: Writes) -> Self:
        prepared = cls([], [])
        for table, rows in writes.items():
            pairs = list(zip(_columns(rows), rows.values(), strict=True))
            prepared.puts.extend(_in_bulk(_PUT, table, [(*key, value) for key, value in pairs if value is not None]))
            if gone := [key for key, value in pairs if value is None]:
                prepared.deletions.append((_DELETE.format(table=table), gone))
        return prepared

    def run(self, sql: sqlite3.Connection) -> None:
        for statement in self.puts:
            sql.execute(*statement)
        for statement in self.deletions:
            sql.executemany(*statement)


def read(sql: sqlite3.Connection, table: str, keys: Sequence[Key]) -> dict[Key, bytes]:
    if 1 < len(keys) <= ROWS_PER_STATEMENT and isinstance(keys[0], int):  # One statement serves any number of them.
        return _by_key(_gathered(sql, _READ_NUMBERS.format(table=table), [json.encode(keys).decode()]))
    run = _gathered if len(keys) > 1 else _fetched
    rows = chain.from_iterable([run(sql, *each) for each in _in_bulk(_READ, table, _columns(keys))])
    return _by_pair(rows) if isinstance(keys[0], tuple) else _by_key(rows)


def scan(sql: sqlite3.Connection, table: str, groups: Sequence[int] | None) -> dict[Key, bytes]:
    if groups is None:
        return _by_key(_fetched(sql, *next(_in_bulk(_SCAN, table, [(0,)]))))
    statements = _in_bulk(_SCAN, table, [(group,) for group in groups])
    return _by_pair(chain.from_iterable([_gathered(sql, *each) for each in statements]))


def _by_key(rows: Rows) -> dict[Key, bytes]:
    return {key: value for _, key, value in rows}


def _by_pair(rows: Rows) -> dict[Key, bytes]:
    return {(group, key): value for group, key, value in rows}


def _columns(keys: Iterable[Key]) -> list[tuple[int, int | str]]:
    return [key if isinstance(key, tuple) else (0, key) for key in keys]


def _in_bulk(statement: str, table: str, rows: list[Any]) -> Iterator[Statement]:
    """Statements for many rows each. They go by group, as the rows of one share their pages."""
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
