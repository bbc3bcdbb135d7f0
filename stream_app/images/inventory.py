"""All that a picture's file holds beside its pixels, as items that can be compared with another file's."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from PIL import ExifTags, Image

from stream_app.images import xmp
from stream_app.images.decoding import opened
from stream_app.images.raw import holds_raw

TAGS = ExifTags.Base
# The tags that describe how the pixels were saved, and not the photo.
_ENCODING_TAGS = {
    *(TAGS.ImageWidth, TAGS.ImageLength, TAGS.ExifImageWidth, TAGS.ExifImageHeight, TAGS.Orientation),
    *(TAGS.XResolution, TAGS.YResolution, TAGS.ResolutionUnit, TAGS.YCbCrPositioning, TAGS.ComponentsConfiguration),
    *(TAGS.ExifVersion, TAGS.FlashPixVersion, TAGS.ColorSpace, TAGS.Software, TAGS.DateTime),
    *(ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo, ExifTags.IFD.Interop),
}
# The blocks that hold pixels or their encoding, and those that are compared by their parsed content.
_KNOWN_SEGMENTS = (b"JFIF\0", b"Adobe\0", b"Exif\0", b"ICC_PROFILE\0", b"http://ns.adobe.com/xap/1.0/\0")
_KNOWN_PNG_CHUNKS = {b"IHDR", b"PLTE", b"IDAT", b"pHYs", b"sRGB", b"tIME", b"bKGD", b"iCCP", b"eXIf"}
_KNOWN_WEBP_CHUNKS = {b"VP8 ", b"VP8L", b"VP8X", b"ICCP", b"EXIF", b"XMP "}
_JPEG_MARKER = re.compile(rb"\xff[^\0\xd0-\xd8\xff]")
_END_OF_IMAGE, _FIRST_APPLICATION_SEGMENT = 0xD9, 0xE0
_PNG_BIT_DEPTH = 24  # its offset in the file


class Inventory(NamedTuple):
    """A file's EXIF tags, XMP properties, colour profile and other blocks, as hashes.

    It `is_complete` if the file holds nothing but these and one opaque 8-bit picture.
    """

    items: frozenset[bytes]
    is_complete: bool


def inventory_of(content: bytes, name: str) -> Inventory | None:
    """A file's inventory. A RAW file has none, nor does one with damaged metadata."""
    if holds_raw(content, name):
        return None
    # Each codec reports damage with exception types of its own.
    with suppress(Exception), opened(content) as image:
        is_plain = image.mode in ("RGB", "L", "P", "1") and not image.has_transparency_data
        match image.format:
            case "JPEG" | "MPO":
                blocks = list(_jpeg_blocks(content))
            case "PNG":
                blocks = list(_png_blocks(content))
                is_plain &= content[_PNG_BIT_DEPTH] <= 8
                image.load()  # Its metadata may follow the pixels.
            case "WEBP":
                blocks = list(_webp_blocks(content))
            case _:
                blocks = []
                is_plain &= image.format == "BMP"
        profile = image.info.get("icc_profile") or b""
        blocks += [] if b"sRGB" in profile.replace(b"\0", b"") else [profile]
        items = [*(block for block in blocks if block.strip(b"\0")), *_exif_tags(image), *_xmp_properties(image)]
        return Inventory(frozenset(hashlib.blake2b(item, digest_size=12).digest() for item in items), is_plain)
    return None


def _exif_tags(image: Image.Image) -> Iterator[bytes]:
    exif = image.getexif()
    directories = exif, exif.get_ifd(ExifTags.IFD.Exif), exif.get_ifd(ExifTags.IFD.GPSInfo)
    for number, tags in enumerate(directories):
        yield from (repr((number, tag, tags[tag])).encode() for tag in tags if tag not in _ENCODING_TAGS)


def _xmp_properties(image: Image.Image) -> Iterator[bytes]:
    """Each value with the names that lead to it, whether it is written as an attribute or as an element."""
    packet = image.info.get("xmp") or b""
    packet = packet.encode() if isinstance(packet, str) else packet
    if xmp.is_blank(packet):
        return
    for description in xmp.descriptions(xmp.parse(packet.rstrip(b"\0"))):
        for element in description.iter("*"):
            names = [xmp.name_of(each.tag) for each in (element, *element.iterancestors())]
            values = [([xmp.name_of(name), *names], value) for name, value in element.items()]
            for path, value in *values, (names, element.text or ""):
                if value.strip():
                    yield repr((path, value.strip())).encode()


def _jpeg_blocks(content: bytes) -> Iterator[bytes]:
    """The comments and application segments, and what follows the picture, such as a gain map or a clip."""
    end = 0
    while marker := _JPEG_MARKER.search(content, end):
        kind, start = marker[0][1], marker.end()
        if kind == _END_OF_IMAGE:
            yield content[start:]
            return
        end = start + int.from_bytes(content[start : start + 2])
        if kind >= _FIRST_APPLICATION_SEGMENT and not content.startswith(_KNOWN_SEGMENTS, start + 2):
            yield content[start + 2 : end]


def _png_blocks(content: bytes) -> Iterator[bytes]:
    start = 8
    while (kind := content[start + 4 : start + 8]) not in (b"IEND", b""):
        end = start + 12 + int.from_bytes(content[start : start + 4])
        if kind not in _KNOWN_PNG_CHUNKS and not content.startswith(b"iTXtXML:com.adobe.xmp\0", start + 4):
            yield content[start:end]
        start = end
    yield content[start + 12 :]


def _webp_blocks(content: bytes) -> Iterator[bytes]:
    start = 12
    while kind := content[start : start + 4]:
        size = int.from_bytes(content[start + 4 : start + 8], "little")
        end = start + 8 + size + size % 2
        if kind not in _KNOWN_WEBP_CHUNKS:
            yield content[start:end]
        start = end
