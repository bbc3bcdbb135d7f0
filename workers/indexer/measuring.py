"""The measuring of photos that have a vector but no shot of today's: those from an earlier release, above all."""

import logging
import os
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.catalog.tables import IMAGES, SOURCES, Image
from stream_app.core.arrays import Keys, blocks
from stream_app.core.disk import read_local
from stream_app.core.errors import UnreadableImageError
from stream_app.core.events import PhotoMeasured
from stream_app.core.photos import WITH_FACES
from stream_app.encoders.encoder import Encoder
from stream_app.images.decoding import decode
from stream_app.images.uploads import digest, upload_path
from stream_app.library.publishing import publish
from stream_app.photos.shots import method_of, shot_of, side_for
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
            for keys in blocks(self._unmeasured(), PHOTOS_PER_MESSAGE):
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
        for keys in blocks(np.intersect1d(self._unmeasured(), catalog.find_all(ids)), PHOTOS_PER_MESSAGE):
            self._measure(keys.tolist())

    def _unmeasured(self) -> Keys:
        catalog = self._replica.catalog
        lesser = catalog.unmeasured(WITH_FACES)  # The face models are loaded only if some photo may need them.
        return catalog.unmeasured(method_of(self._encoder)) if len(lesser) else lesser

    def _measure(self, keys: list[int]) -> int:
        """Publishes the shots of those images whose files are at hand, and returns their number."""
        events = [event for each in self._files(keys) if (event := self._measured(*each))]
        if events:
            publish(self._replica.library, events)
        return len(events)

    def _files(self, keys: list[int]) -> Iterable[tuple[int, Image, Path]]:
        store = self._replica.library.store
        sources = SOURCES.read(store, keys)
        for key, image in IMAGES.read(store, keys).items():
            if image.upload:
                yield key, image, upload_path(self._uploads, image.upload)
            elif key in sources:
                yield key, image, Path(os.fsdecode(sources[key].path))

    def _measured(self, key: int, image: Image, file: Path) -> PhotoMeasured | None:
        try:
            content = read_local(file)
            picture = decode(content, side=side_for(self._encoder), name=image.id)
        except (OSError, UnreadableImageError):
            return None  # The indexer names the files that cannot be read.
        vector = self._replica.catalog.vectors(np.array([key]))[0]
        shot = shot_of(picture, content, image.id, self._encoder, vector)
        if image.shot and image.shot.taken is not None:  # It may be a sidecar's.
            shot = shot.replace(taken=image.shot.taken)
        return PhotoMeasured(key=key, digest=digest(content), shot=shot)
