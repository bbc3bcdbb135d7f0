"""The memory that decoding takes: an estimate from a file's header, and a budget that threads share."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import ExifTags, Image, JpegImagePlugin, TiffImagePlugin

from stream_app.images.jpeg_ending import START_OF_SCAN
from stream_app.images.jpeg_xl import JpegXlFile


class MemoryBudget:
    """A semaphore of bytes. One who needs more than all of them waits to be alone."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._free = total
        self._queue = threading.Lock()  # Held while waiting, so that small needs cannot starve a large one.
        self._released = threading.Condition()

    @contextmanager
    def reserve(self, size: int) -> Iterator[None]:
        size = min(size, self._total)
        with self._queue, self._released:
            self._released.wait_for(lambda: self._free >= size)
            self._free -= size
        try:
            yield
        finally:
            with self._released:
                self._free += size
                self._released.notify()


def bytes_to_load(file: Image.Image, data: bytes, stored_pixels: int) -> int:
    """The peak memory of `file.load()`. `stored_pixels` is the size before any `draft`.

    The factors are bytes for each pixel, measured with the codecs in the wheels of Pillow and its plugins.
    """
    pixels = file.width * file.height
    raster = pixels * _bytes_per_pixel(file.mode)
    if isinstance(file, JpegImagePlugin.JpegImageFile):
        return raster + _jpeg_coefficients(file, data, stored_pixels)
    if isinstance(file, TiffImagePlugin.TiffImageFile):
        turned = file.tag_v2.get(ExifTags.Base.Orientation, 1) != 1  # Pillow turns a TIFF into a copy as it loads.
        return raster * (2 if turned else 1) + _tiff_block(file)
    if isinstance(file, JpegXlFile):
        # Most take 10, but the header does not tell them from those in the lossy modular mode.
        return (31 + 8 * file.extra_channels) * pixels
    match file.format:
        case "WEBP":
            return 17 * pixels
        case "AVIF":
            return (20 if file.mode == "RGBA" else 16) * pixels
        case "HEIF":
            factor = (7.7 if file.info.get("chroma") == 420 else 11) + (3 if file.has_transparency_data else 0)
            return int(factor * (1.7 if file.info.get("bit_depth", 8) > 8 else 1) * pixels)
        case "BMP" if file.info.get("compression"):
            return raster + 3 * pixels
    return raster


def _bytes_per_pixel(mode: str) -> int:
    if mode in ("1", "L", "P"):
        return 1
    return 2 if mode.startswith("I;16") else 4


def _jpeg_coefficients(file: JpegImagePlugin.JpegImageFile, data: bytes, pixels: int) -> int:
    """A JPEG of several scans holds two bytes for each of its samples, however small it is drawn."""
    if not file.info.get("progressive") and _components_in_first_scan(data) == file.layers:
        return 0
    samples = [across * down for _, across, down, _ in file.layer]
    return 2 * pixels * sum(samples) // max(samples)


def _components_in_first_scan(jpeg: bytes) -> int | None:
    position = 2
    while position + 4 < len(jpeg) and jpeg[position] == 0xFF:
        marker = jpeg[position + 1]
        if marker == START_OF_SCAN:
            return jpeg[position + 4]
        if marker < 0xC0 or marker == 0xFF or 0xD0 <= marker <= 0xD9:  # Padding, or a marker with no length.
            break
        position += 2 + int.from_bytes(jpeg[position + 2 : position + 4])
    return None


def _tiff_block(file: TiffImagePlugin.TiffImageFile) -> int:
    """The buffer for one compressed strip or tile. A tile may be larger than the image."""
    compression = file.info.get("compression", "raw")
    if compression == "raw":
        return 0
    tags = file.tag_v2
    height = tags[ExifTags.Base.ImageLength]
    columns = tags.get(ExifTags.Base.TileWidth, tags[ExifTags.Base.ImageWidth])
    rows = tags.get(ExifTags.Base.TileLength, min(tags.get(ExifTags.Base.RowsPerStrip, height), height))
    bits = max(tags.get(ExifTags.Base.BitsPerSample, (1,))) * tags.get(ExifTags.Base.SamplesPerPixel, 1)
    if file.mode == "RGB":
        bits = max(bits, 32)  # YCbCr is read through RGBA.
    copies = 3 if "jpeg" in compression or compression == "webp" or tags.get(ExifTags.Base.YCbCrSubSampling) else 1
    return int(copies * columns * rows * bits // 8)
