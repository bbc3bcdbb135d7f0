"""A picture's fingerprints: a perceptual hash that finds its copies, and a miniature that finds its crops."""

from functools import cache

import numpy as np
import scipy  # Its parts are loaded on first use.
from numpy.typing import NDArray
from PIL import Image

from stream_app.core.arrays import Floats, Keys
from stream_app.core.photos import MINIATURE_SIDE

SIDE = 32
FREQUENCIES = 8
NEAREST = 16


def outline(image: Image.Image) -> int:
    """63 bits, which tell the coarse frequencies that are above their median."""
    grey = image.convert("L").resize((SIDE, SIDE), Image.Resampling.BOX)
    coarse = scipy.fft.dctn(np.asarray(grey, np.float32), norm="ortho")[:FREQUENCIES, :FREQUENCIES].ravel()[1:]
    return int.from_bytes(np.packbits(coarse > np.median(coarse), bitorder="little").tobytes(), "little")


class OutlineIndex:
    """An index of images by their outlines. It finds those that differ in up to seven bits, and only grows."""

    def __init__(self) -> None:
        import faiss  # here, so that `finetune` does not load its OpenMP beside PyTorch's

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


# Two pictures are compared at this side, as a crop covers only some of a miniature's pixels.
COMPARED_SIDE = 14
# The shares of a picture's width or height that a crop may keep.
SHARES = np.geomspace(1, 0.35, 22).tolist()
PLACES = 48  # A crop's corner is tried at so many places along a whole side.


def miniature(image: Image.Image) -> bytes:
    return image.convert("L").resize((MINIATURE_SIDE, MINIATURE_SIDE), Image.Resampling.BOX).tobytes()


def crop_correlation(one: bytes, one_aspect: float, other: bytes, other_aspect: float) -> float:
    """How well either miniature matches some part of the other, whichever way up they are. It is 1 at most."""
    first = np.frombuffer(one, np.uint8).reshape(MINIATURE_SIDE, MINIATURE_SIDE).astype(np.float32)
    second = np.frombuffer(other, np.uint8).reshape(MINIATURE_SIDE, MINIATURE_SIDE).astype(np.float32)
    return max(
        _best_part(whole, part, ratio)
        for turned, aspect in ((second, other_aspect), (second.T, 1 / other_aspect))
        for whole, part, ratio in ((first, turned, aspect / one_aspect), (turned, first, one_aspect / aspect))
    )


def _best_part(whole: Floats, part: Floats, ratio: float) -> float:
    """The best correlation of `part`, or its mirror images, with a window whose aspect is `ratio` times the whole's."""
    [reduction] = _windows(1.0)
    small = reduction @ part @ reduction.T
    wanted = _slopes(np.stack([small, small[::-1], small[:, ::-1], small[::-1, ::-1]]))
    best = 0.0
    for share in SHARES:
        rows = _windows(round(share / max(ratio, 1), 2))
        columns = _windows(round(share * min(ratio, 1), 2))
        windows = (rows @ whole)[:, None] @ columns.transpose(0, 2, 1)
        best = max(best, float((_slopes(windows) @ wanted.T).max()))
    return best


@cache
def _windows(share: float) -> Floats:
    """The weights (places, COMPARED_SIDE, MINIATURE_SIDE) that resample a `share` of a side, from each place on it."""
    starts = np.linspace(0, 1 - share, 1 + round((1 - share) * PLACES))
    centres = MINIATURE_SIDE * (starts[:, None] + share * (np.arange(COMPARED_SIDE) + 0.5) / COMPARED_SIDE)
    reach = max(MINIATURE_SIDE * share / COMPARED_SIDE, 1)
    weights = np.maximum(1 - abs(centres[..., None] - np.arange(MINIATURE_SIDE) - 0.5) / reach, 0)
    return np.asarray(weights / weights.sum(-1, keepdims=True), np.float32)


def _slopes(pictures: Floats) -> Floats:
    """Each picture's steps between neighbours, as a unit vector.

    Their root is taken and their mean removed, or one horizon or one gradient would make strangers match.
    """
    parts = []
    for axis in -1, -2:
        steps = np.diff(pictures, axis=axis).reshape(*pictures.shape[:-2], -1)
        steps = np.sign(steps) * np.sqrt(abs(steps))
        parts.append(steps - steps.mean(-1, keepdims=True))
    slopes = np.concatenate(parts, axis=-1)
    return np.asarray(slopes / (np.linalg.norm(slopes, axis=-1, keepdims=True) + 1e-6))
