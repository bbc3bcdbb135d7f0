"""Which image has a given file, be it an upload or a photo in a folder."""

import threading

import numpy as np

from stream_app.core.arrays import Keys, blocks, grown
from stream_app.replica.follower import Replica
from stream_app.state.tables.images import IMAGE_CHANGES, IMAGES, SOURCES


class Digests:
    """A hash of each image's digest, by key. It is read on first use, and then follows the store's changes."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._store = replica.library.store
        self._lock = threading.Lock()
        self._hashes = np.zeros(0, np.int64)
        self._epoch: int | None = None
        self._edition = 0

    def holder(self, digest: str) -> int | None:
        """The key of a live image whose file has this SHA-256. One that is not hidden comes first."""
        with self._lock:
            self._follow()
            keys = np.flatnonzero(self._hashes == hash(digest))
        catalog = self._replica.catalog
        keys = keys[catalog.live(keys)]
        keys = keys[np.argsort(catalog.hidden(keys), kind="stable")]
        return next((key for key, held in self._read(keys).items() if held == digest), None)

    def _follow(self) -> None:
        self._replica.refresh()
        epoch = self._store.epoch
        edition = self._replica.summary.edition
        for keys in blocks(self._changed(epoch, edition)):
            self._hashes = grown(self._hashes, int(keys.max(initial=0)) + 1)
            self._hashes[keys] = [hash(digest) for digest in self._read(keys).values()]
        self._epoch = epoch
        self._edition = edition

    def _changed(self, epoch: int, edition: int) -> Keys:
        """The images that have changed since the last reading, or all if the store no longer says which."""
        if epoch == self._epoch:
            editions = range(self._edition + 1, edition + 1)
            changes = IMAGE_CHANGES.read(self._store, editions)
            if len(changes) == len(editions):
                return np.array(sorted({key for change in changes.values() for key in change.images}), np.int64)
        return np.arange(len(self._replica.catalog))

    def _read(self, keys: Keys) -> dict[int, str]:
        """Each image's digest, which is empty if it has no file."""
        wanted = keys.tolist()
        digests = dict.fromkeys(wanted, "")
        digests |= {key: source.digest for key, source in SOURCES.read(self._store, wanted).items()}
        return digests | {key: image.upload for key, image in IMAGES.read(self._store, wanted).items() if image.upload}
