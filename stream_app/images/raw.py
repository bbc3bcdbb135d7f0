"""Camera RAW files, which are seen through the preview that the camera put in them."""

from collections.abc import Callable
from io import BytesIO
from pathlib import PurePosixPath

from PIL import ExifTags, Image

SUFFIXES = frozenset({
    ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".erf", ".iiq", ".mrw",
    ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srw",
})  # fmt: skip

# LibRaw's names for the turns, as EXIF orientations.
_ORIENTATIONS = {3: 3, 5: 8, 6: 6}
DEVELOPING_BYTES = 24  # for each pixel of a linear DNG, which LibRaw does not halve


def is_raw(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in SUFFIXES


def preview(data: bytes, within_budget: Callable[[Callable[[], Image.Image], int], Image.Image]) -> Image.Image:
    """A RAW file's preview, not yet loaded or turned upright. A file without one is developed at half its size.

    `within_budget` runs the developing, given the bytes that it will take.
    """
    import rawpy

    with rawpy.imread(BytesIO(data)) as raw:
        try:
            thumb = raw.extract_thumb()
        except (rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError):
            need = DEVELOPING_BYTES * raw.sizes.raw_width * raw.sizes.raw_height
            return within_budget(lambda: Image.fromarray(raw.postprocess(half_size=True, use_camera_wb=True)), need)
        jpeg = isinstance(thumb.data, bytes)
        image = Image.open(BytesIO(thumb.data), formats=["JPEG"]) if jpeg else Image.fromarray(thumb.data)
        image.getexif().setdefault(ExifTags.Base.Orientation, _ORIENTATIONS.get(raw.sizes.flip, 1))
        return image
