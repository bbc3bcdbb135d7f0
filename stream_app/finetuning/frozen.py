"""The frozen layers' output for each image, worked out once and kept on disk.

It comes from the same int8 graph that will serve, so the layers above learn from what they will later be given.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.core.cores import decoding_threads
from stream_app.core.disk import write_atomically
from stream_app.core.errors import EyefulError
from stream_app.encoders.backbone import Backbone
from stream_app.encoders.onnx.tower import Tower, gpus
from stream_app.images.decoding import decode

IMAGES_PER_FILE = 32

logger = logging.getLogger(__name__)


class FrozenTokens:
    """The cache of the frozen layers' output.

    A file for each few images, so that an interruption loses little. An unreadable image has zeros.
    """

    def __init__(self, folder: Path, backbone: Backbone, layers: int, ids: Sequence[str]) -> None:
        self._folder = folder
        self._backbone = backbone
        self._ids = ids
        transformer, tokens, self.top = backbone.lower_part(-layers, exact=bool(gpus()))
        write_atomically(folder / "frozen.onnx", transformer.graph.serialised(tokens))
        self._tower = Tower(folder / "frozen.onnx")
        self._width = len(self.top.norm.weight)

    def fill(self, read: Callable[[str], bytes]) -> Iterator[int]:
        """Yields the number of images as each file is done."""
        size = self._backbone.preprocessing.size
        nothing = np.zeros_like(self._tower(np.zeros((size, size, 3), np.float32)))

        def tokens_of(id_: str) -> Floats:
            try:
                image = decode(read(id_), side=self._backbone.preprocessing.side, name=id_)
            except (OSError, EyefulError) as error:
                logger.warning("Skipped %r: %s", id_, error)
                return nothing
            return self._tower(self._backbone.preprocessing(image))

        with ThreadPoolExecutor(decoding_threads()) as pool:
            for start in range(0, len(self._ids), IMAGES_PER_FILE):
                some = self._ids[start : start + IMAGES_PER_FILE]
                file = self._file(start)
                if not file.exists():
                    write_atomically(file, np.array(list(pool.map(tokens_of, some)), "<f2").tobytes())
                yield len(some)
        self._size = nothing.size

    def __getitem__(self, images: Keys) -> Floats:
        """The images' tokens, as (images, tokens, width)."""
        rows = [
            np.fromfile(self._file(image), "<f2", self._size, offset=2 * self._size * (image % IMAGES_PER_FILE))
            for image in images.tolist()
        ]
        return np.array(rows).reshape(len(images), -1, self._width)

    def readable(self) -> Keys:
        return np.array([image for image in range(len(self._ids)) if self[np.array([image])].any()], np.int64)

    def _file(self, image: int) -> Path:
        return self._folder / f"tokens-{image // IMAGES_PER_FILE}"
