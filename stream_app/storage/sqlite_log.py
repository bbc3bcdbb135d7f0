"""The log in a SQLite file."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from stream_app.storage.log import Entry, Message
from stream_app.storage.sqlite import Database, schema


class SqliteLog:
    def __init__(self, folder: Path) -> None:
        self._database = Database(folder / "log.db", schema("log"))
        self._appended: dict[int, threading.Event] = defaultdict(threading.Event)

    def append(self, messages: Sequence[Message]) -> dict[int, int]:
        offsets: dict[int, int] = {}
        with self._database.writing() as sql:
            ends = dict(sql.execute("SELECT part, position FROM ends"))
            for partition, payload, events in messages:
                offsets[partition] = ends[partition] = ends.get(partition, 0) + events
                sql.execute("INSERT INTO messages VALUES (?, ?, ?, ?)", (partition, ends[partition], events, payload))
            sql.executemany("REPLACE INTO ends VALUES (?, ?)", offsets.items())
        for partition in offsets:
            self._appended[partition].set()
        return offsets

    def read(self, partition: int, after: int, limit: int, timeout: float) -> list[Entry]:
        appended = self._appended[partition]
        appended.clear()
        entries = self._next(partition, after, limit)
        if not entries and appended.wait(timeout):
            return self._next(partition, after, limit)
        return entries

    def ends(self) -> dict[int, int]:
        with self._database.reading() as sql:
            return dict(sql.execute("SELECT part, position FROM ends"))

    def trim(self, partition: int, through: int) -> None:
        with self._database.writing() as sql:
            sql.execute("DELETE FROM messages WHERE part = ? AND position <= ?", (partition, through))

    def scrub(self) -> None:
        self._database.scrub(["messages"])

    def close(self) -> None:
        self._database.close()

    def _next(self, partition: int, after: int, limit: int) -> list[Entry]:
        query = "SELECT position, events, payload FROM messages WHERE part = ? AND position > ? ORDER BY 1"
        entries = []
        with self._database.reading() as sql, closing(sql.execute(query, (partition, after))) as rows:
            for offset, events, payload in rows:
                entries.append(Entry(offset, payload))
                limit -= events
                if limit <= 0:
                    break
        return entries
