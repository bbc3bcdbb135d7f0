import struct
import subprocess
import sys
import threading
import zlib
from io import BytesIO

import numpy as np
import pytest
import tifffile
from PIL import Image

from stream_app.core.errors import UnreadableImageError
from stream_app.images.decoding import UPLOAD_MEMORY, decode
from stream_app.images.memory import MemoryBudget

PEAK = """
import re, sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from stream_app.core.errors import UnreadableImageError
from stream_app.images.decoding import decode
from workers.runtime.heap import share_one_heap

def megabytes(field):
    return int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) // 1000

def read(data):
    with suppress(UnreadableImageError):
        return decode(data, side=224).size

share_one_heap()
files, before = int(sys.argv[1]) * [sys.stdin.buffer.read()], megabytes("VmRSS")
sizes = set(ThreadPoolExecutor(len(files)).map(read, files))
print(megabytes("VmHWM") - before, *sizes)
"""

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def peak(data, threads=1):
    """The megabytes that decoding takes in a new process, and the picture's size as text."""
    result = subprocess.run([sys.executable, "-c", PEAK, str(threads)], input=data, capture_output=True, check=True)
    megabytes, size = result.stdout.decode().strip().split(" ", 1)
    return int(megabytes), size


def saved(image, kind, **options):
    image.save(file := BytesIO(), kind, **options)
    return file.getvalue()


def png_header(size, *chunks):
    """An RGBA file without pixels."""
    parts = b"IHDR" + struct.pack(">IIBB3x", *size, 8, 6), *chunks, b"IDAT", b"IEND"
    framed = (struct.pack(">I", len(part) - 4) + part + struct.pack(">I", zlib.crc32(part)) for part in parts)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def test_an_upload_that_would_take_too_much_is_refused_from_its_header():
    with pytest.raises(UnreadableImageError, match=r"would take 1,20\d MB of memory, and the limit is 1,000"):
        decode(png_header((20_000, 15_000)), side=224, memory=UPLOAD_MEMORY)


def test_a_single_row_of_many_pixels_is_refused():
    with pytest.raises(UnreadableImageError, match="a side of more than 1,000,000"):
        decode(png_header((100_000_000, 1)), side=224)


@pytest.mark.parametrize(
    ("kind", "options", "fits"),
    [
        ("JPEG", {}, True),
        ("JPEG", {"progressive": True, "subsampling": 0}, False),
        ("PNG", {}, True),
        ("TIFF", {"compression": "tiff_deflate"}, True),
        ("TIFF", {"compression": "tiff_deflate", "strip_size": 2**30}, False),
        ("WEBP", {}, False),
        ("AVIF", {"speed": 10}, False),
        ("HEIF", {}, False),
    ],
)
def test_a_codec_s_own_buffers_count(kind, options, fits):
    data = saved(Image.new("RGB", (800, 600), "white"), kind, **options)
    five_bytes_a_pixel = 5 * 800 * 600
    if fits:
        assert decode(data, side=25, memory=five_bytes_a_pixel).getpixel((0, 0)) == (255, 255, 255)
    else:
        with pytest.raises(UnreadableImageError, match="would take"):
            decode(data, side=25, memory=five_bytes_a_pixel)


def test_a_tile_that_is_larger_than_its_image_counts():
    tifffile.imwrite(file := BytesIO(), np.zeros((16, 16), np.uint8), tile=(2048, 2048), compression="zlib")
    with pytest.raises(UnreadableImageError, match="would take 4 MB"):
        decode(file.getvalue(), memory=10**6)


def test_strips_join_into_the_picture_that_one_reduction_gives():
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (1501, 1003, 3), np.uint8))
    assert decode(saved(image, "BMP"), side=70).tobytes() == image.reduce(7).tobytes()


def test_a_very_long_image_is_reduced_too():
    assert decode(saved(Image.new("1", (40_000, 400)), "PNG"), side=224).size == (20_000, 200)


@on_linux
def test_a_transparent_panorama_is_held_only_once():
    megabytes, size = peak(saved(Image.new("RGBA", (12_000, 2240)), "PNG", compress_level=1))
    assert size == "(2400, 448)"
    assert megabytes < 150  # Its pixels are 108 MB.


@on_linux
def test_an_animation_s_canvas_is_not_filled_before_its_size_is_checked():
    frame = b"fcTL" + struct.pack(">5I2H2B", 0, 20_000, 20_000, 0, 0, 1, 1, 1, 0)
    megabytes, size = peak(png_header((20_000, 20_000), b"acTL" + struct.pack(">II", 2, 0), frame))
    assert size == "None"
    assert megabytes < 50


@on_linux
def test_many_threads_share_one_budget():
    megabytes, size = peak(saved(Image.new("RGB", (4000, 3000)), "WEBP", lossless=True, method=0), threads=12)
    assert size == "(667, 500)"
    assert megabytes < 1100  # Each takes 190 MB.


def test_a_need_waits_until_the_budget_has_room():
    budget, entered = MemoryBudget(10), threading.Event()

    def reserve_more_than_all():
        with budget.reserve(99):
            entered.set()

    with budget.reserve(6), budget.reserve(4):
        threading.Thread(target=reserve_more_than_all).start()
        assert not entered.wait(0.1)
    assert entered.wait(10)
