"""The metadata inside a picture's file: its XMP packet, the stars in its EXIF, and its IPTC texts."""

import re
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from PIL import ExifTags, Image, ImageFile, IptcImagePlugin

from stream_app.images.decoding import FORMATS
from stream_app.images.raw import is_raw
from stream_app.images.xmp import from_percent

BLOCK = 1 << 20
LONGEST_PACKET = 16 << 20
_OPENING = re.compile(rb"<x:x[ma][pm]meta")
_CLOSING = re.compile(rb"</x:x[ma][pm]meta>")
_IPTC = {5: "dc:title", 25: "dc:subject", 80: "dc:creator", 116: "dc:rights", 120: "dc:description"}


class Metadata(NamedTuple):
    packet: bytes
    exif_stars: int | None
    iptc: dict[str, list[str]] = {}  # by the names that XMP has for them


def metadata_of(file: Path) -> Metadata | None:
    """A picture's metadata, or `None` if the file is too damaged to tell."""
    with file.open("rb") as content:
        # Each codec reports damage with exception types of its own, and the indexer names a damaged picture.
        if not is_raw(file.name):
            with suppress(Exception), Image.open(content, formats=tuple(FORMATS)) as image:
                return _from_image(image)
        packet = _scanned_packet(content)
        stars = _tiff_stars(content)
        return Metadata(packet, stars) if packet or is_raw(file.name) else None


def _from_image(image: ImageFile.ImageFile) -> Metadata:
    if image.format == "PNG" and "xmp" not in image.info:
        image.load()  # Its text may follow the pixels.
    packet = image.info.get("xmp") or b""
    stars = None
    with suppress(Exception):
        # A PNG's own method would decode all its pixels.
        stars = _exif_stars(Image.Image.getexif(image))
    iptc = {}
    with suppress(Exception):
        for (record, number), value in (IptcImagePlugin.getiptcinfo(image) or {}).items():
            if record == 2 and number in _IPTC and value:
                iptc[_IPTC[number]] = list(map(_iptc_text, value if isinstance(value, list) else [value]))
    return Metadata(packet.encode() if isinstance(packet, str) else packet, stars, iptc)


def _iptc_text(value: bytes) -> str:
    """Programs write UTF-8 without declaring it, and older ones Windows-1252."""
    try:
        text = value.decode()
    except UnicodeDecodeError:
        text = value.decode("cp1252", "replace")
    return re.sub(r"[\0-\x08\x0b\x0c\x0e-\x1f]", "", text).strip()


def _tiff_stars(content: BinaryIO) -> int | None:
    """The stars in a RAW file's EXIF, if it is laid out as TIFF."""
    with suppress(Exception):
        content.seek(0)
        exif = Image.Exif()
        exif.load_from_fp(content)
        return _exif_stars(exif)
    return None


def _exif_stars(exif: Image.Exif) -> int | None:
    stars = exif.get(ExifTags.Base.Rating)
    percent = exif.get(ExifTags.Base.RatingPercent)
    if isinstance(stars, int) and 0 <= stars <= 5:
        return stars
    return from_percent(percent) if isinstance(percent, int) else None


def _scanned_packet(content: BinaryIO) -> bytes:
    """A file's first XMP packet. Every maker has a container of its own, but XMP is made to be found by scanning.

    The file is read and not mapped, since a mapped file that shrinks kills the process.
    """
    content.seek(0)
    data = b""
    while not (opening := _OPENING.search(data)):
        block = content.read(BLOCK)
        if not block:
            return b""
        data = data[-len(_OPENING.pattern) :] + block
    data = data[opening.start() :]
    while not (closing := _CLOSING.search(data)):
        block = content.read(BLOCK)
        if not block or len(data) > LONGEST_PACKET:
            return data  # It is cut short, as its parser will say.
        data += block
    return data[: closing.end()]
