import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from typing import Any

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageOps

from stream_app.core.errors import UnreadableImageError
from stream_app.images.decoding import FORMATS, SUFFIXES, decode
from tests.fixtures import profiles

RED, GREEN, BLUE, GREY = (200, 40, 40), (40, 160, 60), (30, 60, 190), (128, 128, 128)
WHITE = (255, 255, 255)
QUARTERS = [RED, GREEN, BLUE, GREY]
TAGGED_FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"]
CUT_EXIF = b"Exif\0\0II*\0\x08\0\0\0\x05\0\x12\x01"


def flag(size: tuple[int, int] = (96, 64)) -> Image.Image:
    """A picture whose every turn and flip looks different."""
    return Image.fromarray(np.array(QUARTERS, np.uint8).reshape(2, 2, 3)).resize(size, Image.Resampling.NEAREST)


def saved(image: Image.Image, kind: str, **options: Any) -> bytes:
    file = BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def orientation(value: int) -> bytes:
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = value
    return exif.tobytes()


def png(size: tuple[int, int], depth: int, colour_type: int, rows: bytes) -> bytes:
    """Pillow writes neither 16-bit colour nor a header that its pixels do not match."""
    header = b"IHDR" + struct.pack(">IIBB3x", *size, depth, colour_type)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (header, b"IDAT" + zlib.compress(rows), b"IEND")
    )


def assert_shows(image: Image.Image, colours: Any, within: int = 5) -> None:
    """`colours` is one colour for the whole image, or one for the middle of each quarter."""
    assert image.mode == "RGB"
    middles = np.asarray(image.resize((2, 2), Image.Resampling.NEAREST)).reshape(4, 3)
    np.testing.assert_allclose(middles, np.broadcast_to(colours, (4, 3)), atol=within)


def greys(image: Image.Image) -> list[int]:
    return np.asarray(image.convert("L")).ravel().tolist()


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_picture(kind: str) -> None:
    image = decode(saved(flag(), kind))
    assert image.size == (96, 64)
    assert_shows(image, QUARTERS)


def test_a_scan_tries_the_suffixes_of_photos_only() -> None:
    assert {".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".avif", ".heic", ".gif", ".bmp"} <= SUFFIXES
    assert not {".eps", ".pdf", ".txt"} & SUFFIXES


@pytest.mark.parametrize("kind", ["MPO", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "GIF"])
def test_a_file_of_several_frames_gives_its_first(kind: str) -> None:
    data = saved(flag(), kind, save_all=True, append_images=[ImageOps.mirror(flag())])
    assert_shows(decode(data), QUARTERS)


@pytest.mark.parametrize("kind", TAGGED_FORMATS)
@pytest.mark.parametrize(
    ("tag", "order"),
    {2: "1032", 3: "3210", 4: "2301", 5: "0213", 6: "2031", 7: "3120", 8: "1302"}.items(),
)
def test_orientation_is_applied_once(kind: str, tag: int, order: str) -> None:
    image = decode(saved(flag(), kind, exif=orientation(tag)))
    assert image.size == ((64, 96) if tag > 4 else (96, 64))
    assert_shows(image, [QUARTERS[int(quarter)] for quarter in order])


@pytest.mark.filterwarnings("ignore:::PIL.TiffImagePlugin")  # pytest overrides the decoder's own filter.
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF"])
@pytest.mark.parametrize("damage", [b"not a header", b"MM\0*\xff\xff\xff\xff", b"MM\0*\0\0\0\x08\xff\xff"])
def test_broken_exif_is_ignored(kind: str, damage: bytes) -> None:
    if (kind, damage) == ("AVIF", b"not a header"):
        pytest.xfail("libavif refuses the whole file")
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "A camera"
    block = exif.tobytes().removeprefix(b"Exif\0\0")
    broken = damage.ljust(len(block), b"\xff")
    if kind == "PNG":  # Its chunks carry checksums.
        data = saved(flag(), kind, exif=broken)
    else:
        data = saved(flag(), kind, exif=exif.tobytes()).replace(block, broken)
    assert broken in data
    assert_shows(decode(data), QUARTERS)


def test_damaged_metadata_raises_no_warning() -> None:
    script = "import sys, stream_app.images.decoding as d; print(d.decode(sys.stdin.buffer.read()).size)"
    data = saved(flag(), "JPEG", exif=CUT_EXIF)
    result = subprocess.run([sys.executable, "-W", "always", "-c", script], input=data, capture_output=True)
    assert (result.stdout.strip(), result.stderr) == (b"(96, 64)", b"")


def test_the_picture_carries_no_metadata_that_could_be_applied_again() -> None:
    image = decode(saved(flag(), "JPEG", exif=orientation(6), icc_profile=profiles.ADOBE_RGB))
    assert not image.info
    assert not image.getexif()


@pytest.mark.parametrize("kind", TAGGED_FORMATS)
@pytest.mark.parametrize(
    ("profile", "in_srgb"),
    [(profiles.DISPLAY_P3, (216, 93, 72)), (profiles.ADOBE_RGB, (228, 100, 77))],
    ids=["Display P3", "Adobe RGB"],
)
def test_wide_gamut_colours_are_converted(kind: str, profile: bytes, in_srgb: tuple[int, ...]) -> None:
    data = saved(Image.new("RGB", (64, 64), (200, 100, 80)), kind, icc_profile=profile)
    assert_shows(decode(data), in_srgb)


@pytest.mark.parametrize(("mode", "level"), [("L", 128), ("LA", (128, 255)), ("I;16", 32896)])
def test_a_grey_profile_is_applied(mode: str, level: Any) -> None:
    data = saved(Image.new(mode, (8, 8), level), "PNG", icc_profile=profiles.grey(gamma=1))
    assert_shows(decode(data), (188, 188, 188), within=1)


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_cmyk_follows_its_profile(kind: str) -> None:
    cyan = Image.new("CMYK", (16, 16), (255, 0, 0, 0))
    assert_shows(decode(saved(cyan, kind, icc_profile=profiles.press_with_black_ink_only())), WHITE)


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_cmyk_without_a_profile_is_the_complement_of_rgb(kind: str) -> None:
    assert_shows(decode(saved(flag().convert("CMYK"), kind)), QUARTERS)


def test_lab_is_converted() -> None:
    assert_shows(decode(saved(flag().convert("LAB"), "TIFF")), QUARTERS)


@pytest.mark.parametrize(
    "profile", [b"nonsense", profiles.ADOBE_RGB[:200], profiles.grey(1)], ids=["nonsense", "cut", "grey"]
)
def test_a_profile_that_is_broken_or_does_not_fit_is_ignored(profile: bytes) -> None:
    assert_shows(decode(saved(flag(), "PNG", icc_profile=profile)), QUARTERS, within=0)


@pytest.mark.parametrize(("kind", "dtype"), [("PNG", "<u2"), ("TIFF", "<u2"), ("TIFF", ">u2")])
def test_16_bit_grey_is_scaled_and_not_stretched(kind: str, dtype: str) -> None:
    levels = np.array([[255, 0x4000, 0x8080, 0xC0C0]], dtype)
    assert greys(decode(saved(Image.fromarray(levels), kind))) == [1, 64, 128, 192]


def test_16_bit_grey_may_count_from_white() -> None:
    levels = Image.fromarray(np.array([[0, 0xFFFF]], np.uint16))
    data = saved(levels, "TIFF", tiffinfo={ExifTags.Base.PhotometricInterpretation: 0})
    assert greys(decode(data)) == [255, 0]


def test_16_bit_colour_is_scaled() -> None:
    data = png((1, 1), depth=16, colour_type=2, rows=struct.pack(">x3H", 0xC8FF, 0x2800, 0x2880))
    assert_shows(decode(data), RED, within=1)


def test_10_bit_heic_is_scaled() -> None:
    file = BytesIO()
    pillow_heif.from_bytes("RGB;16", (96, 64), (np.asarray(flag(), np.uint16) * 257).tobytes()).save(file)
    assert pillow_heif.open_heif(file).info["bit_depth"] == 10
    assert_shows(decode(file.getvalue()), QUARTERS)


@pytest.mark.parametrize(
    ("levels", "dtype", "expected"),
    [
        ([0.2, 0.4, np.nan], np.float32, [51, 102, 0]),
        ([0, 200, 1000], np.float32, [0, 51, 255]),
        ([-100, 0, 400], np.int32, [0, 51, 255]),
        ([0, 0, 0], np.int32, [0, 0, 0]),
    ],
)
def test_floats_run_from_0_to_1_unless_the_data_go_further(
    levels: list[float], dtype: type, expected: list[int]
) -> None:
    assert greys(decode(saved(Image.fromarray(np.array([levels], dtype)), "TIFF"))) == expected


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_transparent_parts_lie_on_white(kind: str) -> None:
    image = flag()
    image.putalpha(Image.fromarray(np.array([[255, 0], [128, 255]], np.uint8)).resize(image.size, 0))
    assert_shows(decode(saved(image, kind)), [RED, WHITE, (142, 157, 222), GREY])


@pytest.mark.parametrize(
    ("mode", "kind", "fill", "options"),
    [
        ("LA", "PNG", (10, 0), {}),
        ("L", "PNG", 10, {"transparency": 10}),
        ("I;16", "PNG", 1000, {"transparency": 1000}),
        ("RGB", "PNG", RED, {"transparency": RED}),
        ("P", "PNG", RED, {"transparency": b"\0"}),
        ("P", "GIF", RED, {"transparency": 0}),
    ],
)
def test_every_way_to_say_transparent_gives_white(mode: str, kind: str, fill: Any, options: dict[str, Any]) -> None:
    assert_shows(decode(saved(Image.new(mode, (8, 8), fill), kind, **options)), WHITE, within=0)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF"])
def test_a_large_image_is_reduced_but_keeps_the_side_asked_for(kind: str) -> None:
    image = decode(saved(flag((1200, 800)), kind), side=50)
    assert image.size == (150, 100)
    assert_shows(image, QUARTERS)


def test_a_reduced_image_is_upright() -> None:
    image = decode(saved(flag((1200, 800)), "JPEG", exif=orientation(6)), side=50)
    assert image.size == (100, 150)
    assert_shows(image, [BLUE, RED, GREY, GREEN])


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (96, 64)])
def test_a_small_or_thin_image_keeps_its_size(size: tuple[int, int]) -> None:
    assert decode(saved(flag(size), "JPEG"), side=224).size == size


def test_a_200_megapixel_photo_is_ordinary() -> None:
    image = decode(saved(Image.new("L", (16320, 12240), 128), "JPEG"), side=224)
    assert image.size == (680, 510)
    assert_shows(image, GREY)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("size", [(20_000, 15_001), (100_000, 100_000)])
def test_too_many_pixels_are_refused_from_the_header(size: tuple[int, int]) -> None:
    with pytest.raises(UnreadableImageError, match="more than 300 megapixels"):
        decode(png(size, depth=8, colour_type=0, rows=b""))


def test_an_empty_file_is_called_empty() -> None:
    with pytest.raises(UnreadableImageError, match="the file is empty"):
        decode(b"")


@pytest.mark.parametrize("kind", ["EPS", "PPM", "ICO", "PDF"])
def test_other_formats_are_refused(kind: str) -> None:
    with pytest.raises(UnreadableImageError, match="not a supported image"):
        decode(saved(flag(), kind))


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_that_is_cut_short_is_refused(kind: str) -> None:
    data = saved(Image.effect_noise((96, 64), 50), kind)
    with pytest.raises(UnreadableImageError, match="is damaged"):
        decode(data[: len(data) * 3 // 4])


def test_threads_get_the_same_pictures_as_one_caller() -> None:
    files = 8 * [saved(flag(), kind, icc_profile=profiles.DISPLAY_P3) for kind in TAGGED_FORMATS]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(decode, files))
    assert [image.tobytes() for image in together] == [decode(file).tobytes() for file in files]
