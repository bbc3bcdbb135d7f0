"""JPEG XL for Pillow, with the header read apart from the pixels.

The plugin's own reader decodes a whole image as it opens it, before its size can be checked, and gives no XMP.
"""

from contextlib import suppress
from typing import Any

import brotli
import numpy as np
import pillow_jxl
from PIL import ExifTags, Image, ImageFile

from stream_app.images.boxes import boxes
from stream_app.images.formats import format_of

CODESTREAM_SIGNATURE = b"\xff\x0a"
METADATA_BYTES = 16_000_000
# Width over height, by their code in the header.
_RATIOS = {1: (1, 1), 2: (12, 10), 3: (4, 3), 4: (3, 2), 5: (16, 9), 6: (5, 4), 7: (2, 1)}


class JpegXlFile(ImageFile.ImageFile):
    """A JPEG XL image, upright and in 8 bits. Its mode and ICC profile are known once it is loaded."""

    format = "JXL"
    format_description = "JPEG XL"

    def _open(self) -> None:
        assert self.fp
        self._codestream, metadata = _unpacked(self.fp.read())
        self._size, self.extra_channels = _header(_Bits(self._codestream[2:128]))
        self._mode = "RGB"
        if b"xml " in metadata:
            self.info["xmp"] = metadata[b"xml "]
        if exif := metadata.get(b"Exif"):
            # The box begins with an offset, which the plugin's own encoder leaves out.
            self.info["exif"] = exif if exif.startswith((b"II", b"MM")) else exif[4 + int.from_bytes(exif[:4]) :]

    def getexif(self) -> Image.Exif:
        """The EXIF tags but the orientation: only that of the header counts, and the decoder applies it."""
        exif = super().getexif()
        exif.pop(ExifTags.Base.Orientation, None)
        return exif

    def load(self) -> Any:
        if self._codestream:
            # Given the whole file, it would rebuild a recompressed JPEG, which fails once the metadata is edited.
            _, header, pixels, profile, _ = pillow_jxl.Decoder()(self._codestream)
            image = _image(pixels, header)
            self.im = image.im
            self._mode = image.mode
            self._size = image.size
            self.info["icc_profile"] = profile
            self._codestream = b""
        return Image.Image.load(self)


def register_opener() -> None:
    Image.register_open(JpegXlFile.format, JpegXlFile, lambda head: format_of(head) == ("JPEG XL", True))


def _image(pixels: bytes, header: "pillow_jxl.ImageInfo") -> Image.Image:
    """The decoder's output as an image. It gives colour in 8 bits, and grey in 8, in 16 or as floats."""
    mode = ("L" if header.num_channels == 1 else "RGB") + ("A" if header.has_alpha_channel else "")
    sample_bytes = len(pixels) // (header.width * header.height * len(mode))
    if sample_bytes == 2:
        pixels = (np.frombuffer(pixels, np.uint16) >> 8).astype(np.uint8).tobytes()
    elif sample_bytes == 4:
        levels = np.nan_to_num(np.frombuffer(pixels, np.float32)).clip(0, 1)
        pixels = np.rint(255 * levels).astype(np.uint8).tobytes()
    return Image.frombytes(mode, (header.width, header.height), pixels)


def _unpacked(data: bytes) -> tuple[bytes, dict[bytes, bytes]]:
    """A file's codestream, and its EXIF and XMP boxes by type."""
    if data.startswith(CODESTREAM_SIGNATURE):
        return data, {}
    codestream = bytearray()
    found: dict[bytes, tuple[bool, memoryview]] = {}
    for kind, content in boxes(memoryview(data)):
        if kind in (b"jxlc", b"jxlp"):
            codestream += content[4:] if kind == b"jxlp" else content
        elif kind in (b"Exif", b"xml "):
            found.setdefault(kind, (False, content))
        elif kind == b"brob" and bytes(content[:4]) in (b"Exif", b"xml "):
            found.setdefault(bytes(content[:4]), (True, content[4:]))
    if not codestream.startswith(CODESTREAM_SIGNATURE):
        raise SyntaxError("no JPEG XL codestream")
    metadata = {kind: _inflated(box) if compressed else bytes(box) for kind, (compressed, box) in found.items()}
    return bytes(codestream), metadata


def _inflated(content: memoryview) -> bytes:
    with suppress(brotli.error):
        return bytes(brotli.Decompressor().process(bytes(content), output_buffer_limit=METADATA_BYTES))
    return b""


class _Bits:
    """A reader of a header's fields, lowest bit first."""

    def __init__(self, data: bytes) -> None:
        self._rest = int.from_bytes(data, "little")

    def take(self, count: int) -> int:
        self._rest, value = divmod(self._rest, 1 << count)
        return value

    def number(self, *forms: tuple[int, int]) -> int:
        """A number in one of four forms, each an offset and a count of bits."""
        offset, count = forms[self.take(2)]
        return offset + self.take(count)


def _header(bits: _Bits) -> tuple[tuple[int, int], int]:
    """The upright size, and the number of channels besides colour (ISO 18181-1, SizeHeader and ImageMetadata)."""
    width, height = _size(bits)
    all_default = bits.take(1)
    if all_default:
        return (width, height), 0
    has_extra_fields = bits.take(1)
    if has_extra_fields:
        orientation = 1 + bits.take(3)
        if orientation > 4:
            width, height = height, width
        for skip in (_size, _skip_preview_size, _skip_animation):
            if bits.take(1):
                skip(bits)
    _skip_bit_depth(bits)
    bits.take(1)  # whether 16-bit buffers are enough
    return (width, height), bits.number((0, 0), (1, 0), (2, 4), (1, 12))


def _size(bits: _Bits) -> tuple[int, int]:
    in_eighths = bits.take(1)

    def side() -> int:
        return 8 * (1 + bits.take(5)) if in_eighths else bits.number((1, 9), (1, 13), (1, 18), (1, 30))

    height = side()
    ratio = _RATIOS.get(bits.take(3))
    return height * ratio[0] // ratio[1] if ratio else side(), height


def _skip_preview_size(bits: _Bits) -> None:
    in_eighths = bits.take(1)
    forms = ((16, 0), (32, 0), (1, 5), (33, 9)) if in_eighths else ((1, 6), (65, 8), (321, 10), (1345, 12))
    bits.number(*forms)
    if bits.take(3) not in _RATIOS:
        bits.number(*forms)


def _skip_animation(bits: _Bits) -> None:
    bits.number((100, 0), (1000, 0), (1, 10), (1, 30))
    bits.number((1, 0), (1001, 0), (1, 8), (1, 10))
    bits.number((0, 0), (0, 3), (0, 16), (0, 32))
    bits.take(1)


def _skip_bit_depth(bits: _Bits) -> None:
    is_float = bits.take(1)
    bits.number((0, 0), (0, 0), (0, 0), (1, 6))
    bits.take(4 if is_float else 0)
