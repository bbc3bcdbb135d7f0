"""Whether two files show one photo, by when they were taken and by their outlines."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from stream_app.core.arrays import unit
from stream_app.core.errors import UnreadableImageError
from stream_app.core.photos import Shot
from stream_app.images.capture import capture_in
from stream_app.images.decoding import decode
from stream_app.models.copies import COPIES
from stream_app.models.craft.fingerprints import SIDE, outline
from stream_app.models.craft.parameters import CRAFT
from stream_app.photos.files import File

# Corel-1000: of 63 bits, the outlines of unrelated photos differ in 18 or more, and 99% of them in 22 or more. A change
# of tone, a slight crop or a straightening moves one by up to 14.
EDITED_BITS = 14
# Corel-1000: the correlation of layouts that no unrelated photos reached. Detail upsets it less than an outline.
TWIN_CORRELATION = 0.8
LAYOUT_SIDE = 8
# What it costs to match only when turned or mirrored, as one of seven tries may be near by chance.
TURNED_BITS = 8
# A RAW file's clock has whole seconds.
TWIN_SECONDS = 2
EXIF_BYTES = 2**16

_times_in = re.compile(rb"[12]\d{3}:\d\d:\d\d \d\d:\d\d:\d\d").findall
_DAY = 86_400


class Fingerprint(NamedTuple):
    """What a file shows, without its vector. `outlines` has its own first, then those of it turned and mirrored.

    `layout` is the picture in a few grey pixels.
    """

    outlines: tuple[int, ...]
    taken: float | None
    layout: bytes

    @property
    def outline(self) -> int:
        return self.outlines[0]

    def distance(self, other: "Shot | Fingerprint") -> int:
        """The bits in which the outlines differ, whichever way up the pictures are."""
        upright, *turned = ((each ^ other.outline).bit_count() for each in self.outlines)
        return min(upright, TURNED_BITS + min(turned))

    def is_copy_of(self, other: Shot) -> bool:
        """Whether it is that picture, perhaps with other metadata or compression."""
        return self.distance(other) <= COPIES.outline_bits and not seconds_apart(self.taken, other.taken)

    def is_twin_of(self, other: "Shot | Fingerprint") -> bool:
        """Whether it is that shot in another format. A clock may have been corrected in only one of the two."""
        apart = seconds_apart(self.taken, other.taken)
        if apart is None:
            return self.distance(other) <= EDITED_BITS or (
                isinstance(other, Fingerprint) and self._is_laid_out_as(other)
            )
        return apart <= TWIN_SECONDS or self.distance(other) <= COPIES.outline_bits

    def _is_laid_out_as(self, other: "Fingerprint") -> bool:
        layouts = np.array([list(self.layout), list(other.layout)], float)
        one, two = unit(layouts - layouts.mean(1, keepdims=True))
        return bool(one @ two >= TWIN_CORRELATION)


def seconds_apart(one: float | None, other: float | None) -> float | None:
    """The time between two captures, if both are known. A camera whose clock was never set says midnight."""
    if one is None or other is None or not (one % _DAY and other % _DAY):
        return None
    # Some programs drop the fraction of a second.
    return abs(one - other) if one % 1 and other % 1 else abs(one // 1 - other // 1)


def fingerprint_of_picture(picture: Image.Image, taken: float | None) -> Fingerprint:
    small = picture.convert("L").resize((SIDE, SIDE), Image.Resampling.BOX)
    outlines = tuple(map(outline, (small, *map(small.transpose, Image.Transpose))))
    return Fingerprint(outlines, taken, small.reduce(SIDE // LAYOUT_SIDE).tobytes())


@lru_cache(maxsize=2**15)
def fingerprint_of(file: File) -> Fingerprint | None:
    """What a file shows, or `None` if it cannot be read."""
    try:
        content = file.path.read_bytes()
        picture = decode(content, side=CRAFT.decoded_side, name=file.path.name)
    except (OSError, UnreadableImageError):
        return None
    return fingerprint_of_picture(picture, capture_in(content, file.path.name).taken)


@lru_cache(maxsize=2**17)
def are_twins(one: File, other: File) -> bool:
    """Whether two files of one name are one shot. A broken file is taken for the twin of a sound one."""
    taken = _first_time(one)
    if taken and taken == _first_time(other):
        return True
    first = fingerprint_of(one)
    second = fingerprint_of(other)
    return not (first and second) or first.is_twin_of(second)


def _first_time(file: File) -> bytes | None:
    """The earliest time in a file's EXIF. Every RAW format has that as text near its start, so little is read."""
    try:
        with file.path.open("rb") as content:
            times: list[bytes] = _times_in(content.read(EXIF_BYTES))
    except OSError:
        return None
    return min((time for time in times if not time.endswith(b"00:00:00")), default=None)
