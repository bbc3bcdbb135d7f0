"""Small photos for tests, each unlike the others."""

import io

import numpy as np
from PIL import Image

MARKUP_ID = "<img id=pwned src=x onerror=alert(1)> é&#?%20.png"
MARKUP_NAME = '<b id=pwned>Ann</b> "&amp;"'


def photo(seed):
    """The bytes of a PNG. Uncompressed, all have the same size."""
    pixels = np.random.default_rng(seed).integers(256, size=(4, 4, 3), dtype=np.uint8)
    content = io.BytesIO()
    Image.fromarray(pixels).resize((64, 48), Image.Resampling.BICUBIC).save(content, "PNG", compress_level=0)
    return content.getvalue()
