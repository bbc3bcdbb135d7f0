"""What a file says of its colours: an ICC profile, code points, PNG's chunks or a camera's EXIF."""

import struct
from contextlib import suppress

import numpy as np
from PIL import ExifTags, Image

from stream_app.images.boxes import primary_properties
from stream_app.images.colour_spaces import ADOBE_RGB, SRGB, SRGB_PRIMARIES, ColourSpace, from_code_points

EXIF_SRGB = 1
EXIF_ADOBE_RGB = 2  # Not in the standard, but some cameras write it.
ICC_TAG_TABLE = 132


def colours_of(file: Image.Image, data: bytes) -> bytes | ColourSpace:
    """The ICC profile or the colour space of a loaded file. Without either, or with broken tags, it is sRGB."""
    profile: bytes | None = file.info.get("icc_profile")
    with suppress(Exception):  # Each codec reports damage with exception types of its own.
        coded = _code_points(file, data)
        # A profile cannot tone-map, and PNG's rule is that code points come first.
        if coded and (coded.is_hdr or file.format == "PNG" or not profile):
            return coded
        if profile:
            return _hdr_in_profile(profile) or profile
        if file.format == "PNG":
            return _from_png_chunks(file)
        if file.mode == "RGB" and _is_marked_adobe_rgb(file.getexif()):
            return ADOBE_RGB
    return profile or SRGB


def _code_points(file: Image.Image, data: bytes) -> ColourSpace | None:
    # The decoders of HEIC and AVIF have already widened a narrow range.
    if nclx := file.info.get("nclx_profile"):
        return from_code_points(nclx["color_primaries"], nclx["transfer_characteristics"])
    if file.format == "AVIF":
        for kind, content in primary_properties(data):
            if kind == b"colr" and bytes(content[:4]) == b"nclx":
                return from_code_points(*struct.unpack(">HH", content[4:8]))
    if file.format == "PNG":
        position = 8
        while (kind := data[position + 4 : position + 8]) not in (b"IDAT", b""):
            if kind == b"cICP":
                primaries, transfer, _, is_full_range = data[position + 8 : position + 12]
                return from_code_points(primaries, transfer, bool(is_full_range))
            position += 12 + int.from_bytes(data[position : position + 4])
    return None


def _hdr_in_profile(profile: bytes) -> ColourSpace | None:
    """The HDR space that a profile names in its `cicp` tag, as that of a JPEG XL does."""
    count = int.from_bytes(profile[ICC_TAG_TABLE - 4 : ICC_TAG_TABLE])
    for tag, start, _ in struct.iter_unpack(">4sII", profile[ICC_TAG_TABLE : ICC_TAG_TABLE + 12 * count]):
        if tag == b"cicp":
            space = from_code_points(profile[start + 8], profile[start + 9])
            return space if space.is_hdr else None
    return None


def _from_png_chunks(file: Image.Image) -> ColourSpace:
    if "srgb" in file.info:
        return SRGB
    space = SRGB
    # Many programs write a gamma of 2.2 and sRGB's primaries, rounded, and mean sRGB.
    exponent = 1 / (file.info.get("gamma") or 1 / 2.2)
    if 0.1 <= exponent <= 10 and abs(exponent - 2.2) > 0.05:
        space = space._replace(transfer=exponent)
    primaries = file.info.get("chromaticity", SRGB_PRIMARIES)
    if _surround_white(primaries) and not np.allclose(primaries, SRGB_PRIMARIES, atol=0.002):
        space = space._replace(primaries=primaries)
    return space


def _surround_white(primaries: tuple[float, ...]) -> bool:
    """Whether white is a mix of all three primaries, as it is in any real colour space."""
    white, *corners = ([x, y, 1] for x, y in np.reshape(primaries, (4, 2)))
    return abs(np.linalg.det(corners)) > 1e-3 and bool(np.all(np.linalg.solve(np.transpose(corners), white) > 0))


def _is_marked_adobe_rgb(exif: Image.Exif) -> bool:
    """Whether EXIF names Adobe RGB. Cameras call the space uncalibrated, and the file one of DCF's option R03."""
    tags = exif.get_ifd(ExifTags.IFD.Exif)
    space = tags.get(ExifTags.Base.ColorSpace)
    if space in (EXIF_SRGB, EXIF_ADOBE_RGB) or ExifTags.IFD.Interop not in tags:
        return space == EXIF_ADOBE_RGB
    return exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) == "R03"
