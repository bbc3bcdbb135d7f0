"""The salvage of the messages that are still whole in a damaged SQLite log."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import Any

from stream_app.storage.sqlite.database import USUAL_PAGE_SIZE, schema
from stream_app.storage.sqlite.faults import READ_ERRORS, files_of, is_damage
from stream_app.storage.sqlite.log import PAGE_SIZE, MessageRow

_PAGE_COUNT = slice(28, 32)  # in a file's header; where it is zero, the file's size counts
_MOST_MISSES = 50_000  # rowids in a row that cannot be read, after which the rest is given up

_NEXT = "SELECT rowid FROM messages NOT INDEXED WHERE rowid >= ? ORDER BY rowid LIMIT 1"
_FIRST_IN_INDEX = "SELECT min(+rowid) FROM messages INDEXED BY sqlite_autoindex_messages_1"


def salvage(log: Path, scratch: Path) -> Iterator[MessageRow]:
    """Every whole message, in no order and perhaps twice. It works on copies in `scratch`.

    The file is read with its write-ahead log and without, since either may be the stale one. It is read with this
    format's page size and with that of format 1, since its header cannot be trusted to say which it has.
    """
    first_pages = [_first_page(scratch / f"empty-{size}.db", size) for size in (PAGE_SIZE, USUAL_PAGE_SIZE)]
    for first_page, with_wal in product(first_pages, (False, True)):
        copy = scratch / "copy.db"
        copy.touch()
        if log.exists():
            shutil.copyfile(log, copy)
        with copy.open("r+b") as file:
            file.write(first_page)
            size = file.seek(0, os.SEEK_END)
            file.truncate(size + -size % len(first_page))  # Newer SQLites take a part of a page for a failing disk.
        if with_wal and files_of(log)[0].exists():
            shutil.copyfile(files_of(log)[0], files_of(copy)[0])
        with closing(sqlite3.connect(copy)) as sql:
            sql.text_factory = bytes
            _fetch(sql, "PRAGMA writable_schema = ON")  # With it, SQLite reads a file that is cut short.
            yield from _whole_rows(sql)
        for each in files_of(copy):
            each.unlink(missing_ok=True)


def _first_page(path: Path, size: int) -> bytes:
    """The header and schema of a new log. They fit any log with pages of this size, as its tables start on the same."""
    with closing(sqlite3.connect(path)) as sql:
        sql.execute(f"PRAGMA page_size = {size}")
        sql.execute("PRAGMA journal_mode = WAL")
        sql.executescript(schema("log"))
    page = bytearray(path.read_bytes()[:size])
    page[_PAGE_COUNT] = bytes(4)
    return bytes(page)


def _whole_rows(sql: sqlite3.Connection) -> Iterator[MessageRow]:
    """The undamaged rows. A scan would end at the first bad page, so each row is looked up from the root."""
    indexed = _fetch(sql, _FIRST_IN_INDEX)
    first = indexed[0][0] if indexed and isinstance(indexed[0][0], int) else 0
    wanted = misses = 0
    while misses < _MOST_MISSES and wanted < 2**63:
        found = _fetch(sql, _NEXT, wanted)
        if found == []:
            return
        if found is None or found[0][0] < wanted:
            wanted = max(wanted + 1, first)
            misses += 1
            continue
        [(rowid,)] = found
        rows = [MessageRow(*columns) for columns in _fetch(sql, "SELECT * FROM messages WHERE rowid = ?", rowid) or []]
        if rows and rows[0].is_whole():
            yield rows[0]
            wanted = rowid + 1
            misses = 0
        else:  # Its rowid may be damaged too, and far ahead.
            wanted = max(wanted + 1, first)
            misses += 1


def _fetch(sql: sqlite3.Connection, query: str, *values: int) -> list[Any] | None:
    """The rows, or `None` if damage is in the way."""
    try:
        return sql.execute(query, values).fetchall()
    except READ_ERRORS as error:
        if is_damage(error):
            return None
        raise
