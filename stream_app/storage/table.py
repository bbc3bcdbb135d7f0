"""Typed access to the store's tables of bytes."""

import io
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from types import UnionType
from typing import Any, Generic, TypeVar, cast

import numpy as np
from msgspec import msgpack
from numpy.lib import format as npy

from stream_app.storage.store import OWNERS, Key, Owner, Store

K = TypeVar("K", bound=Key)
V = TypeVar("V")
Other = TypeVar("Other")

_PREFIX = npy.MAGIC_LEN + 2  # the bytes before an array's header, of which the last two are its length


def _pack_array(array: Any) -> bytes:
    return _header(array.dtype, array.shape) + cast("bytes", array.tobytes())


def _unpack_array(_: type, packed: bytes) -> Any:
    start = _PREFIX + int.from_bytes(packed[_PREFIX - 2 : _PREFIX], "little")
    shape, is_by_column, dtype = _parsed(packed[:start])
    return np.frombuffer(packed, dtype, offset=start).reshape(shape, order="F" if is_by_column else "C").copy("K")


# NumPy takes far longer over a header than over a small array, and small ones have few shapes.
@lru_cache(4096)
def _header(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    header = io.BytesIO()
    npy.write_array_header_1_0(header, {"descr": npy.dtype_to_descr(dtype), "fortran_order": False, "shape": shape})
    return header.getvalue()


@lru_cache(4096)
def _parsed(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    return npy.read_array_header_1_0(io.BytesIO(header[npy.MAGIC_LEN :]))


encode = msgpack.Encoder(enc_hook=_pack_array).encode


def decoder(holds: type[V] | UnionType) -> Callable[[bytes], V]:
    return msgpack.Decoder(holds, dec_hook=_unpack_array).decode


class Table(Generic[K, V]):
    """A table whose values are one type, stored as MessagePack with arrays in NumPy's own format.

    One that rating partitions write says by its `owner` which of them has a row.
    """

    def __init__(self, name: str, holds: type[V] | UnionType, owner: Owner | None = None) -> None:
        self.name = name
        if owner:
            OWNERS[name] = owner
        self._decode: Callable[[bytes], V] = decoder(holds)

    def read_as(self, convert: Callable[[V], Other]) -> "Table[K, Other]":
        """The same table for readers who want its values converted."""
        table: Table[K, Any] = Table(self.name, bytes)
        table._decode = lambda packed: convert(self._decode(packed))
        return table

    def get(self, store: Store, key: K) -> V | None:
        return self.read(store, [key]).get(key)

    def read(self, store: Store, keys: Iterable[K]) -> dict[K, V]:
        return self._decoded(store.read(self.name, list(keys)))

    def look_up(self, store: Store, keys: Iterable[K]) -> dict[K, V | None]:
        """The rows with these keys, with `None` for one that does not exist."""
        wanted = dict.fromkeys(keys)
        return wanted | self.read(store, wanted)

    def scan(self, store: Store, groups: Sequence[int] | None = None) -> dict[K, V]:
        return self._decoded(store.scan(self.name, groups))

    def _decoded(self, rows: dict[Key, bytes]) -> dict[K, V]:
        return cast("dict[K, V]", dict(zip(rows, map(self._decode, rows.values()), strict=True)))
