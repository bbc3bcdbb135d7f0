"""A photo's metadata: the stars in its XMP, and when and how it was taken."""

import math
import mmap
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, SupportsFloat
from xml.etree.ElementTree import ParseError

from defusedxml import ElementTree
from PIL import ExifTags, Image

from stream_app.core.errors import InvalidInputError
from stream_app.images.decoding import FORMATS
from stream_app.images.raw import is_raw

REJECTED = -1
UNRATED = 0

_RATING = "{http://ns.adobe.com/xap/1.0/}Rating"
_FLAG = "{http://ns.adobe.com/xmp/1.0/DynamicMedia/}pick"  # Lightroom's own mark for a reject
_OPENING = b"<x:xmpmeta"
_CLOSING = b"</x:xmpmeta>"


class Capture(NamedTuple):
    """How a photo was taken. A number that its file does not give is NaN.

    `bias` is in stops, as is `light`: what the shutter, aperture and ISO let in.
    """

    has_camera: bool = False
    seconds: float = math.nan
    bias: float = math.nan
    light: float = math.nan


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


def taken(files: Sequence[Path]) -> float | None:
    """Seconds on the camera's clock, from the first of a photo's files that tells."""
    for file in files:
        with suppress(Exception):  # Each codec reports damage with exception types of its own.
            if is_raw(file.name):
                import rawpy

                with file.open("rb") as content, rawpy.imread(content) as raw:
                    moment: datetime = raw.other.timestamp
                if moment.year > 1970:
                    return moment.replace(tzinfo=UTC).timestamp()
            else:
                with Image.open(file, formats=tuple(FORMATS)) as image:
                    exif = image.getexif().get_ifd(ExifTags.IFD.Exif)
                moment = datetime.strptime(exif[ExifTags.Base.DateTimeOriginal][:19] + "Z", "%Y:%m:%d %H:%M:%S%z")
                fraction = str(exif.get(ExifTags.Base.SubsecTimeOriginal, "")).strip(" \0")
                return moment.timestamp() + (float(f"0.{fraction}") if fraction.isdecimal() else 0)
    return None


def capture(files: Sequence[Path]) -> Capture:
    """The camera's settings, from the first of a photo's files that tells."""
    for file in files:
        with suppress(Exception):  # Each codec reports damage with exception types of its own.
            if is_raw(file.name):
                import rawpy

                with file.open("rb") as content, rawpy.imread(content) as raw:
                    other = raw.other
                return _capture(other.shutter_speed, _raw_bias(file), other.aperture, other.iso_speed)
            with Image.open(file, formats=tuple(FORMATS)) as image:
                tags = {**image.getexif(), **image.getexif().get_ifd(ExifTags.IFD.Exif)}
            names = ExifTags.Base
            if tags.keys() & {names.Make, names.ExposureTime, names.ExposureBiasValue}:
                settings = names.ExposureTime, names.ExposureBiasValue, names.FNumber, names.ISOSpeedRatings
                return _capture(*(_number(tags.get(name)) for name in settings))
    return Capture(has_camera=any(is_raw(file.name) for file in files))


def _raw_bias(file: Path) -> float:
    """A RAW file's exposure bias, which LibRaw does not give. Only those laid out as TIFF, such as DNG, tell it."""
    with file.open("rb") as content, suppress(Exception):
        exif = Image.Exif()
        exif.load_from_fp(content)
        tag = ExifTags.Base.ExposureBiasValue
        return _number(exif.get_ifd(ExifTags.IFD.Exif).get(tag, exif.get(tag)))
    return math.nan


def _number(value: object) -> float:
    return float(value) if isinstance(value, SupportsFloat) else math.nan


def _capture(seconds: float, bias: float, aperture: float, iso: float) -> Capture:
    # A manual lens reports no aperture, and then it is the same throughout.
    light = seconds * (iso if iso > 0 else 1) / (aperture if aperture > 0 else 1) ** 2
    return Capture(True, seconds, bias, math.log2(light) if light > 0 else math.nan)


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
