"""Thumbnails, and crops at a picture's own pixels."""

import io
from contextlib import suppress
from pathlib import Path

from PIL import Image

from stream_app.core.disk import read_local, unique_draft, write_atomically
from stream_app.images.decoding import decode
from stream_app.images.uploads import digest

MEDIA_TYPE = "image/webp"
SIDES = {"small": 360, "large": 1440}
"""The most pixels on the shorter side. The longer has at most three times as many."""


def thumbnail(cache: Path, file: Path, known_digest: str, size: str, name: str = "") -> bytes:
    cached = _cached(cache, known_digest, size)
    with suppress(OSError):
        content = cached.read_bytes()
        if _is_whole(content):
            return content
    original = read_local(file)
    content = _shrunk(decode(original, side=SIDES[size], name=name), SIDES[size])
    if digest(original) == known_digest:  # or else the file has changed since it was indexed
        with suppress(OSError):  # A full disk only makes the next request slower.
            cached.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(cached, content, draft=unique_draft(cache), sync=False)
    return content


def remove_thumbnails(cache: Path, known_digest: str) -> None:
    for size in SIDES:
        _cached(cache, known_digest, size).unlink(missing_ok=True)


def _cached(cache: Path, known_digest: str, size: str) -> Path:
    """A thumbnail's path. With no suffix it is not taken for a photo, should the cache lie in a photo folder."""
    return cache / known_digest[:2] / f"{known_digest}-{size}"


def _shrunk(image: Image.Image, side: int) -> bytes:
    image.thumbnail((3 * side, side) if image.width > image.height else (side, 3 * side))
    content = io.BytesIO()
    Image.frombytes("RGB", image.size, image.tobytes()).save(content, "WEBP", quality=82, method=2)
    return content.getvalue()


def _is_whole(content: bytes) -> bool:
    """Whether a cached file is as long as its WebP header says. A power cut can leave it short."""
    return int.from_bytes(content[4:8], "little") + 8 == len(content)


def crop(file: Path, x: float, y: float, side: int, name: str = "") -> bytes:
    """A square of `side` pixels at most, as WebP. The spot at the shares `x` and `y` of the picture is at the same
    shares of the square, so 0 and 1 reach the edges.
    """
    picture = decode(read_local(file), name=name)
    width = min(side, picture.width)
    height = min(side, picture.height)
    left = round(x * (picture.width - width))
    top = round(y * (picture.height - height))
    part = picture.crop((left, top, left + width, top + height))
    content = io.BytesIO()
    # A lossy encoder would smooth the very detail that is being judged.
    Image.frombytes("RGB", part.size, part.tobytes()).save(content, "WEBP", lossless=True, quality=0, method=0)
    return content.getvalue()
