import struct
from io import BytesIO

import numpy as np
import pytest
from PIL import ExifTags, Image, PngImagePlugin

from stream_app.images.decoding import decode
from tests.fixtures import profiles

BRICK = (200, 100, 80)
# What littleCMS makes of it with each space's ICC profile.
FROM_P3 = (216, 93, 72)
FROM_ADOBE_RGB = (228, 100, 77)
CODED_FORMATS = ["PNG", "AVIF", "HEIF"]
ADOBE_CHROMATICITIES = struct.pack(">8I", 31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000)


def saved(colour, kind, **options):
    Image.new("RGB", (32, 32), colour).save(file := BytesIO(), kind, quality=100, **options)
    return file.getvalue()


def png(colour, icc_profile=None, **chunks):
    info = PngImagePlugin.PngInfo()
    for kind, content in chunks.items():
        info.add(kind.encode(), content)
    return saved(colour, "PNG", pnginfo=info, icc_profile=icc_profile)


def coded(colour, kind, primaries, transfer):
    if kind == "PNG":
        return png(colour, cICP=bytes([primaries, transfer, 0, 1]))
    if kind == "HEIF":
        return saved(colour, kind, save_nclx_profile=True, color_primaries=primaries, transfer_characteristics=transfer)
    before, _, after = saved(colour, kind).partition(b"colrnclx")
    return before + b"colrnclx" + struct.pack(">HH", primaries, transfer) + after[4:]


def assert_shows(data, colour, within=3):
    np.testing.assert_allclose(decode(data).getpixel((16, 16)), colour, atol=within)


@pytest.mark.parametrize("kind", CODED_FORMATS)
@pytest.mark.parametrize(
    ("primaries", "transfer", "shown"),
    [(12, 13, FROM_P3), (1, 13, BRICK), (2, 2, BRICK), (1, 1, BRICK), (1, 8, (229, 168, 152))],
)
def test_code_points_are_applied(kind, primaries, transfer, shown):
    assert_shows(coded(BRICK, kind, primaries, transfer), shown)


@pytest.mark.parametrize("kind", CODED_FORMATS)
@pytest.mark.parametrize(("transfer", "grey_card", "white"), [(16, 97, 148), (18, 97, 191)], ids=["PQ", "HLG"])
def test_hdr_has_its_greys_where_an_ordinary_photo_has_them(kind, transfer, grey_card, white):
    # BT.2408's reference levels. Its grey card has 26 of white's 203 nits, which is 100 in sRGB.
    for level, shown in {0: 0, grey_card: 100, white: 231, 255: 252}.items():
        assert_shows(coded((level,) * 3, kind, 9, transfer), shown, within=4)


def test_hdr_keeps_its_colours_saturated():
    # sRGB's (200, 40, 40), with white at 203 nits, in BT.2020 and PQ.
    assert_shows(coded((122, 81, 67), "PNG", 9, 16), (200, 40, 40), within=6)


def test_a_profile_that_names_an_hdr_curve_is_tone_mapped():
    profile = bytes(128) + struct.pack(">I4sII", 1, b"cicp", 144, 12) + b"cicp" + bytes([0, 0, 0, 0, 9, 16, 0, 1])
    assert_shows(png((148,) * 3, profile), 231)


def test_a_png_may_have_the_narrow_range_of_video():
    assert_shows(png((235, 16, 16), cICP=bytes([1, 13, 0, 0])), (255, 0, 0), within=0)


def test_gamma_and_chromaticities_are_applied():
    assert_shows(png((128,) * 3, gAMA=struct.pack(">I", 100_000)), 188)
    assert_shows(png(BRICK, gAMA=struct.pack(">I", 45_471), cHRM=ADOBE_CHROMATICITIES), FROM_ADOBE_RGB)


@pytest.mark.parametrize(
    "chunks",
    [{"gAMA": struct.pack(">I", 45_455)}, {"gAMA": bytes(4)}, {"cHRM": bytes(32)}, {"cICP": b""}],
    ids=["usual gamma", "no gamma", "no primaries", "no code points"],
)
def test_usual_or_senseless_chunks_change_nothing(chunks):
    assert_shows(png((200, 100, 10), **chunks), (200, 100, 10), within=0)


def test_a_png_s_marks_count_in_the_standard_s_order():
    linear = struct.pack(">I", 100_000)
    assert_shows(png(BRICK, profiles.ADOBE_RGB, cICP=bytes([12, 13, 0, 1])), FROM_P3)
    assert_shows(png(BRICK, profiles.ADOBE_RGB, gAMA=linear), FROM_ADOBE_RGB)
    assert_shows(png(BRICK, sRGB=b"\0", gAMA=linear), BRICK)


@pytest.mark.parametrize(
    ("space", "index", "profile", "shown"),
    [
        (0xFFFF, "R03", None, FROM_ADOBE_RGB),
        (2, "R98", None, FROM_ADOBE_RGB),
        (0xFFFF, "R98", None, BRICK),
        (1, "R03", None, BRICK),
        (0xFFFF, "R03", profiles.DISPLAY_P3, FROM_P3),
    ],
    ids=["DCF", "own number", "uncalibrated", "converted since", "profile first"],
)
def test_a_camera_s_mark_for_adobe_rgb_is_applied(space, index, profile, shown):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.ColorSpace: space, ExifTags.IFD.Interop: {1: index}}
    assert_shows(saved(BRICK, "JPEG", exif=exif.tobytes(), icc_profile=profile), shown)
