"""Parts of a picture at its own pixels, to judge focus by. Like thumbnails, they hold no metadata."""

import io
from pathlib import Path

from PIL import Image

from stream_app.images.decoding import decode


def crop(file: Path, x: float, y: float, side: int, name: str = "") -> bytes:
    """A square of `side` pixels at most, as WebP. The spot at the shares `x` and `y` of the picture is at the same
    shares of the square, so 0 and 1 reach the edges.
    """
    picture = decode(file.read_bytes(), name=name)
    width = min(side, picture.width)
    height = min(side, picture.height)
    left = round(x * (picture.width - width))
    top = round(y * (picture.height - height))
    part = picture.crop((left, top, left + width, top + height))
    content = io.BytesIO()
    # A lossy encoder would smooth the very detail that is being judged.
    Image.frombytes("RGB", part.size, part.tobytes()).save(content, "WEBP", lossless=True, quality=0, method=0)
    return content.getvalue()
