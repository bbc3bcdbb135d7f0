from io import BytesIO

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from stream_app.core.errors import UnreadableImageError
from stream_app.images.capture import capture_in
from stream_app.images.decoding import decode, opened
from tests.fixtures import profiles
from tests.photos import photo, xmp

PICTURE = Image.open(BytesIO(photo(1))).copy()


def jxl(image=PICTURE, **options):
    image.save(file := BytesIO(), "JXL", effort=1, **options)
    return file.getvalue()


def exif(**tags):
    block = Image.Exif()
    block.update({ExifTags.Base[name]: value for name, value in tags.items()})
    return block.tobytes()


def recompressed(folder, image=PICTURE, **options):
    """A JPEG and the JPEG XL that holds it. The encoder takes orientation and profile from a JPEG only."""
    image.save(folder / "a.jpg", quality=95, subsampling=0, **options)
    with Image.open(folder / "a.jpg") as jpeg:
        return (folder / "a.jpg").read_bytes(), jxl(jpeg, lossless_jpeg=True)


def assert_alike(one, other):
    assert np.abs(np.asarray(one, int) - np.asarray(other, int)).mean() < 1


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(tmp_path, orientation):
    jpeg, data = recompressed(tmp_path, exif=exif(Orientation=orientation))
    assert opened(data).size == decode(jpeg).size
    assert_alike(decode(data), decode(jpeg))


def test_a_profile_is_applied(tmp_path):
    _, data = recompressed(tmp_path, Image.new("RGB", (16, 16), (200, 100, 80)), icc_profile=profiles.ADOBE_RGB)
    np.testing.assert_allclose(decode(data).getpixel((8, 8)), (228, 100, 77), atol=3)


@pytest.mark.parametrize("compressed", [False, True])
def test_exif_and_xmp_are_read(compressed):
    data = jxl(exif=exif(Make="Apple", Model="iPhone 16"), xmp=xmp(4), compress_metadata=compressed)
    assert (b"brob" in data) == compressed
    assert capture_in(data, "a").camera == "Apple iPhone 16"
    assert opened(data).info["xmp"] == xmp(4)


def test_a_recompressed_jpeg_keeps_its_exif(tmp_path):
    _, data = recompressed(tmp_path, exif=exif(Make="Apple", Model="iPhone 16"))
    assert capture_in(data, "a").camera == "Apple iPhone 16"


@pytest.mark.parametrize(
    ("mode", "fill", "shown"),
    [("L", 128, 128), ("I;16", 32896, 188), ("LA", (0, 0), 255), ("RGBA", (0, 0, 0, 0), 255)],
)
def test_grey_and_transparency(mode, fill, shown):
    # The encoder marks 16-bit grey as linear.
    data = jxl(Image.new(mode, (16, 16), fill), lossless=True)
    assert decode(data).getpixel((8, 8)) == (shown,) * 3
    assert opened(data).extra_channels == mode.count("A")


@pytest.mark.parametrize("size", [(8, 8), (300, 200), (513, 7), (9, 9000), (64, 36)])
def test_the_size_is_known_from_the_header(size):
    assert opened(jxl(Image.new("L", size), lossless=True)[:40]).size == size


def test_one_that_would_take_too_much_is_refused_from_its_header():
    with pytest.raises(UnreadableImageError, match="would take"):
        decode(jxl(ImageOps.scale(PICTURE, 5))[:100], memory=2 * 10**6)
