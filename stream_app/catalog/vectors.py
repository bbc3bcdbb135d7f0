"""A worker's disposable copy of the vectors: unit length, in 16 bits, in a file that the system pages in and out."""

import errno
import os
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from stream_app.core import disk
from stream_app.core.arrays import Floats, Keys, blocks, squared_lengths, unit
from stream_app.core.errors import DiskFullError

_COPIED_AT_ONCE = 4 * 2**20
# A component is stored as a whole number of steps. That is about as exact as float16, and widens five times as fast.
_STEPS = np.float32(2**15 - 1)


class Vectors:
    """Vectors by image key, in a mapped file. It has no name, so it goes with the process however that ends."""

    def __init__(self, scratch: Path | None) -> None:
        self.count = 0
        self._rows = np.zeros((0, 0), np.int16)
        self._file: BinaryIO | None = None
        self._scratch = scratch
        self._file_lock = threading.Lock()

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, keys: Keys) -> Floats:
        vectors = self._steps(keys)
        vectors /= _STEPS
        return vectors

    def features(self, keys: Keys, centre: Floats) -> Floats:
        """The images' features: each one's direction from the centre."""
        if not (len(keys) and len(centre)):
            return np.zeros((len(keys), len(centre)), np.float32)
        features = self._steps(keys)
        features -= _STEPS * centre
        features *= 1 / np.maximum(np.sqrt(squared_lengths(features)), 1e-20)[:, None]
        return features

    def projections(self, keys: Keys, centre: Floats, directions: Floats) -> Floats:
        """The product `features(keys, centre) @ directions`, without making the features."""
        parts: list[Floats] = [np.zeros((0, *directions.shape[1:]), np.float32)]
        directions = directions.astype(np.float32)
        for some in blocks(keys, 256):
            steps = self._steps(some)
            distances = (1 + centre @ centre) - 2 / _STEPS * (steps @ centre) if len(centre) else np.zeros(1)
            # Rounding leaves a length only near 1, which matters close to the centre.
            if distances.min() < 0.05:
                parts.append(self.features(some, centre) @ directions)
            else:
                parts.append(((steps @ directions / _STEPS - centre @ directions).T / np.sqrt(distances)).T)
        return np.concatenate(parts)

    def reserve(self, rows: int, width: int) -> None:
        """Makes room for so many rows. The file grows in place, so nothing is copied."""
        self.count = rows
        if width and (rows > len(self._rows) or width != self._rows.shape[1]):
            with self._file_lock, _reporting():
                if self._file is None or width != self._rows.shape[1]:
                    self._file = tempfile.TemporaryFile(dir=self._scratch, buffering=0)  # noqa: SIM115
                    weakref.finalize(self, self._file.close)
                self._rows = np.asarray(np.memmap(self._file, np.int16, "r+", shape=(2 * rows, width)))

    def put(self, keys: Keys, vectors: Floats) -> None:
        """Stores vectors. It writes to the file and not to the map, where a full disk would kill the process."""
        order = np.argsort(keys)
        keys = keys[order]
        rows = np.rint(_STEPS * unit(vectors[order].astype(float))).astype(np.int16)
        breaks = np.flatnonzero(np.diff(keys) != 1) + 1
        for first, run in zip(keys[[0, *breaks]].tolist(), np.split(rows, breaks), strict=True):
            self._write(first * self._rows.strides[0], run.tobytes())

    def save(self, file: BinaryIO, rows: int) -> None:
        step = 1 + _COPIED_AT_ONCE // self._rows.strides[0]
        for start in range(0, rows, step):
            file.write(self._rows[start : min(start + step, rows)].data)

    def load(self, file: BinaryIO, rows: int, width: int) -> None:
        self.reserve(rows, width)
        size = rows * self._rows.strides[0]
        for start in range(0, size, _COPIED_AT_ONCE):
            wanted = min(_COPIED_AT_ONCE, size - start)
            content = file.read(wanted)
            if len(content) < wanted:
                raise EOFError
            self._write(start, content)

    def _steps(self, keys: Keys) -> Floats:
        if not self._rows.size:
            return np.zeros((len(keys), self._rows.shape[1]), np.float32)
        return self._rows.take(keys, axis=0).astype(np.float32)

    def _write(self, place: int, content: bytes) -> None:
        assert self._file
        with self._file_lock, _reporting():
            self._file.seek(place)
            if self._file.write(content) != len(content):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DiskFullError(f"the vectors cannot be copied to this worker's disk: {disk.cause_of(error)}") from error
