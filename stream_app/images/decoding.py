"""Image decoding: from the bytes of a file to the picture that a viewer would show."""

import math
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from io import BytesIO
from typing import TypeVar

import pillow_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from stream_app.core.errors import UnreadableImageError
from stream_app.images import jpeg_ending, jpeg_xl, raw
from stream_app.images.colour import eight_bit, srgb_on_white
from stream_app.images.colour_tags import colours_of
from stream_app.images.formats import format_of
from stream_app.images.memory import MemoryBudget, bytes_to_load

Result = TypeVar("Result")

# Pillow's other readers are little used, and its EPS reader runs Ghostscript. AVIF comes before HEIF
# because both claim files with the generic brand, and only the first hands back those that it cannot read.
FORMATS = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    "PNG": (".png", ".apng"),
    "WEBP": (".webp",),
    "TIFF": (".tif", ".tiff"),
    "AVIF": (".avif",),
    "HEIF": (".heic", ".heif", ".hif"),
    "JXL": (".jxl",),
    "GIF": (".gif",),
    "BMP": (".bmp",),
}
SUFFIXES = raw.SUFFIXES.union(*FORMATS.values())
PIXEL_LIMIT = 300_000_000
SIDE_LIMIT = 1_000_000
DAMAGED = "the image is damaged or cut short"

# The bytes that one decoding may take. The owner's own files get enough for a HEIC of 200 megapixels.
UPLOAD_MEMORY = 1_000_000_000
FILE_MEMORY = 1_600_000_000
# Pillow may fill a GIF's canvas while it reads the header, so the most that a GIF can take is set aside first.
GIF_MEMORY = 2 * PIXEL_LIMIT + 100_000_000
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"

# The cheap reductions are box filters. Stopping at twice the size that the caller needs leaves the last
# step to the caller's own filter, which hides their aliasing.
HEADROOM = 2
# A reduced copy outlives its share of the budget, so even that of a long, thin image has a largest size.
MOST_SQUARES = 80
MOST_REDUCED_PIXELS = 32_000_000

# Larger pictures take turns on one thread, as each thread would go on holding the memory that it has once used.
LARGE_MEMORY = 250_000_000
_one_at_a_time = ThreadPoolExecutor(1, "large pictures")
_budget = MemoryBudget(UPLOAD_MEMORY)

pillow_heif.register_heif_opener()
jpeg_xl.register_opener()
Image.MAX_IMAGE_PIXELS = PIXEL_LIMIT
# Pillow warns of damaged metadata that it then skips. `catch_warnings` around a call is not thread-safe.
warnings.filterwarnings("ignore", module=r"PIL\.")


def decode(data: bytes, *, side: int | None = None, name: str = "", memory: int = FILE_MEMORY) -> Image.Image:
    """The first frame of an image file, upright, in 8-bit sRGB, on white and without metadata.

    A caller that needs only `side` pixels on the shorter side may get a smaller copy, never below that
    unless the image is over 20 times as long as it is wide, or that copy would be over 32 megapixels.
    The content tells the format; `name` helps only with a camera RAW file that has no mark of being one.
    Raises `UnreadableImageError` for anything that cannot be decoded, or not within `memory` bytes.
    """
    if not data:
        raise UnreadableImageError("the file is empty")
    try:
        return _picture(data, side, name, memory)
    except UnreadableImageError:
        raise
    except UnidentifiedImageError as error:
        raise UnreadableImageError(
            "the file is damaged or not a supported image (JPEG, PNG, WebP, TIFF, AVIF, HEIC, JPEG XL, GIF, BMP)"
        ) from error
    except Image.DecompressionBombError as error:
        raise UnreadableImageError(
            f"the image has more than {PIXEL_LIMIT // 10**6} megapixels; save a smaller copy"
        ) from error
    except MemoryError as error:
        raise UnreadableImageError("the image does not fit in memory; save a smaller copy") from error
    except Exception as error:  # Each codec reports damage with exception types of its own.
        raise UnreadableImageError(DAMAGED) from error


def _picture(data: bytes, side: int | None, name: str, memory: int) -> Image.Image:
    if raw.holds_raw(data, name):
        file = raw.picture(data, lambda develop, need: _within_budget(develop, need, memory))
        _check_size(file)
        return _decoded(file, b"", side, memory)
    match format_of(data):
        case (kind, False):
            raise UnreadableImageError(f"{kind} is not a supported image format; save a copy as JPEG or PNG")
        case ("GIF", _):
            return _within_budget(lambda: _loaded(opened(data), data, side), GIF_MEMORY, memory)
        case ("JPEG", _):
            return _jpeg(data, side, memory)
    return _decoded(opened(data), data, side, memory)


def _jpeg(data: bytes, side: int | None, memory: int) -> Image.Image:
    file = opened(data)
    need_at_full_size = bytes_to_load(file, data, file.width * file.height)
    with suppress(OSError):
        return _decoded(file, data, side, memory)
    ended = _within_budget(lambda: jpeg_ending.with_end_marker(data), need_at_full_size, memory)
    if not ended:
        raise UnreadableImageError(DAMAGED)
    return _decoded(opened(ended), ended, side, memory)


def _decoded(file: Image.Image, data: bytes, side: int | None, memory: int) -> Image.Image:
    stored_pixels = file.width * file.height
    if side:
        file.draft(None, (HEADROOM * side, HEADROOM * side))
    # Turning the reduced copy, converting its colours and laying it on white hold up to four copies.
    copies = 4 * 4 * file.width * file.height // _reduction(file, side) ** 2
    need = max(bytes_to_load(file, data, stored_pixels) + copies // 4, copies)
    return _within_budget(lambda: _loaded(file, data, side), need, memory)


def _within_budget(job: Callable[[], Result], need: int, memory: int) -> Result:
    if need > memory:
        raise UnreadableImageError(
            f"decoding it would take {need // 10**6:,} MB of memory, and the limit is {memory // 10**6:,}; "
            "save a smaller copy, or a baseline JPEG"
        )

    def reserved() -> Result:
        with _budget.reserve(need):
            return job()

    return _one_at_a_time.submit(reserved).result() if need > LARGE_MEMORY else reserved()


def opened(data: bytes) -> Image.Image:
    """An image file with only its header read."""
    still = _without_animation(data) if data.startswith(PNG_SIGNATURE) else data
    file = Image.open(BytesIO(still), formats=tuple(FORMATS))
    _check_size(file)
    return file


def _without_animation(png: bytes) -> bytes:
    """A PNG as a still image. Pillow fills whole canvases for an animated one before its size can be checked."""
    kept = bytearray(PNG_SIGNATURE)
    start = len(kept)
    while (kind := png[start + 4 : start + 8]) not in (b"IDAT", b""):
        end = start + 12 + int.from_bytes(png[start : start + 4])
        if kind != b"acTL":
            kept += png[start:end]
        start = end
    return png if len(kept) == start else bytes(kept) + png[start:]


def _check_size(file: Image.Image) -> None:
    if file.width * file.height > PIXEL_LIMIT:  # Pillow itself refuses only at twice its limit.
        raise Image.DecompressionBombError
    if max(file.size) > SIDE_LIMIT:
        raise UnreadableImageError(f"the image has a side of more than {SIDE_LIMIT:,} pixels; save a smaller copy")


def _reduction(file: Image.Image, side: int | None) -> int:
    if not side:
        return 1
    most_pixels = min(MOST_SQUARES * side**2, MOST_REDUCED_PIXELS)
    return max(min(file.size) // (HEADROOM * side), math.ceil(math.sqrt(file.width * file.height / most_pixels)))


def _loaded(file: Image.Image, data: bytes, side: int | None) -> Image.Image:
    # Closed here, so that its pixels are freed before its share of the budget, even if it is damaged.
    with closing(file):
        file.load()
        image = eight_bit(file, _reduction(file, side))
        colours = colours_of(file, data)
        with suppress(Exception):  # The EXIF block may be broken.
            image.getexif()[ExifTags.Base.Orientation] = file.getexif()[ExifTags.Base.Orientation]
            ImageOps.exif_transpose(image, in_place=True)
    picture = srgb_on_white(image, colours)
    picture.info.clear()
    return picture
