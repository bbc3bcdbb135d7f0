"""Camera RAW files, which are seen through the preview that the camera put in them, or else developed."""

from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from pathlib import PurePosixPath
from typing import Any

from PIL import ExifTags, Image

from stream_app.core.errors import UnreadableImageError
from stream_app.images.formats import format_of

SUFFIXES = frozenset({
    ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".iiq", ".kdc", ".mef", ".mos", ".mrw",
    ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srf", ".srw",
})  # fmt: skip

TAGS = ExifTags.Base
# LibRaw's names for the turns, as EXIF orientations.
_ORIENTATIONS = {1: 2, 2: 4, 3: 3, 4: 5, 5: 8, 6: 6, 7: 7}
# TIFF's kinds of grey, RGB, palette, CMYK, YCbCr and Lab. Sensor data has other numbers.
_PICTURE_INTERPRETATIONS = range(11)
DEVELOPING_BYTES = 24  # for each pixel of a linear DNG, which LibRaw does not halve
# A picture with less on its shorter side is too small to fill a screen, or to judge the focus by.
LEAST_SIDE = 720

WithinBudget = Callable[[Callable[[], Image.Image], int], Image.Image]
"""Runs the developing, given the bytes that it will take."""


def is_raw(name: str) -> bool:
    """Whether a file is named like a RAW file."""
    return PurePosixPath(name).suffix.lower() in SUFFIXES


def holds_raw(data: bytes, name: str = "") -> bool:
    """Whether a file's content is camera RAW. The name counts only where the content leaves a doubt."""
    found = format_of(data)
    if found and found.name != "TIFF":
        return found.name == "camera RAW"
    tags = Image.Exif()
    with suppress(Exception):  # The directory may be broken.
        tags.load(data if found else b"")
        if TAGS.DNGVersion in tags:
            return True
        # LibRaw is not asked about every TIFF, as it takes a camera's 16-bit grey picture for sensor data.
        if found and not _begins_with_main_picture(tags):
            return is_raw(name) or (TAGS.Make in tags and _opens(data))
    return is_raw(name) and _opens(data)


def _begins_with_main_picture(tags: Image.Exif) -> bool:
    is_preview = tags.get(TAGS.NewSubfileType, 0) % 2 or TAGS.SubIFDs in tags
    return not is_preview and tags.get(TAGS.PhotometricInterpretation) in _PICTURE_INTERPRETATIONS


def _opens(data: bytes) -> bool:
    import rawpy

    with suppress(rawpy.LibRawError), rawpy.imread(BytesIO(data)):
        return True
    return False


def picture(data: bytes, within_budget: WithinBudget) -> Image.Image:
    """A RAW file's preview, not yet loaded or turned upright. If that is tiny or missing, the file is developed."""
    import rawpy

    with rawpy.imread(BytesIO(data)) as raw:
        try:
            preview = _preview(raw)
        except (rawpy.LibRawError, OSError):
            return _developed(data, within_budget)
        sensor_side = min(raw.sizes.width, raw.sizes.height)
    if min(preview.size) < LEAST_SIDE and 2 * min(preview.size) <= sensor_side:
        # A tiny picture is better than none, where the sensor's data is too large or of a kind that LibRaw lacks.
        with suppress(rawpy.LibRawError, UnreadableImageError):
            return _developed(data, within_budget)
    return preview


def _preview(raw: Any) -> Image.Image:
    content = raw.extract_thumb().data
    image = Image.open(BytesIO(content), formats=["JPEG"]) if isinstance(content, bytes) else Image.fromarray(content)
    image.getexif().setdefault(TAGS.Orientation, _ORIENTATIONS.get(raw.sizes.flip, 1))
    return image


def _developed(data: bytes, within_budget: WithinBudget) -> Image.Image:
    """The sensor's data as an upright picture in sRGB, at half its size if that is large enough."""
    import rawpy

    with rawpy.imread(BytesIO(data)) as raw:
        sizes = raw.sizes
        half = min(sizes.width, sizes.height) >= 2 * LEAST_SIDE
        return within_budget(
            lambda: Image.fromarray(raw.postprocess(half_size=half, use_camera_wb=True, gamma=(2.4, 12.92))),
            DEVELOPING_BYTES * sizes.raw_width * sizes.raw_height,
        )
