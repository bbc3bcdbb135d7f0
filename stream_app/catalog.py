"""The images of a library as a worker holds them: ids, which are live, and a working copy of the vectors."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from stream_app.arrays import Floats, Keys, Mask, grown, unit
from stream_app.errors import NotFoundError
from stream_app.shelves import Shelves
from stream_app.storage.layout import Image


class Catalog:
    def __init__(self, scratch: Path | None) -> None:
        self.ids: list[str] = []
        self.keys: dict[str, int] = {}
        self.arrivals: list[str] = []  # every id, in the order that it became known here
        self.count = 0
        self._live: Mask = np.zeros(1, bool)
        self._vectors: Floats = np.zeros((0, 0), np.float16)
        self._hidden: Mask = np.zeros(1, bool)
        self.shelves = Shelves()
        self._aspects: Floats = np.zeros(0, np.float32)
        self._scratch = scratch

    def __len__(self) -> int:
        return len(self.ids)

    def find(self, id_: str) -> int | None:
        """The key of the live image that has, or once had, this id."""
        key = self.keys.get(id_)
        return key if key is not None and self._live[key] else None

    def required(self, id_: str, live: bool = True) -> Keys:
        """The image's key, as an array."""
        if (key := self.find(id_) if live else self.keys.get(id_)) is None:
            raise NotFoundError(f"image: {id_!r} is not in the library; GET /v1/images lists it")
        return np.array([key])

    def find_all(self, ids: Iterable[str]) -> Keys:
        """The keys of those that `find` finds, each once, in the order of the keys."""
        return np.unique(np.array([key for id_ in ids if (key := self.find(id_)) is not None], np.int64))

    def live(self, keys: Keys) -> Mask:
        """An image that the store has and this copy does not have yet is not live."""
        live = self._live
        return (keys >= 0) & (keys < len(live)) & live.take(keys, mode="clip")

    def shown(self, keys: Keys) -> Mask:
        """A hidden image is live: it still teaches the models, but it is in no answer."""
        return self.live(keys) & ~self._hidden.take(keys, mode="clip")

    def aspect(self, id_: str) -> float | None:
        """Width over height, for an image whose pixels the library has."""
        key = self.find(id_)
        return None if key is None else round(float(self._aspects[key]), 3) or None

    def live_keys(self) -> Keys:
        return np.flatnonzero(self._live)

    def vectors(self, keys: Keys) -> Floats:
        """Of unit length, and not centred."""
        if not self._vectors.shape[1]:  # Every image is stale.
            return np.zeros((len(keys), 0), np.float32)
        return self._vectors[keys].astype(np.float32)

    def features(self, keys: Keys, centre: Floats) -> Floats:
        """What the models see of each image: its direction from the centre."""
        if not (len(keys) and len(centre)):
            return np.zeros((len(keys), len(centre)), np.float32)
        return unit(self.vectors(keys) - centre)

    def reserve(self, keys: int, width: int) -> None:
        if width and (keys > len(self._vectors) or width != self._vectors.shape[1]):
            self._grow(2 * keys, width)

    def put_vectors(self, keys: Keys, vectors: Floats) -> None:
        self._vectors[keys] = unit(vectors.astype(float))

    def put_images(self, images: Iterable[tuple[int, Image]]) -> None:
        """New keys must come in order."""
        for key, image in images:
            self.ids[key : key + 1] = [image.id]
            self._hidden = grown(self._hidden, key + 1)
            self._hidden[key] = image.labels.hidden
            self.shelves.put(key, image.id, image.labels.tags)
            self._live = grown(self._live, key + 1)
            self.count += image.live - bool(self._live[key])
            self._aspects = grown(self._aspects, key + 1)
            self._aspects[key], self._live[key] = image.aspect or 0, image.live

    def put_aliases(self, aliases: dict[str, int]) -> None:
        self.arrivals += [id_ for id_ in aliases if id_ not in self.keys]
        self.keys |= aliases

    def cut(self, keys: int, aliases: dict[str, int]) -> None:
        """Forgets the images from this key on, and any id but these, as the store may have."""
        self._live[keys:] = False
        self.keys = {id_: key for id_, key in self.keys.items() if aliases.get(id_) == key}
        self.ids, self.count = self.ids[:keys], int(self._live.sum())

    def _grow(self, rows: int, width: int) -> None:
        """The file has no name, so it goes with the process however that ends."""
        with tempfile.TemporaryFile(dir=self._scratch) as file:
            larger = np.asarray(np.memmap(file, np.float16, "w+", shape=(rows, width)))
        if self._vectors.shape[1] == width:
            larger[: len(self._vectors)] = self._vectors
        self._vectors = larger
