import struct
from io import BytesIO

import numpy as np
import pytest
import tifffile
from PIL import Image

from stream_app.core.errors import UnreadableImageError
from stream_app.images.capture import Capture, capture_in
from stream_app.images.decoding import decode
from tests.photos import dng, photo


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, -1), (8, 1)])
def test_a_raw_file_is_seen_upright_through_its_preview(orientation, turns):
    assert np.array_equal(decode(dng(1, orientation), name="a.DNG"), np.rot90(np.asarray(decode(photo(1))), turns))


def test_a_cut_raw_file_is_refused():
    with pytest.raises(UnreadableImageError, match="damaged"):
        decode(dng(1)[:200], name="a.dng")


def lit_on_the_left(rows, columns):
    sensor = np.full((rows, columns), 2000, np.uint16)
    sensor[:, : columns // 2] = 40_000
    return sensor


def nef(data):
    """A DNG without the tag that says so, as makers' own TIFF-like files are."""
    return data.replace(struct.pack("<HH", 50706, 1), struct.pack("<HH", 50705, 1))


@pytest.mark.parametrize("name", ["a.jpg", "a.tif", "a.raw", "a", ""])
@pytest.mark.parametrize("form", [bytes, nef])
def test_a_raw_file_is_known_whatever_its_name(name, form):
    data = form(dng(1, sensor=lit_on_the_left(240, 320)))
    assert decode(data, name=name).size == (320, 240)
    assert capture_in(data, name).pixels == 320 * 240


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "HEIF"])
def test_a_picture_that_is_named_like_a_raw_file_is_read_as_what_it_is(kind):
    Image.new("RGB", (64, 48), "teal").save(file := BytesIO(), kind)
    assert decode(file.getvalue(), name="a.CR2") == decode(file.getvalue())
    assert capture_in(file.getvalue(), "a.CR2") == Capture(pixels=64 * 48)


def test_a_camera_s_grey_tiff_is_not_taken_for_sensor_data():
    tags = [(271, "s", 0, "Canon"), (272, "s", 0, "Canon EOS 5D")]
    tifffile.imwrite(file := BytesIO(), np.full((240, 320), 32896, np.uint16), extratags=tags)
    assert decode(file.getvalue(), name="a.tif").getcolors() == [(320 * 240, (128, 128, 128))]


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (6, -1)])
def test_a_raw_file_with_a_tiny_preview_is_developed_upright(orientation, turns):
    picture = np.rot90(decode(dng(1, orientation, sensor=lit_on_the_left(1440, 1600))), -turns)
    assert picture.shape == (720, 800, 3)
    assert picture[:, :390].min() > 200 > 100 > picture[:, 410:].max()


def test_a_large_preview_is_used():
    data = dng(1, preview=Image.new("RGB", (800, 720), "teal"), sensor=lit_on_the_left(1440, 1600))
    assert decode(data).getpixel((0, 0)) == (0, 128, 128)


def test_a_tiny_preview_is_used_where_developing_would_take_too_much():
    assert decode(dng(1, sensor=lit_on_the_left(240, 320)), memory=10**6) == decode(photo(1))
