"""The repair of a JPEG that has all its pixels and lacks its end marker, as some phones write them."""

import re
import zlib
from io import BytesIO

from PIL import Image

from stream_app.images.colour import strips

END_MARKER = b"\xff\xd9"
START_OF_SCAN = 0xDA
COEFFICIENTS = 64

_MARKER = re.compile(rb"\xff[^\0\xd0-\xd7\xff]")
# Arbitrary data for a decoder that wants more, whichever restart marker it may be waiting for.
# It begins with ones, as the decoder's own filling is zeros.
_FILLER = b"".join(bytes(range(220, 0, -3)) + bytes([0xFF, 0xD0 + restart]) for restart in [*range(8), 0])


def with_end_marker(jpeg: bytes) -> bytes | None:
    """The JPEG ended after its last scan, or `None` if pixels are missing. It is decoded twice, at full size.

    A decoder fills in what is missing before an end marker without a word. So the test is whether more data
    would change the picture.
    """
    body = _through_last_scan(jpeg)
    if body and _checksum(body + END_MARKER) == _checksum(body + _FILLER + END_MARKER):
        return body + END_MARKER
    return None


def _through_last_scan(jpeg: bytes) -> bytes | None:
    """The file up to the end of the scan that completes every coefficient, if it has that scan."""
    with Image.open(BytesIO(jpeg), formats=["JPEG"]) as file:
        wanted = COEFFICIENTS * len(file.getbands())
    complete: set[tuple[int, int]] = set()
    position = 2
    while marker := _MARKER.search(jpeg, position):
        if len(complete) >= wanted:
            break
        start = marker.end()
        position = start + int.from_bytes(jpeg[start : start + 2])
        if marker[0][1] == START_OF_SCAN and position < len(jpeg):
            *selectors, first, last, precision = jpeg[start + 3 : position]
            has_lowest_bit = precision % 16 == 0
            if has_lowest_bit:
                complete.update((component, each) for component in selectors[::2] for each in range(first, last + 1))
    return jpeg[: marker.start() if marker else None].rstrip(b"\xff") if len(complete) >= wanted else None


def _checksum(jpeg: bytes) -> int:
    checksum = 0
    with Image.open(BytesIO(jpeg), formats=["JPEG"]) as file:
        for strip in strips(file):
            checksum = zlib.crc32(strip.tobytes(), checksum)
    return checksum
