"""Colour conversion: from any depth, colour space and transparency to plain 8-bit sRGB."""

import math
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO

import numpy as np
from PIL import ExifTags, Image, ImageCms, TiffImagePlugin

from stream_app.core.arrays import Floats
from stream_app.images.colour_spaces import SRGB, ColourSpace, to_srgb

WHITE_IS_ZERO = 0
STRIP_PIXELS = 2**19
FLOAT_STRIP_PIXELS = 2**16


def eight_bit(image: Image.Image, factor: int = 1) -> Image.Image:
    """A copy in mode L, LA, RGB, RGBA or CMYK, `factor` times smaller, still in its own colour space.

    It is made strip by strip, so that no second copy at full size is ever held.
    """
    grey_range = _grey_range(image) if image.mode.startswith(("I", "F")) else None
    size = math.ceil(image.width / factor), math.ceil(image.height / factor)
    copy = None
    top = 0
    for strip in strips(image, factor):
        converted = _deep_grey(strip, *grey_range) if grey_range else _plain_mode(strip)
        reduced = converted.reduce(factor)
        copy = copy or Image.new(reduced.mode, size)
        copy.paste(reduced, (0, top))
        top += reduced.height
    assert copy, "Pillow opens no image without rows"
    return copy


def strips(image: Image.Image, factor: int = 1, pixels: int = STRIP_PIXELS) -> Iterator[Image.Image]:
    """The image from top to bottom, in strips whose height is a multiple of `factor`."""
    rows = factor * math.ceil(pixels / (image.width * factor))
    for top in range(0, image.height, rows):
        yield image.crop((0, top, image.width, min(top + rows, image.height)))


def _plain_mode(image: Image.Image) -> Image.Image:
    if image.mode == "CMYK":
        return image
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        mode += "A"
    return image if image.mode == mode else image.convert(mode)


def srgb_on_white(image: Image.Image, colours: bytes | ColourSpace) -> Image.Image:
    """An image from `eight_bit` in mode RGB, converted from its ICC profile or colour space and laid on white."""
    if image.mode not in ("LA", "RGBA"):
        return _srgb(image, colours)
    page = Image.new("RGB", image.size, "white")
    page.paste(_srgb(image.convert(image.mode.removesuffix("A")), colours), mask=image.getchannel("A"))
    return page


def _srgb(image: Image.Image, colours: bytes | ColourSpace) -> Image.Image:
    if isinstance(colours, bytes):
        with suppress(ImageCms.PyCMSError):  # Viewers ignore a profile that is broken or does not fit.
            transform = ImageCms.buildTransform(BytesIO(colours), ImageCms.createProfile("sRGB"), image.mode, "RGB")
            return transform.apply(image)
    picture = image.convert("RGB")
    if isinstance(colours, ColourSpace) and colours != SRGB:
        top = 0
        for strip in strips(picture, pixels=FLOAT_STRIP_PIXELS):
            picture.paste(Image.fromarray(to_srgb(np.asarray(strip), colours)), (0, top))
            top += strip.height
    return picture


def _grey_range(image: Image.Image) -> tuple[float, float]:
    """The levels of black and of white in grey of more than 8 bits."""
    tags = dict(image.tag_v2) if isinstance(image, TiffImagePlugin.TiffImageFile) else {}
    if image.mode.startswith("I;16"):
        black = 0.0
        white = 2 ** tags.get(ExifTags.Base.BitsPerSample, (16,))[0] - 1
    else:
        # Floats run from 0 to 1 by convention. Beyond that, as for 32-bit integers, only the data can tell.
        black = 0.0
        white = 1.0
        for levels in map(_levels, strips(image)):
            black = min(black, float(levels.min()))
            white = max(white, float(levels.max()))
    if tags.get(ExifTags.Base.PhotometricInterpretation) == WHITE_IS_ZERO:
        return white, black
    return black, white


def _levels(image: Image.Image) -> Floats:
    return np.nan_to_num(np.array(image, np.float32), copy=False, posinf=0, neginf=0)


def _deep_grey(image: Image.Image, black: float, white: float) -> Image.Image:
    """Scales grey of more than 8 bits, which `Image.convert` would clip to white."""
    levels = _levels(image)
    grey = Image.fromarray(np.rint((levels - black) * (255 / (white - black))).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(levels != image.info["transparency"]))
    return grey
