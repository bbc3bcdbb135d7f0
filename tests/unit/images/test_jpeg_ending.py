from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from stream_app.core.errors import UnreadableImageError
from stream_app.images.decoding import decode

CLIP = b"\0\0\0\x18ftypmp42" + bytes(64) + b"\xff\x63" + bytes(64)


@pytest.fixture(params=[{}, {"progressive": True}, {"restart_marker_rows": 1}, {"optimize": True}], ids=str)
def options(request):
    return request.param


@pytest.fixture(params=["RGB", "L", "CMYK"])
def jpeg(request, options):
    image = Image.fromarray(np.random.default_rng(0).integers(256, size=(96, 128, 3), dtype=np.uint8))
    image.convert(request.param).save(file := BytesIO(), "JPEG", **options)
    return file.getvalue()


def test_a_jpeg_that_lacks_only_its_end_marker_is_whole(jpeg):
    for tail in (b"", b"\xff", bytes(100), CLIP, jpeg):
        for side in (None, 6):
            assert decode(jpeg[:-2] + tail, side=side) == decode(jpeg, side=side)


def test_a_jpeg_that_lacks_pixels_is_refused(jpeg):
    last_scan = jpeg.rindex(b"\xff\xda")
    restart = jpeg.find(b"\xff\xd2", last_scan)
    for end in (-12, -200, len(jpeg) // 2, last_scan, last_scan + 5, *([restart, restart + 2] if restart > 0 else [])):
        for side in (None, 6):
            with pytest.raises(UnreadableImageError, match="damaged"):
                decode(jpeg[:end], side=side)


def test_a_clip_does_not_make_up_for_missing_pixels(jpeg):
    with pytest.raises(UnreadableImageError, match="cut short"):
        decode(jpeg[:-1000] + CLIP)
