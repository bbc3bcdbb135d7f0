"""The images of a library as a worker holds them: ids, which are live, and a working copy of the vectors."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stream_app.catalog.field_index import FieldIndex
from stream_app.catalog.groups import Grouper, Groups
from stream_app.catalog.tables import Image
from stream_app.catalog.vectors import Vectors
from stream_app.core.arrays import Floats, Keys, Mask, blocks, grown
from stream_app.core.errors import NotFoundError
from stream_app.core.records import Record
from stream_app.core.spelling import KeysById, composed


class Contents(Record, frozen=True):
    """All of a catalog but its vectors."""

    ids: list[str]
    former_ids: dict[str, int]
    live: Mask
    hidden: Mask
    aspects: Floats
    methods: NDArray[np.int8]
    fields: FieldIndex.Contents
    groups: bytes


class Catalog:
    """The images by key and by id.

    `copies` holds the vectors: one copy, or for a `split` encoder one for search and one for taste.
    """

    def __init__(self, scratch: Path | None, split: bool, grouper: type[Grouper]) -> None:
        self.ids: list[str] = []
        self.keys = KeysById({})
        self.arrivals: list[str] = []  # every id, composed, in the order that it became known here
        self.count = 0
        self.edits = 0  # counts the batches of images that have been put
        self.fields = FieldIndex()
        self.copies = [Vectors(scratch) for _ in range(2 if split else 1)]
        self.for_search = self.copies[0]
        self.for_taste = self.copies[-1]
        self._grouper = grouper(self.for_search)
        self._live: Mask = np.zeros(1, bool)
        self._methods = np.zeros(1, np.int8)
        self._hidden: Mask = np.zeros(1, bool)
        self._aspects: Floats = np.zeros(1, np.float32)
        self._last_edits = np.zeros(0, np.uint32)
        self._last_added: tuple[tuple[int, ...], Keys] = (), np.zeros(0, np.int64)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def groups(self) -> Groups:
        return self._grouper.now

    def find(self, id_: str) -> int | None:
        """The key of the live image that has, or once had, this id."""
        key = self.keys.get(id_)
        return key if key is not None and self._live[key] else None

    def required(self, id_: str, live: bool = True) -> Keys:
        """The image's key, as an array."""
        key = self.find(id_) if live else self.keys.get(id_)
        if key is None:
            raise NotFoundError(f"image: {id_!r} is not in the library; GET /v1/images lists it")
        return np.array([key])

    def find_all(self, ids: Iterable[str]) -> Keys:
        """The keys of those that `find` finds, each once, in the order of the keys."""
        return np.array(sorted({key for key in map(self.find, ids) if key is not None}), np.int64)

    def live(self, keys: Keys) -> Mask:
        """Which of the images are live. One that the store has and this copy does not have yet is not."""
        live = self._live
        return (keys >= 0) & (keys < len(live)) & live.take(keys, mode="clip")

    def shown(self, keys: Keys) -> Mask:
        """Which of the images may be in an answer. A hidden image is live and teaches the models, but is not shown."""
        return self.live(keys) & ~self.hidden(keys)

    def hidden(self, keys: Keys) -> Mask:
        return self._hidden.take(keys, mode="clip")

    def aspect(self, id_: str) -> float | None:
        """The ratio of width to height, for an image whose pixels the library has."""
        key = self.find(id_)
        return None if key is None else round(self._aspects.item(key), 3) or None

    def aspects(self, keys: Keys) -> Floats:
        """Each image's ratio of width to height, or 0 if the library has no pixels of it."""
        return self._aspects[keys].astype(float).round(3)

    def live_keys(self) -> Keys:
        return np.flatnonzero(self._live)

    def added_since(self, microseconds: int) -> Keys:
        """The images that were added from this time on. Every feed asks, so the last answer is kept."""
        asked, keys = self._last_added
        if asked != (question := (microseconds, self.edits)):
            keys = np.flatnonzero(self.fields.since("added", microseconds, len(self)))
            self._last_added = question, keys
        return keys

    def edited_since(self, edits: int) -> Keys:
        """The images that have been put since there were so many `edits`."""
        return np.flatnonzero(self._last_edits > edits)

    def unmeasured(self, method: int) -> Keys:
        """The live images whose pixels the library has, but no shot by this method or a later one."""
        keys = self.live_keys()
        return keys[(self._aspects[keys] > 0) & (self._methods[keys] < method)]

    def vectors(self, keys: Keys) -> Floats:
        """The vectors that search uses, of unit length and not centred."""
        return self.for_search[keys]

    def products(self, keys: Keys, vector: Floats) -> Floats:
        """The product `vectors(keys) @ vector`, without holding all the vectors at once."""
        return np.concatenate([np.zeros(0, np.float32), *(self.vectors(some) @ vector for some in blocks(keys, 128))])

    def taste_features(self, keys: Keys, centre: Floats) -> Floats:
        """The features that the taste model sees: each image's direction from `centre`."""
        return self.for_taste.features(keys, centre)

    def taste_projections(self, keys: Keys, centre: Floats, directions: Floats) -> Floats:
        return self.for_taste.projections(keys, centre, directions)

    def put_images(self, images: Mapping[int, Image], search_centre: Floats) -> None:
        """Adds or replaces images, whose vectors must be there. New keys must follow on from the known ones."""
        size = max(images, default=0) + 1
        self._hidden = grown(self._hidden, size)
        self._aspects = grown(self._aspects, size)
        self._methods = grown(self._methods, size)
        self._live = grown(self._live, size)
        keys = np.array(sorted(images), np.int64)
        rows = [images[key] for key in sorted(images)]
        for key, image in zip(keys.tolist(), rows, strict=True):
            self.ids[key : key + 1] = [image.id]
        self.fields.put(keys, rows)
        self._hidden[keys] = [image.labels.hidden for image in rows]
        self._aspects[keys] = [image.aspect or 0 for image in rows]
        self._methods[keys] = [image.shot.method if image.shot else 0 for image in rows]
        self._grouper.put(keys, rows, search_centre)
        live = np.array([image.live for image in rows], bool)
        self.count += int(live.sum() - self._live[keys].sum())
        self._live[keys] = live
        self._last_edits = grown(self._last_edits, size)
        self._last_edits[keys] = self.edits + 1
        self.edits += 1

    def put_aliases(self, aliases: Mapping[str, int]) -> None:
        for id_, key in aliases.items():
            id_ = self.ids[key] if self.ids[key] == id_ else id_  # One copy of each text is enough.
            if self.keys.put(id_, key):
                self.arrivals.append(composed(id_))

    def cut(self, keys: int, aliases: dict[str, int]) -> None:
        """Forgets the images from this key on, and any id but these, as the store may have."""
        self._live[keys:] = False
        self._grouper.clear()  # The images that stay are all read again.
        self.keys = KeysById({id_: key for id_, key in self.keys.items() if aliases.get(id_) == key})
        self.ids = self.ids[:keys]
        self.count = int(self._live.sum())

    def contents(self) -> Contents:
        ids = self.ids
        former = {} if len(self.keys) == len(ids) else {id_: key for id_, key in self.keys.items() if ids[key] != id_}
        arrays = self._live.copy(), self._hidden.copy(), self._aspects.copy(), self._methods.copy()
        return Contents(ids.copy(), former, *arrays, self.fields.contents(), self._grouper.contents())

    def restore(self, contents: Contents) -> None:
        self.ids = contents.ids
        self.keys = KeysById(contents.former_ids | {id_: key for key, id_ in enumerate(contents.ids)})
        self._live = contents.live
        self._hidden = contents.hidden
        self._aspects = contents.aspects
        self._methods = contents.methods
        self._grouper.restore(contents.groups)
        self.arrivals = list(map(composed, self.keys))
        self.count = int(self._live.sum())
        self.fields.restore(contents.fields)
        self.edits += 1
        self._last_edits = np.full(len(self.ids), self.edits, np.uint32)
