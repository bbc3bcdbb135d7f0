"""Whether one picture can be made from another, by reducing it and saving it again.

Saving as JPEG moves each DCT coefficient of each block by at most half its quantization step. So a copy differs from
its reduced original by no more than that in any block. A blink, a retouch or another frame's noise differs by more.
"""

from typing import Literal, NamedTuple

import numpy as np
import scipy  # Its parts are loaded on first use.
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageChops, ImageStat

from stream_app.core.arrays import Floats
from stream_app.images.decoding import UPLOAD_MEMORY, decode, opened

BLOCK = 8
ROWS_AT_ONCE = 32 * BLOCK  # which bounds the memory
# The slack in a coefficient for rounding and resampling, and what is added where a block has clipped pixels.
SLACK = 4.0
CLIPPING = 8.0
# The slack in a block's mean colour, as a coefficient, and the share of its neighbours' that subsampling may mix in.
COLOUR = 16.0
BLEEDING = 0.15
# Corel-1000: an enlargement's finest detail is at most 0.11 of its next coarser, and an original's 0.12 or more.
LEAST_DETAIL = 0.15

Relation = Literal["same", "better", "equivalent", "other"]

_FILTERS = Image.Resampling.LANCZOS, Image.Resampling.BICUBIC, Image.Resampling.BILINEAR, Image.Resampling.BOX
# What undoes each EXIF orientation.
_AS_STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


class SavedPicture(NamedTuple):
    """An upright picture, with how it was saved. The quantization steps are (8, 8), and zero but for a JPEG."""

    pixels: Image.Image
    orientation: int
    luma_steps: Floats
    chroma_steps: Floats


def saved_picture(content: bytes) -> SavedPicture:
    pixels = decode(content, memory=UPLOAD_MEMORY)
    with opened(content) as file:
        tables = [*getattr(file, "quantization", {}).values()] or [np.zeros(BLOCK**2)]
        orientation = Image.Image.getexif(file).get(ExifTags.Base.Orientation, 1)
    luma, chroma = (np.array(each, np.float32).reshape(BLOCK, BLOCK) for each in (tables[0], tables[-1]))
    return SavedPicture(pixels, orientation, luma, chroma)


def relation(original: SavedPicture, copy: SavedPicture) -> Relation:
    """How the `original` stands to what may be its `copy`.

    It is "better" if it holds all of the copy and clearly more, and "equivalent" if either may have been made from the
    other. "other" means that the copy holds something of its own.
    """
    (width, height), (full_width, full_height) = copy.pixels.size, original.pixels.size
    if original.pixels == copy.pixels:
        return "same"
    has_its_shape = abs(width * full_height - height * full_width) <= max(full_width, full_height)
    fits = width <= full_width and height <= full_height and min(width, height) >= 2 * BLOCK
    if not (fits and has_its_shape and _explains(original, copy, SLACK)):
        return "other"
    if (width, height) == (full_width, full_height):
        return "equivalent" if _explains(copy, original, 2 * SLACK) else "better"
    return "better" if _has_finer_detail(original.pixels, copy.pixels.size) else "equivalent"


def _explains(original: SavedPicture, copy: SavedPicture, slack: float) -> bool:
    """Whether the `copy` differs from the `original`, at its size, only by its own compression and the `slack`."""
    turn = _AS_STORED.get(copy.orientation)
    source, target = (each.pixels if turn is None else each.pixels.transpose(turn) for each in (original, copy))
    # Nothing tells which filter reduced it, so it may lie anywhere between the usual ones.
    expected = [source] if source.size == target.size else [source.resize(target.size, each) for each in _FILTERS]
    for top in range(0, target.height - BLOCK + 1, ROWS_AT_ONCE):
        box = 0, top, target.width, min(top + ROWS_AT_ONCE, target.height)
        if _excess(target.crop(box), [each.crop(box) for each in expected], copy) > slack:
            return False
    return True


def _has_finer_detail(picture: Image.Image, size: tuple[int, int]) -> bool:
    """Whether a picture has detail that is too fine for a smaller size, as an enlargement from that size has not."""
    grey = picture.convert("L")
    reduced = grey.resize(size, Image.Resampling.LANCZOS)
    return _lost_at(size, grey) > LEAST_DETAIL * _lost_at((size[0] // 2, size[1] // 2), reduced)


def _lost_at(size: tuple[int, int], grey: Image.Image) -> float:
    """The mean square of the detail that a picture loses when it is reduced to a size."""
    blurred = grey.resize(size, Image.Resampling.LANCZOS).resize(grey.size, Image.Resampling.LANCZOS)
    return ImageStat.Stat(ImageChops.difference(grey, blurred)).rms[0] ** 2


def _excess(found: Image.Image, expected: list[Image.Image], saved: SavedPicture) -> float:
    """The most by which a coefficient lies further from the `expected` ones than the way it was `saved` explains."""
    (own_luma, own_colour), *others = map(_coefficients, [found, *expected])
    lumas, colours = (np.array(each) for each in zip(*others, strict=True))  # (filters, rows, columns, ...)
    # A decoder clips what overshoots black or white, which moves the coefficients further.
    pixels = _blocks(found)
    is_clipped = np.asarray(((pixels == 0) | (pixels == 255)).any((0, 3, 4)))[..., None, None]
    allowed = saved.luma_steps / 2 + is_clipped * np.float32(CLIPPING + saved.luma_steps.mean() / 4)
    allowed[..., 0, 0] += BLOCK  # A flat block may be rounded by a whole level.
    least, most = lumas.min(0), lumas.max(0)
    luma = abs(own_luma - (least + most) / 2) - (most - least) - allowed
    bleeding = BLEEDING * scipy.ndimage.morphological_gradient(colours[0], (1, 3, 3))
    colour = abs(own_colour - colours).min(0) - saved.chroma_steps[:2, :2].max() - COLOUR - bleeding
    return float(max(luma.max(), colour.max()))


def _coefficients(picture: Image.Image) -> tuple[Floats, Floats]:
    """Each block's DCT of luma, as (rows, columns, 8, 8), and the first coefficients of chroma: (2, rows, columns)."""
    luma = scipy.fft.dctn(_blocks(picture.convert("L"))[0].astype(np.float32), axes=(-2, -1), norm="ortho")
    return luma, _blocks(picture.convert("YCbCr"))[1:].sum((-2, -1), np.float32) / BLOCK


def _blocks(picture: Image.Image) -> NDArray[np.uint8]:
    """The picture's whole blocks, as (channels, rows, columns, 8, 8)."""
    rows, columns = picture.height // BLOCK, picture.width // BLOCK
    planes = np.atleast_3d(np.asarray(picture))[: rows * BLOCK, : columns * BLOCK]
    return np.ascontiguousarray(planes.reshape(rows, BLOCK, columns, BLOCK, -1).transpose(4, 0, 2, 1, 3))
