"""The arrays of an npz file, a block of rows at a time.

NumPy holds an array from an npz file whole, but can map a .npy file. So the arrays are first unpacked to such files.
"""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib.format import open_memmap
from numpy.typing import NDArray

from stream_app.core import disk
from stream_app.core.errors import InvalidInputError

_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, SyntaxError, TokenError, ValueError)


class StoredArray:
    """An array in a .npy file. The file is mapped only while a block is read, so that memory stays low."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            array = open_memmap(path, "r")
        except ValueError as error:
            if "Python objects" not in str(error):
                raise
            raise InvalidInputError(
                f"{path.stem} holds Python objects, which are unsafe to load; "
                "save ids=np.array(ids, dtype=str) and vectors=np.stack(vectors)"
            ) from None
        self.shape = array.shape
        self.dtype = array.dtype

    def blocks(self, rows: int) -> Iterator[NDArray[Any]]:
        for start in range(0, self.shape[0], rows):
            yield np.array(open_memmap(self._path, "r")[start : start + rows])


@contextmanager
def open_npz(path: Path) -> Iterator[tuple[StoredArray, StoredArray]]:
    """The arrays `ids` and `vectors`."""
    try:
        with ZipFile(path) as archive, TemporaryDirectory(prefix="eyeful-") as name:
            folder = Path(name)
            _unpack(archive, folder)
            yield StoredArray(folder / "ids.npy"), StoredArray(folder / "vectors.npy")
    except _DAMAGE as error:
        raise InvalidInputError(f"it is cut short, damaged or not npz ({error}); copy or save it again") from None


def other_arrays(path: Path) -> list[str]:
    """The names of the arrays that are not read, in a file that is known to be sound."""
    with ZipFile(path) as archive:
        return [name.removesuffix(".npy") for name in archive.namelist() if name not in ("ids.npy", "vectors.npy")]


def _unpack(archive: ZipFile, folder: Path) -> None:
    names = [name.removesuffix(".npy") for name in archive.namelist()]
    if not {"ids", "vectors"} <= set(names):
        raise InvalidInputError(
            f"its arrays are {', '.join(names[:10])}; save it with np.savez(file, ids=ids, vectors=vectors)"
        )
    try:
        archive.extractall(folder, ["ids.npy", "vectors.npy"])
    except OSError as error:
        raise InvalidInputError(
            f"it cannot be unpacked in {folder.parent}: {disk.cause_of(error)}, or set TMPDIR to another folder"
        ) from None
