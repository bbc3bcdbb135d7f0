"""Keeps the library in step with its photo folders. It only ever reads them."""

import logging
import os
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from stream_app import clock
from stream_app.errors import UnreadableImageError
from stream_app.events import FolderAdded, ImageAdded, LibraryEvent, pack_vector
from stream_app.images.decoding import decode
from stream_app.images.encoders import Encoder
from stream_app.images.folders import Photo, new_prefixes, photos_in
from stream_app.images.survey import source_of, survey
from stream_app.images.uploads import digest
from stream_app.progress import until_learned
from stream_app.publishing import publish
from stream_app.replica import Replica
from stream_app.storage.layout import FOLDERS, IMAGES, LIBRARY, SOURCES
from workers.console import progress_bar
from workers.crew import Shift

PHOTOS_PER_MESSAGE = 16
RESCAN = 60

logger = logging.getLogger(__name__)


class Indexer:
    """`remaining` is 0 once the folders are fully read; `skipped` has the cause for each unreadable file."""

    def __init__(self, replica: Replica, encoder: Encoder, folders: Sequence[Path]) -> None:
        self.remaining = 1
        self.skipped: dict[Path, str] = {}
        self._replica, self._library, self._encoder, self._folders = (
            replica,
            replica.library,
            encoder,
            folders,
        )
        self._undecodable: set[Photo] = set()

    def run(self, stop: Shift) -> None:
        while stop.goes_on():
            start = time.monotonic()
            unread = self._survey(stop)
            pause = max(RESCAN, 20 * (time.monotonic() - start))
            self._encode(unread, stop)
            self._settle(stop)
            self.remaining, stop.failure = 0, None
            stop.wait(pause)

    def _survey(self, stop: threading.Event) -> list[Photo]:
        """Publishes what has moved or gone, and returns what must be encoded."""
        self._settle(stop)
        store = self._library.store
        known = {Path(os.fsdecode(path)): prefix for prefix, path in FOLDERS.scan(store).items()}
        added = new_prefixes(known, self._folders, self._replica.catalog.ids)
        self._publish([FolderAdded(path=os.fsencode(path), prefix=prefix) for path, prefix in added.items()])

        photos = [photo for folder in self._folders for photo in photos_in(folder, known | added, self._skip)]
        sources = SOURCES.scan(store)
        changes = survey(self._folders, photos, IMAGES.scan(store), sources)
        self._publish([*changes.found, *changes.lost])
        if changes.lost:
            logger.info("%d photos have left their folders, and are hidden until they return", len(changes.lost))
        for photo in changes.clashing:
            self._skip(photo.path, f"another image has the id {photo.id!r}; rename the file")
        self.skipped = {path: cause for path, cause in self.skipped.items() if os.path.lexists(path)}
        return [photo for photo in changes.unread if photo not in self._undecodable]

    def _encode(self, photos: list[Photo], stop: threading.Event) -> None:
        if not photos:
            return
        self.remaining, added = len(photos) + 1, 0
        # With two threads, one photo is decoded while the encoder has the other.
        with progress_bar("Indexing", len(photos)) as advance, ThreadPoolExecutor(2) as pool:
            for start in range(0, len(photos), PHOTOS_PER_MESSAGE):
                if stop.is_set():
                    return
                some = photos[start : start + PHOTOS_PER_MESSAGE]
                events = [event for event in pool.map(self._read, some) if event]
                self._publish(events)
                self.remaining, added = self.remaining - len(some), added + len(events)
                advance(len(some))
        logger.info("Indexed %d photos; skipped %d", added, len(photos) - added)

    def _read(self, photo: Photo) -> ImageAdded | None:
        try:
            content = photo.path.read_bytes()
            image = decode(content, side=self._encoder.side)
        except OSError as error:
            self._skip(photo.path, error.strerror or str(error))
            return None
        except UnreadableImageError as error:
            self._undecodable.add(photo)
            self._skip(photo.path, str(error))
            return None
        self.skipped.pop(photo.path, None)
        vector = pack_vector(self._encoder.encode_image(image))
        source, aspect = source_of(photo, digest(content)), image.width / image.height
        return ImageAdded(id=photo.id, vector=vector, time=clock.stamp(), source=source, aspect=aspect)

    def _skip(self, path: Path, cause: str) -> None:
        if self.skipped.get(path) != cause:
            self.skipped[path] = cause
            logger.warning("Skipped %r: %s", str(path), cause)

    def _publish(self, events: Sequence[LibraryEvent]) -> None:
        if events:
            publish(self._library, events)

    def _settle(self, stop: threading.Event) -> None:
        """Waits for the library partition to be learned, so that the store tells what is indexed."""
        for _ in until_learned(self._replica, {LIBRARY: self._library.log.ends().get(LIBRARY, 0)}):
            if stop.wait(0.01):
                return
