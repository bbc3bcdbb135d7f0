"""A file's image format, as its first bytes tell it."""

import re
from typing import NamedTuple

HEAD_BYTES = 1024


class Format(NamedTuple):
    name: str
    is_supported: bool


def _brand(brands: bytes) -> bytes:
    """The signature of an ISO media file that lists one of these brands first, or among the next seven."""
    return rb"\0\0..ftyp(?:|.{8}(?:.{4}){0,6})(?:" + brands + rb")"


# Pillow has no signatures for camera RAW, and the libraries that guess file types lack several of them too.
_SUPPORTED = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "WebP": rb"RIFF....WEBP",
    "camera RAW": (
        rb"II\*\0....CR\x02|II....HEAPCCDR|....ftypcrx |FUJIFILMCCD-RAW|IIR[OS]\x08\0|MMOR\0\0|IIU\0.\0\0\0|\0MRM"
        rb"|(?:II\*\0....)?IIII.waR"
    ),
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "AVIF": _brand(rb"avi[fs]"),
    "HEIC": _brand(rb"he[iv][cxms]|m[is]f1"),
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL \r\n\x87\n",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
}
_UNSUPPORTED = {
    "Photoshop": rb"8BPS\0[\x01\x02]",
    "GIMP": rb"gimp xcf ",
    "Affinity": rb"\0\xffKA",
    "Krita": rb"PK\x03\x04.{26}mimetypeapplication/x-krita",
    "OpenRaster": rb"PK\x03\x04.{26}mimetypeimage/openraster",
    "JPEG 2000": rb"\0\0\0\x0cjP  \r\n\x87\n|\xff\x4f\xff\x51",
    "JPEG XR": rb"II\xbc[\0\x01]",
    "Sigma X3F": rb"FOVb",
    "OpenEXR": rb"v/1\x01",
    "Radiance HDR": rb"#\?(?:RADIANCE|RGBE)",
    "Netpbm": rb"P[1-6Ff]\s+(?:#[^\n]*\n\s*)*\d+\s+\d+\s|P7\nWIDTH",
    "QOI": rb"qoif\0",
    "BPG": rb"BPG\xfb",
    "DDS": rb"DDS \x7c\0\0\0",
    "PCX": rb"\x0a[\0\x02-\x05]\x01[\x01\x02\x04\x08]",
    "FITS": rb"SIMPLE  = ",
    "DICOM": rb".{128}DICM",
    "EPS": rb"%!PS-Adobe-\d\.\d EPSF|\xc5\xd0\xd3\xc6",
    "SVG": rb"(?:\xef\xbb\xbf)?\s*(?:<[?!][^<>]*>\s*)*<svg[\s>]",
}
_SIGNATURES = {
    Format(name, table is _SUPPORTED): re.compile(signature, re.DOTALL)
    for table in (_SUPPORTED, _UNSUPPORTED)
    for name, signature in table.items()
}


def format_of(head: bytes) -> Format | None:
    """The format of a file that begins with `head`, or `None` if it is no image. `HEAD_BYTES` are enough.

    Most camera RAW files begin as a TIFF does, and are called so here.

    >>> format_of(b"GIF89a"), format_of(b"gimp xcf v011"), format_of(b"Dear Ann")
    (Format(name='GIF', is_supported=True), Format(name='GIMP', is_supported=False), None)
    """
    return next((each for each, signature in _SIGNATURES.items() if signature.match(head, 0, HEAD_BYTES)), None)
