"""When and how a photo was taken, as its file tells."""

import math
import zlib
from contextlib import suppress
from datetime import UTC, datetime
from io import BytesIO
from typing import NamedTuple, SupportsFloat

from PIL import ExifTags, Image

from stream_app.images.decoding import opened
from stream_app.images.raw import holds_raw
from stream_app.images.xmp import taken_in

TAGS = ExifTags.Base


class Capture(NamedTuple):
    """How a photo was taken, with the fields of a `Shot`."""

    pixels: int = 0
    taken: float | None = None
    has_camera: bool = False
    camera: str = ""
    seconds: float | None = None
    bias: float | None = None
    light: float | None = None
    body: int = 0


def capture_in(content: bytes, name: str) -> Capture:
    """What a file tells. Damaged metadata tells nothing."""
    is_raw = holds_raw(content, name)
    with suppress(Exception):  # Each codec reports damage with exception types of its own.
        return _from_raw(content) if is_raw else _from_picture(content)
    return Capture(has_camera=is_raw)


def _from_picture(content: bytes) -> Capture:
    with opened(content) as image:
        capture = Capture(pixels=image.width * image.height)
        with suppress(Exception):
            # A PNG's own method would decode all its pixels, in case the metadata follows them.
            capture = _with_exif(capture, Image.Image.getexif(image))
            if capture.taken is None:
                packet = image.info.get("xmp") or b""
                capture = capture._replace(taken=taken_in(packet.encode() if isinstance(packet, str) else packet))
        return capture


def _from_raw(content: bytes) -> Capture:
    import rawpy

    with rawpy.imread(BytesIO(content)) as raw:
        other = raw.other
        capture = Capture(pixels=raw.sizes.width * raw.sizes.height)
    # Most RAW files are TIFF inside, and its tags have what LibRaw leaves out.
    with suppress(Exception):
        exif = Image.Exif()
        exif.load(content)
        capture = _with_exif(capture, exif)
    stamp: datetime = other.timestamp
    return capture._replace(
        taken=capture.taken or (stamp.replace(tzinfo=UTC).timestamp() if stamp.year > 1970 else None),
        has_camera=True,
        seconds=other.shutter_speed or None,
        light=_light(other.shutter_speed, other.aperture, other.iso_speed),
    )


def _with_exif(capture: Capture, exif: Image.Exif) -> Capture:
    tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    seconds, bias, aperture, iso = (
        _number(tags.get(name))
        for name in (TAGS.ExposureTime, TAGS.ExposureBiasValue, TAGS.FNumber, TAGS.ISOSpeedRatings)
    )
    return capture._replace(
        taken=_moment(_text(tags.get(TAGS.DateTimeOriginal)), _text(tags.get(TAGS.SubsecTimeOriginal))),
        has_camera=bool(tags.keys() & {TAGS.Make, TAGS.ExposureTime, TAGS.ExposureBiasValue}),
        camera=_camera(_text(tags.get(TAGS.Make)), _text(tags.get(TAGS.Model))),
        body=zlib.crc32(_text(tags.get(TAGS.BodySerialNumber)).encode(errors="replace")),
        seconds=seconds,
        bias=bias,
        light=_light(seconds, aperture, iso),
    )


def _camera(make: str, model: str) -> str:
    """The camera's name, with its maker once.

    >>> _camera("NIKON CORPORATION", "NIKON D750"), _camera("Apple", "iPhone 15")
    ('NIKON D750', 'Apple iPhone 15')
    """
    brand = make.partition(" ")[0]
    return (model if model.casefold().startswith(brand.casefold()) else f"{brand} {model}").strip()[:100]


def _moment(time: str, fraction: str) -> float | None:
    try:
        whole = datetime.strptime(time[:19] + "Z", "%Y:%m:%d %H:%M:%S%z")
    except ValueError:
        return None
    return whole.timestamp() + (float(f"0.{fraction[:3]}") if fraction.isdecimal() else 0)


def _text(value: object) -> str:
    return value.partition("\0")[0].strip() if isinstance(value, str) else ""


def _number(value: object) -> float | None:
    return float(value) if isinstance(value, SupportsFloat) and math.isfinite(value) else None


def _light(seconds: float | None, aperture: float | None, iso: float | None) -> float | None:
    # A manual lens reports no aperture, and then it is the same throughout.
    light = (seconds or 0) * (iso or 1) / (aperture or 1) ** 2
    return math.log2(light) if light > 0 else None
