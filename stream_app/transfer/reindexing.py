"""Changing a library's encoder: the new space is filled beside the old one, and one small commit switches to it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stream_app.catalog.encoder_switch import IMAGES_PER_COMMIT, finish_switch
from stream_app.catalog.ledger import recentred
from stream_app.catalog.tables import ALIASES, IMAGES, SOURCES, SPACES, Image, encoded_in, vectors_in
from stream_app.core.arrays import Floats, blocks, unit
from stream_app.core.events import pack_vector, unpack_vector
from stream_app.core.spelling import composed
from stream_app.images.uploads import upload_path
from stream_app.library.library import Library
from stream_app.library.tables import ONLY, SETTINGS, SWITCHING
from stream_app.library.transaction import Transaction
from stream_app.storage.partitions import LIBRARY, MODEL
from stream_app.taste.tables import COVERAGE, MODELS, Coverage


class Original(NamedTuple):
    """An image's file, and the digest of the content that the library knows."""

    key: int
    id: str
    file: Path
    digest: str


class Reindexing:
    """One change of encoder.

    It takes the learners' place, so they must be stopped. Until `switch`, the library is as it was. `vectors` names a
    file of the caller's own, which then stand for all the images.
    """

    def __init__(self, library: Library, encoder: str, split: int, uploads: Path, vectors: str = "") -> None:
        self._library = library
        self._store = library.store
        self._settings = library.settings.replace(encoder=encoder, split=split, vectors=vectors)
        self._uploads = uploads
        self._vectors = vectors_in(self._settings.space)
        self._encoded = encoded_in(self._settings.space)
        self._images = IMAGES.scan(self._store)
        self._originals = {} if vectors else dict(self._find_originals())
        self._checkpoint = library.checkpoint(LIBRARY)

    def remaining(self) -> list[Original]:
        done = self._encoded.scan(self._store)
        return [each for key, each in self._originals.items() if done.get(key) != each.digest]

    def missing(self) -> dict[int, Image]:
        """The images that have no vector in the new space. One that a caller sent there earlier still stands."""
        absent = {each.key for each in self.remaining()}
        for keys in blocks(np.array(sorted(self._images.keys() - self._originals.keys()), np.int64)):
            absent |= {*keys.tolist()} - self._vectors.read(self._store, keys.tolist()).keys()
        return {key: self._images[key] for key in sorted(absent)}

    def put(self, vectors: Iterable[tuple[Original, bytes]]) -> None:
        transaction = Transaction(self._store, LIBRARY, self._checkpoint)
        for original, vector in vectors:
            transaction[self._vectors][original.key] = vector
            transaction[self._encoded][original.key] = original.digest
        self._checkpoint = transaction.commit()

    def put_by_id(self, ids: Sequence[str], vectors: Floats) -> list[str]:
        """Stores a caller's vectors, and returns the ids that the library does not have."""
        keys = ALIASES.read(self._store, {*ids, *map(composed, ids)})
        found = [keys.get(id_, keys.get(composed(id_))) for id_ in ids]
        transaction = Transaction(self._store, LIBRARY, self._checkpoint)
        for key, vector in zip(found, vectors, strict=True):
            if key is not None:
                transaction[self._vectors][key] = pack_vector(vector)
        self._checkpoint = transaction.commit()
        return [id_ for id_, key in zip(ids, found, strict=True) if key is None]

    def switch(self) -> None:
        """The model goes first. If nothing follows, the old encoder's is simply fitted again."""
        forgetting = Transaction(self._store, MODEL, self._library.checkpoint(MODEL))
        forgetting[MODELS][ONLY] = None
        forgetting[COVERAGE][ONLY] = (forgetting[COVERAGE][ONLY] or Coverage()).replace(fitted={})
        forgetting.commit()

        missing = self.missing()
        for keys in blocks(np.array(list(missing), np.int64), IMAGES_PER_COMMIT):
            dropping = Transaction(self._store, LIBRARY, self._checkpoint)
            dropping[self._vectors].written |= dict.fromkeys(keys.tolist())
            self._checkpoint = dropping.commit()

        space = None
        for keys in blocks(np.array(sorted(self._images.keys() - missing.keys()), np.int64)):
            packed = self._vectors.read(self._store, keys.tolist()).values()
            space = recentred(space, unit(np.array([unpack_vector(each) for each in packed], float)))
        transaction = Transaction(self._store, LIBRARY, self._checkpoint)
        transaction[SPACES][self._settings.space] = space
        transaction[SETTINGS][ONLY] = self._settings
        transaction[SWITCHING][ONLY] = self._settings.space
        self._checkpoint = transaction.commit()
        finish_switch(self._store)

    def _find_originals(self) -> Iterator[tuple[int, Original]]:
        sources = SOURCES.scan(self._store)
        for key, image in sorted(self._images.items()):
            if image.upload:
                yield key, Original(key, image.id, upload_path(self._uploads, image.upload), image.upload)
            elif source := sources.get(key):
                yield key, Original(key, image.id, Path(os.fsdecode(source.path)), source.digest)
