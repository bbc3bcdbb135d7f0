"""A descriptor of colour, texture and shape, as image retrieval used before learned encoders.

It has the 109 dimensions of the retrieval paper's, whose parts that paper does not list. Every part is
made of histograms under a square root, so that cosine compares them as the Hellinger distance does and
no one full bin dominates.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from stream_app.core.arrays import Floats, unit
from stream_app.core.errors import InvalidInputError

SIDE = 128
HUES = 12
GREYS = 6
TEXTURE_SIDES = (SIDE, SIDE // 2, SIDE // 4)
RING = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))
DIRECTIONS = 4
NOISE = 2  # A difference of this many grey levels or fewer is not texture.
EDGE = 8  # Grey levels per pixel.

# Once the library's mean is gone, a part counts by how much it varies between photos. These weights
# make the three vary about equally over the OASIS photos.
COLOUR_WEIGHT = 1
TEXTURE_WEIGHT = 3
SHAPE_WEIGHT = 3


class Classic:
    """The `Encoder` of hand-made features, which needs no weights."""

    width = 109
    name = "classic"
    side = SIDE
    split = 0
    reads_text = False

    def encode_image(self, image: Image.Image) -> Floats:
        square = image.resize((SIDE, SIDE), Image.Resampling.BICUBIC)
        grey = square.convert("L")
        parts = (
            COLOUR_WEIGHT * unit(np.sqrt(colour(square))),
            TEXTURE_WEIGHT * unit(np.sqrt(texture(grey)).ravel()),
            SHAPE_WEIGHT * unit(np.sqrt(shape(grey)).ravel()),
        )
        return np.concatenate(parts, dtype=np.float32)

    def encode_text(self, text: str) -> Floats:
        raise InvalidInputError("the classic encoder reads no text; search by image, or reindex with siglip")


def colour(image: Image.Image) -> Floats:
    """The shares (54,) of 12 hues, each pale or vivid and dark or bright, and then of 6 greys."""
    hue, saturation, value = np.asarray(image.convert("HSV")).T / 255
    tints = 4 * (np.rint(hue * HUES) % HUES) + np.where(saturation > 0.5, 2, 0) + np.where(value > 0.6, 1, 0)
    greys = 4 * HUES + np.minimum(np.floor(value * GREYS), GREYS - 1)
    # Near the grey axis, hue is mostly noise.
    return _shares(np.where(saturation * value > 0.08, tints, greys), 4 * HUES + GREYS)


def texture(grey: Image.Image) -> Floats:
    """The shares (3, 10) of rotation-invariant local binary patterns (Ojala et al., 2002) at three scales.

    A pixel's pattern is how many of its eight neighbours are brighter, or 9 if they do not form one arc.
    """
    histograms = []
    for side in TEXTURE_SIDES:
        levels = np.asarray(grey.resize((side, side), Image.Resampling.BOX), np.int16)
        neighbours = np.stack([levels[row : row + side - 2, column : column + side - 2] for row, column in RING])
        brighter = neighbours > levels[1:-1, 1:-1] + NOISE
        one_arc = (brighter != np.roll(brighter, 1, axis=0)).sum(axis=0) <= 2
        histograms.append(_shares(np.where(one_arc, brighter.sum(axis=0), 9), 10))
    return np.stack(histograms)


def shape(grey: Image.Image) -> Floats:
    """The shares (5, 5) of edges in four directions and of no edge, in each quarter and in the centre.

    The directions start with upright edges and turn by 45 degrees.
    """
    levels = np.asarray(grey, np.float32)
    down, across = (ndimage.gaussian_filter(levels, sigma=1, order=order) for order in ((1, 0), (0, 1)))
    directions = np.rint(np.arctan2(down, across) / np.pi * DIRECTIONS) % DIRECTIONS
    edges = np.where(np.hypot(down, across) > EDGE, directions, DIRECTIONS)
    half = SIDE // 2
    middle = SIDE // 4
    corners = ((0, 0), (0, half), (half, 0), (half, half), (middle, middle))
    return np.stack([_shares(edges[top : top + half, left : left + half], DIRECTIONS + 1) for top, left in corners])


def _shares(labels: NDArray[np.number], bins: int) -> Floats:
    return np.bincount(labels.astype(np.intp).ravel(), minlength=bins) / labels.size
