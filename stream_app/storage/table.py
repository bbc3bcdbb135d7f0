"""Typed access to the store's tables of bytes."""

import io
from collections.abc import Callable, Iterable, Sequence
from types import UnionType
from typing import Any, Generic, TypeVar, cast

import numpy as np
from msgspec import msgpack

from stream_app.storage.store import Key, Store

K = TypeVar("K", bound=Key)
V = TypeVar("V")


def _pack_array(array: Any) -> bytes:
    packed = io.BytesIO()
    np.save(packed, array, allow_pickle=False)
    return packed.getvalue()


def _unpack_array(_: type, packed: bytes) -> Any:
    return np.load(io.BytesIO(packed))


encode = msgpack.Encoder(enc_hook=_pack_array).encode


def decoder(holds: type[V] | UnionType) -> Callable[[bytes], V]:
    return msgpack.Decoder(holds, dec_hook=_unpack_array).decode


class Table(Generic[K, V]):
    """A table whose values are one type, stored as MessagePack with arrays in NumPy's own format."""

    def __init__(self, name: str, holds: type[V] | UnionType) -> None:
        self.name = name
        self._decode: Callable[[bytes], V] = decoder(holds)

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
