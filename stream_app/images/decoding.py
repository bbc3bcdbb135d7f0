"""From the bytes of a file to the picture that a viewer would show."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from io import BytesIO

import pillow_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from stream_app.errors import UnreadableImageError
from stream_app.images import raw
from stream_app.images.colour import eight_bit, srgb_on_white

# Pillow's other readers are little used, and its EPS reader runs Ghostscript. AVIF comes before HEIF
# because both claim files with the generic brand, and only the first hands back those that it cannot read.
FORMATS = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    "PNG": (".png", ".apng"),
    "WEBP": (".webp",),
    "TIFF": (".tif", ".tiff"),
    "AVIF": (".avif",),
    "HEIF": (".heic", ".heif", ".hif"),
    "GIF": (".gif",),
    "BMP": (".bmp",),
}
SUFFIXES = raw.SUFFIXES.union(*FORMATS.values())
PIXEL_LIMIT = 300_000_000

# The cheap reductions are box filters. Stopping at twice the size that the caller needs leaves the last
# step to the caller's own filter, which hides their aliasing.
HEADROOM = 2

# Larger pictures take turns on one thread, as each thread would go on holding the memory that it has once used.
LARGE = 30_000_000
_one_at_a_time = ThreadPoolExecutor(1, "large pictures")

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = PIXEL_LIMIT
# Pillow warns of damaged metadata that it then skips. `catch_warnings` around a call is not thread-safe.
warnings.filterwarnings("ignore", module=r"PIL\.")


def decode(data: bytes, *, side: int | None = None, name: str = "") -> Image.Image:
    """The first frame of an image file, upright, in 8-bit sRGB, on white and without metadata.

    A caller that needs only `side` pixels on the shorter side may get a smaller copy, never below that.
    Only its `name` tells a camera RAW file, as most of them look like TIFF.
    Raises `UnreadableImageError` for anything that cannot be decoded.
    """
    if not data:
        raise UnreadableImageError("the file is empty")
    try:
        return _picture(raw.preview(data) if raw.is_raw(name) else _opened(data), side)
    except UnidentifiedImageError as error:
        raise UnreadableImageError(
            "the file is damaged or not a supported image (JPEG, PNG, WebP, TIFF, AVIF, HEIC, GIF, BMP)"
        ) from error
    except Image.DecompressionBombError as error:
        raise UnreadableImageError(
            f"the image has more than {PIXEL_LIMIT // 10**6} megapixels; save a smaller copy"
        ) from error
    except MemoryError as error:
        raise UnreadableImageError("the image does not fit in memory; save a smaller copy") from error
    except Exception as error:  # Each codec reports damage with exception types of its own.
        raise UnreadableImageError("the image is damaged or cut short") from error


def _opened(data: bytes) -> Image.Image:
    return Image.open(BytesIO(data), formats=tuple(FORMATS))


def _picture(file: Image.Image, side: int | None) -> Image.Image:
    if file.width * file.height > PIXEL_LIMIT:  # Pillow itself refuses only at twice its limit.
        raise Image.DecompressionBombError
    if side:
        file.draft(None, (HEADROOM * side, HEADROOM * side))
    if file.width * file.height > LARGE:
        return _one_at_a_time.submit(_loaded, file, side).result()
    return _loaded(file, side)


def _loaded(file: Image.Image, side: int | None) -> Image.Image:
    file.load()
    # In place, so that the turn stands even where the rest of the EXIF block is too broken to rewrite.
    with suppress(Exception):
        ImageOps.exif_transpose(file, in_place=True)
    image = eight_bit(file)
    if side and (factor := min(image.size) // (HEADROOM * side)) > 1:
        image = image.reduce(factor)
    picture = srgb_on_white(image, file.info.get("icc_profile"))
    picture.info.clear()
    return picture
