"""The arrays of an npz file, a block of rows at a time. `numpy.load` would hold each one whole."""

import math
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from tokenize import TokenError
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from stream_app.core.errors import InvalidInputError


class StoredArray:
    def __init__(self, name: str, file: IO[bytes]) -> None:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        self.shape, self._by_column, self.dtype = read_header(file)
        self._file = file
        if self.dtype.hasobject:
            raise InvalidInputError(
                f"{name} holds Python objects, which are unsafe to load; "
                "save ids=np.array(ids, dtype=str) and vectors=np.stack(vectors)"
            )

    def blocks(self, rows: int) -> Iterator[NDArray[Any]]:
        spans = ((start, min(rows, self.shape[0] - start)) for start in range(0, self.shape[0], rows))
        if not self._by_column:
            yield from (self._read(self._file, count, *self.shape[1:]) for _, count in spans)
            return
        # pandas and transposes give arrays that are stored by column, and a zip member is slow to seek in.
        with TemporaryFile() as copy:
            shutil.copyfileobj(self._file, copy)
            for start, count in spans:
                columns = []
                for first in range(start, math.prod(self.shape), self.shape[0]):
                    copy.seek(first * self.dtype.itemsize)
                    columns.append(self._read(copy, count))
                yield np.stack(columns, axis=1).reshape(count, *self.shape[1:])

    def _read(self, file: IO[bytes], *shape: int) -> NDArray[Any]:
        return np.frombuffer(file.read(math.prod(shape) * self.dtype.itemsize), self.dtype).reshape(shape)


@contextmanager
def open_npz(path: Path) -> Iterator[tuple[StoredArray, StoredArray]]:
    """The arrays `ids` and `vectors`."""
    try:
        with ZipFile(path) as archive:
            names = [name.removesuffix(".npy") for name in archive.namelist()]
            if not {"ids", "vectors"} <= set(names):
                raise InvalidInputError(
                    f"its arrays are {', '.join(names[:10])}; save it with np.savez(file, ids=ids, vectors=vectors)"
                )
            with archive.open("ids.npy") as ids, archive.open("vectors.npy") as vectors:
                yield StoredArray("ids", ids), StoredArray("vectors", vectors)
    except (BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, SyntaxError, TokenError, ValueError) as error:
        raise InvalidInputError(f"it is cut short, damaged or not npz ({error}); copy or save it again") from None
