from io import BytesIO

import pillow_heif
import pytest
from PIL import Image

from stream_app.images.formats import HEAD_BYTES, format_of

pillow_heif.register_heif_opener()


def head(kind):
    Image.new("RGB", (16, 16), "teal").save(file := BytesIO(), kind)
    return file.getvalue()[:HEAD_BYTES]


@pytest.mark.parametrize("name", ["JPEG", "PNG", "WebP", "TIFF", "AVIF", "HEIC", "GIF", "BMP"])
def test_a_supported_format_is_known_by_its_first_bytes(name):
    assert format_of(head(name.replace("HEIC", "HEIF"))) == (name, True)


@pytest.mark.parametrize(
    "start",
    [b"II*\0\x10\0\0\0CR\x02\0", b"\0\0\0\x18ftypcrx ", b"FUJIFILMCCD-RAW 0201", b"IIRO\x08\0\0\0", b"IIU\0\x18\0\0\0"],
)
def test_a_raw_file_with_a_signature_of_its_own_is_known(start):
    assert format_of(start) == ("camera RAW", True)


def test_an_unsupported_format_is_named():
    names = {"JPEG2000": "JPEG 2000", "PPM": "Netpbm", "QOI": "QOI", "DDS": "DDS", "PCX": "PCX", "EPS": "EPS"}
    assert [format_of(head(kind)) for kind in names] == [(name, False) for name in names.values()]
    assert format_of(b'<?xml version="1.0"?>\n<!-- a logo -->\n<svg width="1"/>') == ("SVG", False)


@pytest.mark.parametrize(
    "start",
    [
        b"",
        b"BMW service history, 2019 to 2024",
        b"P1 is the first page",
        b"<!doctype html><html><svg></svg>",
        b'<?xpacket begin=""?><x:xmpmeta/>',
        b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom",
        b"\0\0\0\x14ftypqt  \0\0\0\0qt  ",
        b"RIFF\0\0\0\0AVI LIST",
        b"%PDF-1.7",
    ],
)
def test_text_video_and_documents_are_no_images(start):
    assert format_of(start) is None
