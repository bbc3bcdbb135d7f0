"""A private copy of a data folder, for exporting a library whose own disk is full or read-only."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stream_app.core import disk
from stream_app.core.errors import SetupError
from stream_app.storage.sqlite.copying import copy_closed, copy_open
from workers.runtime.lockfile import is_held

SPARE = 128 * 2**20  # bytes, for the write-ahead logs
GROWTH = 10  # at most, from an event in the log to its rows in the store


def is_cramped(data: Path, elsewhere: Path) -> bool:
    """Whether opening the library and learning its log may fail in `data`, and has a better chance `elsewhere`."""
    if not data.is_dir():
        return False
    if disk.write_fault(data) or not all(os.access(file, os.W_OK) for file in data.glob("*.db*")):
        return True
    needed = SPARE + 2 * _size(data, "store.db*") + GROWTH * _size(data, "log.db*")
    return shutil.disk_usage(data).free < min(needed, shutil.disk_usage(elsewhere).free / 2)


@contextmanager
def scratch_copy(data: Path, parent: Path) -> Iterator[Path]:
    """A temporary copy of a data folder.

    The copy is in a folder below `parent` that only its owner can read, and goes when the block ends.

    Uploads are copied and not linked, so that nothing which is learned in the copy can delete an original.
    """
    fault = disk.write_fault(parent)
    if fault:
        raise SetupError(f"{parent} cannot be written to: {fault}, or export to another disk")
    with tempfile.TemporaryDirectory(prefix=".eyeful-", dir=parent) as name:
        copy = Path(name)
        try:
            if is_held(data):
                copy_open(data, copy)
            else:
                copy_closed(data, copy)
            for folder in "uploads", "encoders":
                _copy_files(data / folder, copy / folder)
        except OSError as error:
            raise SetupError(f"{data} cannot be copied to {parent}: {disk.cause_of(error)}") from error
        yield copy


def _copy_files(source: Path, target: Path) -> None:
    """Copies a folder's files. Unlike `copytree`, it drops read-only permissions and keeps an error's cause."""
    for file in source.rglob("*"):
        if file.is_file():
            place = target / file.relative_to(source)
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, place)


def _size(folder: Path, pattern: str) -> int:
    return sum(file.stat().st_size for file in folder.glob(pattern))
