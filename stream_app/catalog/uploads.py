"""The images' files: the folder of uploads, and which image has a given file."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from filelock import FileLock

from stream_app.catalog.replica import Replica
from stream_app.catalog.tables import DISCARDED, IMAGE_CHANGES, IMAGES, SOURCES
from stream_app.core.arrays import Keys, blocks, grown
from stream_app.core.errors import UnavailableError
from stream_app.core.events import ImageAdded, UploadRemoved
from stream_app.images.thumbnails import remove_thumbnails
from stream_app.images.uploads import save_upload, upload_path
from stream_app.library.library import Library
from stream_app.library.publishing import Receipt, publish
from stream_app.library.staging import Staging
from stream_app.storage.partitions import LIBRARY

PATIENCE = 2.0  # seconds for which the holder of the lock waits for the learner, and so keeps uploads waiting


class UploadFolder:
    """The folder of uploads, which workers share. Its lock keeps a file from going before its event is published."""

    def __init__(self, library: Library, data: Path) -> None:
        self.folder = data / "uploads"
        self.thumbnails = data / "thumbnails"
        self._library = library
        self._lock = FileLock(data / "uploads.lock")

    def save(self, content: bytes) -> str:
        """Saves a file of a restore, during which nothing is removed, and returns its digest."""
        with self._lock:
            return save_upload(self.folder, content)

    def add(self, images: Sequence[tuple[ImageAdded, bytes]], backlog: int) -> Receipt:
        """Saves each image's file, and publishes the images."""
        with self._lock:
            events = [event.replace(upload=save_upload(self.folder, content)) for event, content in images]
            return publish(self._library, events, backlog)

    @contextmanager
    def settled(self) -> Iterator[None]:
        """A time in which the store has every earlier upload, and no other worker adds one."""
        with self._lock:
            if not self._has_learned_the_log():
                raise UnavailableError("the library is busy with other images; send the file again")
            yield

    def remove_discarded(self) -> None:
        """Removes the files that no image has any more, with their thumbnails."""
        store = self._library.store
        if not DISCARDED.scan(store):
            return
        with self._lock:
            if Staging(store).is_busy() or not self._has_learned_the_log():
                return
            digests = list(DISCARDED.scan(store))
            for digest in digests:
                upload_path(self.folder, digest).unlink(missing_ok=True)
                remove_thumbnails(self.thumbnails, digest)
            publish(self._library, [UploadRemoved(digest=digest) for digest in digests])

    def _has_learned_the_log(self) -> bool:
        """Whether the learner catches up in time. An image that is still in the log may have a discarded file again."""
        end = self._library.log.ends().get(LIBRARY, 0)
        deadline = time.monotonic() + PATIENCE
        while self._library.checkpoint(LIBRARY).offset < end:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.01)
        return True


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
