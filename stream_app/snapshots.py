"""A replica's images on disk, so that a restart need not read and index them all. It is only a cache."""

import logging
import os
import zlib
from collections.abc import Callable
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from stream_app.catalog import Catalog, Contents
from stream_app.records import Record
from stream_app.retrieval.index import Index
from stream_app.storage.tables import decoder, encode

_LAYOUT = 1  # Raise it with any change to what is saved or to how the index codes a vector.

logger = logging.getLogger(__name__)


class Snapshot(Record, frozen=True):
    """`token` is that of the change which made the `edition`, and ties the snapshot to one store's history."""

    edition: int
    token: int
    catalog: Contents
    indexes: list[Index.Contents]


def save(folder: Path, snapshot: Snapshot, catalog: Catalog) -> None:
    """The vectors may be newer than the rest, which reading the later changes mends."""
    partial = folder / "partial"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock", timeout=0):
            try:
                with partial.open("wb") as file:
                    head = encode(snapshot)
                    file.write(len(head).to_bytes(8) + zlib.crc32(head).to_bytes(4))
                    file.write(head)
                    for copy in catalog.copies:
                        copy.save(file, len(snapshot.catalog.ids))
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(folder / str(_LAYOUT))
            finally:
                partial.unlink(missing_ok=True)
    except Timeout:
        pass  # Another worker is saving the same.
    except OSError as error:
        logger.warning("The next start will be slow, since %s cannot be written: %s", folder, error.strerror)


def load(folder: Path, catalog: Catalog, is_current: Callable[[Snapshot], bool]) -> Snapshot | None:
    """Fills the catalog, unless the snapshot is missing, cut short or from another history."""
    try:
        with (folder / str(_LAYOUT)).open("rb") as file:
            size, checksum = int.from_bytes(file.read(8)), int.from_bytes(file.read(4))
            head = file.read(min(size, os.fstat(file.fileno()).st_size))
            if zlib.crc32(head) != checksum or not is_current(snapshot := decoder(Snapshot)(head)):
                return None
            for copy, index in zip(catalog.copies, snapshot.indexes, strict=True):
                copy.load(file, len(snapshot.catalog.ids), len(index.centre))
    except (OSError, EOFError, msgspec.DecodeError):
        return None
    catalog.restore(snapshot.catalog)
    return snapshot
