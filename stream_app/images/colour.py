"""From any depth, colour space and transparency to plain 8-bit sRGB."""

from contextlib import suppress
from io import BytesIO

import numpy as np
from PIL import ExifTags, Image, ImageCms, TiffImagePlugin

WHITE_IS_ZERO = 0


def eight_bit(image: Image.Image) -> Image.Image:
    """The image in mode L, LA, RGB, RGBA or CMYK, still in its own colour space."""
    if image.mode.startswith(("I", "F")):
        return _deep_grey(image)
    if image.mode == "CMYK":
        return image
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        mode += "A"
    return image if image.mode == mode else image.convert(mode)


def srgb_on_white(image: Image.Image, profile: bytes | None) -> Image.Image:
    """An image from `eight_bit` in mode RGB, converted from its ICC profile and laid on white."""
    if image.mode not in ("LA", "RGBA"):
        return _srgb(image, profile)
    page = Image.new("RGB", image.size, "white")
    page.paste(_srgb(image.convert(image.mode.removesuffix("A")), profile), mask=image.getchannel("A"))
    return page


def _srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        with suppress(ImageCms.PyCMSError):  # Viewers ignore a profile that is broken or does not fit.
            transform = ImageCms.buildTransform(BytesIO(profile), ImageCms.createProfile("sRGB"), image.mode, "RGB")
            return transform.apply(image)
    return image.convert("RGB")


def _deep_grey(image: Image.Image) -> Image.Image:
    """Scales grey of more than 8 bits, which `Image.convert` would clip to white."""
    tags = dict(image.tag_v2) if isinstance(image, TiffImagePlugin.TiffImageFile) else {}
    levels = np.array(image, np.float32)
    if image.mode.startswith("I;16"):
        black, white = 0.0, 2 ** tags.get(ExifTags.Base.BitsPerSample, (16,))[0] - 1
    else:
        # Floats run from 0 to 1 by convention. Beyond that, as for 32-bit integers, only the data can tell.
        np.nan_to_num(levels, copy=False, posinf=0, neginf=0)
        black, white = min(float(levels.min()), 0), max(float(levels.max()), 1)
    if tags.get(ExifTags.Base.PhotometricInterpretation) == WHITE_IS_ZERO:
        black, white = white, black
    grey = Image.fromarray(np.rint((levels - black) * (255 / (white - black))).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(levels != image.info["transparency"]))
    return grey
