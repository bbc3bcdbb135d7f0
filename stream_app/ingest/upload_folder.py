"""The library's uploaded files: each is there before an event names it, and goes once no image has it."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from stream_app.core.errors import UnavailableError
from stream_app.core.events import ImageAdded, UploadRemoved
from stream_app.images.thumbnails import remove_thumbnails
from stream_app.images.uploads import save_upload, upload_path
from stream_app.ingest.publishing import Receipt, publish
from stream_app.state.library import Library
from stream_app.state.staging import Staging
from stream_app.state.tables.images import DISCARDED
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
