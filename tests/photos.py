"""Small photos for tests, each unlike the others."""

import io
import struct

import numpy as np
import tifffile
from PIL import ExifTags, Image, ImageFilter, TiffImagePlugin

MARKUP_ID = "<img id=pwned src=x onerror=alert(1)> é&#?%20.png"
MARKUP_NAME = '<b id=pwned>Ann</b> "&amp;"'


def photo(seed):
    """The bytes of a PNG. Uncompressed, all have the same size."""
    pixels = np.random.default_rng(seed).integers(256, size=(4, 4, 3), dtype=np.uint8)
    content = io.BytesIO()
    Image.fromarray(pixels).resize((64, 48), Image.Resampling.BICUBIC).save(content, "PNG", compress_level=0)
    return content.getvalue()


def xmp(stars):
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="{stars}"/></rdf:RDF></x:xmpmeta>'
    ).encode()


def frame(scene, second, blur=0, **metadata):
    """The bytes of a JPEG of a detailed scene, taken so many seconds after nine."""
    random = np.random.default_rng(scene)
    detail = np.kron(random.integers(-30, 30, (60, 80, 1)), np.ones((4, 4, 3)))
    colours = np.asarray(Image.open(io.BytesIO(photo(scene))).resize((320, 240))) * 0.3 + random.integers(30, 150, 3)
    image = Image.fromarray(np.roll(colours + detail, second % 7, 1).clip(0, 255).astype(np.uint8))
    exif, content = Image.Exif(), io.BytesIO()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = (
        f"2026:05:01 21:{second // 60:02}:{second % 60:02}"
    )
    image.filter(ImageFilter.GaussianBlur(blur)).save(content, "JPEG", quality=92, exif=exif, **metadata)
    return content.getvalue()


def dng(seed, orientation=1, stars=None, preview=None, exif=None, sensor=None):
    """The bytes of a camera RAW file whose preview is `photo(seed)` and whose sensor saw nothing, unless given."""
    content, preview = io.BytesIO(), np.asarray(preview or Image.open(io.BytesIO(photo(seed))))
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (274, "H", 1, orientation), (271, "s", 0, "Test"), (272, "s", 0, "Camera")]
    tags += [(700, "B", len(xmp(stars)), xmp(stars))] if stars else []
    # tifffile refuses to write the pointer to EXIF, so the next tag holds its place.
    tags += [(ExifTags.IFD.Exif + 1, "I", 1, 0)] if exif else []
    sensor = np.zeros(preview.shape[:2], np.uint16) if sensor is None else sensor
    mosaic = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    with tifffile.TiffWriter(content) as file:
        file.write(preview, subfiletype=1, subifds=1, extratags=tags, metadata=None)
        file.write(sensor, photometric="cfa", extratags=mosaic, metadata=None)
    return _with_exif(content.getvalue(), exif) if exif else content.getvalue()


def _with_exif(tiff, tags):
    directory = TiffImagePlugin.ImageFileDirectory_v2()
    directory.update(tags)
    place = struct.pack("<HHII", ExifTags.IFD.Exif + 1, 4, 1, 0)
    pointer = struct.pack("<HHII", ExifTags.IFD.Exif, 4, 1, len(tiff))
    return tiff.replace(place, pointer, 1) + directory.tobytes(len(tiff))


def reduced(content):
    """A smaller copy without metadata, as a messenger makes."""
    copy = io.BytesIO()
    Image.open(io.BytesIO(content)).resize((200, 150), Image.Resampling.LANCZOS).save(copy, "JPEG", quality=70)
    return copy.getvalue()
