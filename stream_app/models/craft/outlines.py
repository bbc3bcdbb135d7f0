"""A perceptual hash, by which one picture is known in another size or format."""

import faiss
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.fft import dctn

from stream_app.core.arrays import Keys

SIDE = 32
FREQUENCIES = 8
NEAREST = 16


def outline(image: Image.Image) -> int:
    """63 bits, which tell the coarse frequencies that are above their median."""
    grey = image.convert("L").resize((SIDE, SIDE), Image.Resampling.BOX)
    coarse = dctn(np.asarray(grey, np.float32), norm="ortho")[:FREQUENCIES, :FREQUENCIES].ravel()[1:]
    return int.from_bytes(np.packbits(coarse > np.median(coarse), bitorder="little").tobytes(), "little")


class OutlineIndex:
    """An index of images by their outlines. It finds those that differ in up to seven bits, and only grows."""

    def __init__(self) -> None:
        # Two outlines that differ in seven bits differ in at most one bit of some quarter.
        quarters = faiss.IndexBinaryMultiHash(64, 4, 16)
        quarters.nflip = 1
        self._index = faiss.IndexBinaryIDMap(quarters)

    def add(self, keys: Keys, outlines: Keys) -> None:
        self._index.add_with_ids(_as_bytes(outlines), keys)

    def pairs(self, keys: Keys, outlines: Keys, bits: int) -> tuple[Keys, Keys]:
        """These images, each beside its nearest others within so many bits. `outlines` has every image's, by key.

        >>> index, outlines = OutlineIndex(), np.array([0b101, 0b111, 2**40 - 1])
        >>> index.add(np.arange(3), outlines)
        >>> np.array(index.pairs(np.array([0, 2]), outlines, bits=1)).tolist()
        [[0], [1]]
        """
        _, nearest = self._index.search(_as_bytes(outlines[keys]), NEAREST)
        own, others = keys.repeat(NEAREST), nearest.ravel()
        # The index still has the outline that an image had before it was changed.
        near = (others >= 0) & (others != own) & (np.bitwise_count(outlines[own] ^ outlines[others]) <= bits)
        return own[near], others[near]


def _as_bytes(outlines: Keys) -> NDArray[np.uint8]:
    return np.ascontiguousarray(outlines).view(np.uint8).reshape(-1, 8)
