"""The measuring of photos that have a vector but no shot: those from an earlier release, or from its archives."""

import logging
import os
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.catalog.tables import IMAGES, SOURCES
from stream_app.core.arrays import blocks
from stream_app.core.errors import UnreadableImageError
from stream_app.core.events import PhotoMeasured
from stream_app.encoders.encoder import Encoder
from stream_app.images.decoding import decode
from stream_app.images.uploads import digest, upload_path
from stream_app.library.publishing import publish
from stream_app.photos.shots import shot_of, side_for
from workers.runtime.supervisor import StopToken

PHOTOS_PER_MESSAGE = 16
RETRY = 60.0  # seconds before a file that was away is looked for again

logger = logging.getLogger(__name__)


class Measurer:
    """The loop that measures them in the background, with half of one core at most."""

    def __init__(self, replica: Replica, encoder: Encoder, uploads: Path) -> None:
        self._replica = replica
        self._encoder = encoder
        self._uploads = uploads

    def run(self, stop: StopToken) -> None:
        while stop.running():
            self._replica.refresh()
            measured = 0
            for keys in blocks(self._replica.catalog.unmeasured(), PHOTOS_PER_MESSAGE):
                start = time.monotonic()
                measured += self._measure(keys.tolist())
                if stop.wait(time.monotonic() - start):
                    return
            if measured:
                logger.info("Measured the craft of %d photos", measured)
            stop.wait(RETRY)

    def measure_now(self, ids: Iterable[str]) -> None:
        """Measures those of these images that need it, for a command that waits."""
        catalog = self._replica.catalog
        for keys in blocks(np.intersect1d(catalog.unmeasured(), catalog.find_all(ids)), PHOTOS_PER_MESSAGE):
            self._measure(keys.tolist())

    def _measure(self, keys: list[int]) -> int:
        """Publishes the shots of those images whose files are at hand, and returns their number."""
        events = [event for each in self._files(keys) if (event := self._measured(*each))]
        if events:
            publish(self._replica.library, events)
        return len(events)

    def _files(self, keys: list[int]) -> Iterable[tuple[int, str, Path]]:
        store = self._replica.library.store
        sources = SOURCES.read(store, keys)
        for key, image in IMAGES.read(store, keys).items():
            if image.shot:
                continue
            if image.upload:
                yield key, image.id, upload_path(self._uploads, image.upload)
            elif key in sources:
                yield key, image.id, Path(os.fsdecode(sources[key].path))

    def _measured(self, key: int, name: str, file: Path) -> PhotoMeasured | None:
        try:
            content = file.read_bytes()
            picture = decode(content, side=side_for(self._encoder), name=name)
        except (OSError, UnreadableImageError):
            return None  # The indexer names the files that cannot be read.
        vector = self._replica.catalog.vectors(np.array([key]))[0]
        shot = shot_of(picture, content, name, self._encoder, vector)
        return PhotoMeasured(key=key, digest=digest(content), shot=shot)
