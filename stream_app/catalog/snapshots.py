"""A replica's images on disk, so that a restart need not read and index them all. It is only a cache."""

import logging
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import msgspec
from filelock import FileLock, Timeout

from stream_app.catalog.catalog import Catalog, Contents
from stream_app.core.disk import open_atomically
from stream_app.core.records import Record
from stream_app.models.retrieval.index import Index
from stream_app.storage.table import decoder, encode

# The file is `_LAYOUT`, a checksum of all that follows it, the length of the head, the head, and the vectors.
_NAME = "1"
_LAYOUT = b"eyeful 10"  # Raise it with any change to what is saved or to how the index codes a vector.
_BODY = len(_LAYOUT) + 4

logger = logging.getLogger(__name__)


class Snapshot(Record, frozen=True):
    """A catalog and its indexes, without the vectors.

    `token` is that of the change which made the `edition`, and ties the snapshot to one store's history.
    """

    edition: int
    token: int
    catalog: Contents
    indexes: list[Index.Contents]


def save(folder: Path, snapshot: Snapshot, catalog: Catalog) -> None:
    """Writes a snapshot and the vectors. These may be newer than the rest, which reading the later changes mends."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock", timeout=0), open_atomically(folder / _NAME, draft=folder / "partial") as file:
            head = encode(snapshot)
            file.write(bytes(_BODY) + len(head).to_bytes(8))
            file.write(head)
            for copy in catalog.copies:
                copy.save(file, len(snapshot.catalog.ids))
            header = _header(file)
            file.seek(0)
            file.write(header)
    except Timeout:
        pass  # Another worker is saving the same.
    except OSError as error:
        logger.warning("The next start will be slow, since %s cannot be written: %s", folder, error.strerror)


def load(folder: Path, catalog: Catalog, is_current: Callable[[Snapshot], bool]) -> Snapshot | None:
    """Fills the catalog, unless the snapshot is missing, damaged, in another layout or from another history."""
    try:
        with (folder / _NAME).open("rb") as file:
            if file.read(_BODY) != _header(file):
                logger.warning("%s is damaged or from another version, so the index is built again", file.name)
                return None
            file.seek(_BODY)
            size = int.from_bytes(file.read(8))
            snapshot: Snapshot = decoder(Snapshot)(file.read(size))
            if not is_current(snapshot):
                return None
            for copy, index in zip(catalog.copies, snapshot.indexes, strict=True):
                copy.load(file, len(snapshot.catalog.ids), len(index.centre))
    except (OSError, EOFError, msgspec.DecodeError):
        return None
    catalog.restore(snapshot.catalog)
    return snapshot


def _header(file: BinaryIO) -> bytes:
    """The header that a file with this body must begin with."""
    file.seek(_BODY)
    checksum = 0
    while block := file.read(2**20):
        checksum = zlib.crc32(block, checksum)
    return _LAYOUT + checksum.to_bytes(4)
