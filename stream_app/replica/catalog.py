"""The images of a library as a worker holds them: ids, which are live, and a working copy of the vectors."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from stream_app.core.arrays import Floats, Keys, Mask, grown
from stream_app.core.errors import NotFoundError
from stream_app.core.records import Record
from stream_app.replica.tag_index import TagIndex
from stream_app.replica.vectors import Vectors
from stream_app.state.tables.images import Image


class Contents(Record, frozen=True):
    """All of a catalog but its vectors."""

    ids: list[str]
    former_ids: dict[str, int]
    live: Mask
    hidden: Mask
    aspects: Floats
    tag_index: TagIndex.Contents


class Catalog:
    def __init__(self, scratch: Path | None, split: bool = False) -> None:
        self.ids: list[str] = []
        self.keys: dict[str, int] = {}
        self.arrivals: list[str] = []  # every id, in the order that it became known here
        self.count = 0
        self.tag_index, self.copies = TagIndex(), [Vectors(scratch) for _ in range(1 + split)]
        self.for_search, self.for_taste = self.copies[0], self.copies[-1]
        self._live: Mask = np.zeros(1, bool)
        self._hidden: Mask = np.zeros(1, bool)
        self._aspects: Floats = np.zeros(1, np.float32)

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
        return np.array(sorted({key for id_ in ids if (key := self.find(id_)) is not None}), np.int64)

    def live(self, keys: Keys) -> Mask:
        """An image that the store has and this copy does not have yet is not live."""
        live = self._live
        return (keys >= 0) & (keys < len(live)) & live.take(keys, mode="clip")

    def shown(self, keys: Keys) -> Mask:
        """A hidden image is live: it still teaches the models, but it is in no answer."""
        return self.live(keys) & ~self.hidden(keys)

    def hidden(self, keys: Keys) -> Mask:
        return self._hidden.take(keys, mode="clip")

    def aspect(self, id_: str) -> float | None:
        """Width over height, for an image whose pixels the library has."""
        key = self.find(id_)
        return None if key is None else round(self._aspects.item(key), 3) or None

    def live_keys(self) -> Keys:
        return np.flatnonzero(self._live)

    def vectors(self, keys: Keys) -> Floats:
        """Those that search uses, of unit length and not centred."""
        return self.for_search[keys]

    def taste_features(self, keys: Keys, centre: Floats) -> Floats:
        """What the taste model sees."""
        return self.for_taste.features(keys, centre)

    def taste_projections(self, keys: Keys, centre: Floats, directions: Floats) -> Floats:
        return self.for_taste.projections(keys, centre, directions)

    def put_images(self, images: Mapping[int, Image]) -> None:
        """New keys must follow on from the known ones."""
        size = max(images, default=0) + 1
        self._hidden, self._aspects = grown(self._hidden, size), grown(self._aspects, size)
        self._live = grown(self._live, size)
        keys, rows = np.array(sorted(images), np.int64), [images[key] for key in sorted(images)]
        for key, image in zip(keys.tolist(), rows, strict=True):
            self.ids[key : key + 1] = [image.id]
        self.tag_index.put(keys, [(image.id, image.labels.tags) for image in rows])
        self._hidden[keys] = [image.labels.hidden for image in rows]
        self._aspects[keys] = [image.aspect or 0 for image in rows]
        live = np.array([image.live for image in rows], bool)
        self.count += int(live.sum() - self._live[keys].sum())
        self._live[keys] = live

    def put_aliases(self, aliases: Mapping[str, int]) -> None:
        for id_, key in aliases.items():
            id_ = self.ids[key] if self.ids[key] == id_ else id_  # One copy of each text is enough.
            if id_ not in self.keys:
                self.arrivals.append(id_)
            self.keys[id_] = key

    def cut(self, keys: int, aliases: dict[str, int]) -> None:
        """Forgets the images from this key on, and any id but these, as the store may have."""
        self._live[keys:] = False
        self.keys = {id_: key for id_, key in self.keys.items() if aliases.get(id_) == key}
        self.ids, self.count = self.ids[:keys], int(self._live.sum())

    def contents(self) -> Contents:
        ids = self.ids
        former = {} if len(self.keys) == len(ids) else {id_: key for id_, key in self.keys.items() if ids[key] != id_}
        arrays = self._live.copy(), self._hidden.copy(), self._aspects.copy()
        return Contents(ids.copy(), former, *arrays, self.tag_index.contents())

    def restore(self, contents: Contents) -> None:
        self.ids, self.keys = contents.ids, contents.former_ids | {id_: key for key, id_ in enumerate(contents.ids)}
        self._live, self._hidden, self._aspects = contents.live, contents.hidden, contents.aspects
        self.arrivals, self.count = list(self.keys), int(self._live.sum())
        self.tag_index.restore(contents.tag_index)
