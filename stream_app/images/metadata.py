"""A photo's metadata: the stars in its XMP."""

import mmap
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import ParseError

from defusedxml import ElementTree
from PIL import Image

from stream_app.core.errors import InvalidInputError
from stream_app.images.decoding import FORMATS
from stream_app.images.raw import is_raw

REJECTED = -1
UNRATED = 0

_RATING = "{http://ns.adobe.com/xap/1.0/}Rating"
_FLAG = "{http://ns.adobe.com/xmp/1.0/DynamicMedia/}pick"  # Lightroom's own mark for a reject
_OPENING = b"<x:xmpmeta"
_CLOSING = b"</x:xmpmeta>"


def stars_in(packet: bytes) -> int | None:
    """The stars in an XMP packet, from -1 to 5, or `None` if it has no rating."""
    try:
        root = ElementTree.fromstring(packet.rstrip(b"\0") if packet.startswith(b"<") and packet[1] else packet)
    except (ParseError, ValueError, LookupError) as error:
        raise InvalidInputError(f"its XMP is damaged ({error}); save its metadata again") from error

    def value(name: str) -> str | None:
        stated = (each.text if each.tag == name else each.get(name) for each in root.iter())
        return next((each.strip() for each in stated if each and each.strip()), None)

    if value(_FLAG) == "-1":
        return REJECTED
    text = value(_RATING)
    if text is None:
        return None
    with suppress(ValueError):
        stars = float(text)
        if REJECTED <= stars <= 5:
            return round(stars)
    raise InvalidInputError(f"its XMP rating is {text[:20]!r}; give it stars from -1 to 5")


def stars_of(file: Path) -> int | None:
    """The stars in a sidecar, or those that a photo has inside."""
    if file.suffix.lower() == ".xmp":
        return stars_in(file.read_bytes())
    packet = _raw_packet(file) if is_raw(file.name) else _packet(file)
    return stars_in(packet) if packet else None


def _packet(file: Path) -> bytes | None:
    # The encoder names a damaged file.
    with file.open("rb") as content, suppress(Exception), Image.open(content, formats=tuple(FORMATS)) as image:
        if image.format == "PNG" and "xmp" not in image.info:
            image.load()  # Its text may follow the pixels.
        packet = image.info.get("xmp")
        return packet.encode() if isinstance(packet, str) else packet
    return None


def _raw_packet(file: Path) -> bytes | None:
    """A RAW file's XMP packet. Every maker has a container of its own, but XMP is made to be found by scanning."""
    with (
        suppress(ValueError),
        file.open("rb") as opened,
        mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        start = data.find(_OPENING)
        if start < 0:
            return None
        end = data.find(_CLOSING, start)
        if end >= 0:
            return data[start : end + len(_CLOSING)]
    return None
