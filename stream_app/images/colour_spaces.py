"""Colour spaces that are given by their primaries and transfer curve, and their conversion to sRGB."""

from typing import Literal, NamedTuple

import numpy as np

from stream_app.core.arrays import Floats

Primaries = tuple[float, ...]
"""The x and y of white, red, green and blue."""
Transfer = float | Literal["sRGB", "PQ", "HLG"]
"""A curve's name, or the exponent that turns a level into light."""

D65 = (0.3127, 0.3290)
SRGB_PRIMARIES = (*D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
_P3 = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
_SMPTE_C = (*D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07)

# By their code points in ITU-T H.273. Any other is read as sRGB, as viewers do with the curves of SDR video.
_PRIMARIES: dict[int, Primaries] = {
    4: (0.310, 0.316, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),
    5: (*D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    6: _SMPTE_C,
    7: _SMPTE_C,
    8: (0.310, 0.316, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049),
    9: (*D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    10: (1 / 3, 1 / 3, 1, 0, 0, 1, 0, 0),
    11: (0.314, 0.351, *_P3),
    12: (*D65, *_P3),
    22: (*D65, 0.63, 0.34, 0.295, 0.605, 0.155, 0.077),
}
_TRANSFERS: dict[int, Transfer] = {4: 2.2, 5: 2.8, 8: 1.0, 16: "PQ", 17: 2.6, 18: "HLG"}

_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
_BT2020_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)

# ITU-R BT.2408: white paper in an HDR picture, and the peak of the display that HLG is shown on.
WHITE_NITS = 203
HLG_PEAK_NITS = 1000
# HDR light up to this share of white is kept as it is. All that is brighter shares the rest of the range.
KNEE = 0.6


class ColourSpace(NamedTuple):
    primaries: Primaries = SRGB_PRIMARIES
    transfer: Transfer = "sRGB"
    is_full_range: bool = True

    @property
    def is_hdr(self) -> bool:
        return self.transfer in ("PQ", "HLG")


SRGB = ColourSpace()
ADOBE_RGB = ColourSpace((*D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 563 / 256)


def from_code_points(primaries: int, transfer: int, is_full_range: bool = True) -> ColourSpace:
    return ColourSpace(_PRIMARIES.get(primaries, SRGB_PRIMARIES), _TRANSFERS.get(transfer, "sRGB"), is_full_range)


def to_srgb(pixels: np.ndarray, space: ColourSpace) -> np.ndarray:
    """Pixels of shape (rows, columns, 3) in sRGB, with HDR tone-mapped. Both have 8 bits."""
    codes = np.arange(256, dtype=np.float32)
    levels = codes / 255 if space.is_full_range else ((codes - 16) / 219).clip(0, 1)
    light = _light(levels, space.transfer)[pixels]
    if space.transfer == "HLG":  # Its levels are the scene's light, which a display gives more contrast.
        light *= HLG_PEAK_NITS / WHITE_NITS * (light @ _BT2020_LUMINANCE)[..., None] ** 0.2
    matrix = np.linalg.solve(_to_cones(SRGB_PRIMARIES), _to_cones(space.primaries))
    light = light @ matrix.T.astype(np.float32)
    if space.is_hdr:
        light = _tone_mapped(light)
    light = light.clip(0, 1)
    levels = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.asarray(np.rint(255 * levels), np.uint8)


def _light(levels: Floats, transfer: Transfer) -> Floats:
    """Linear light, where 1 is white; for HLG, the peak. The HDR curves are those of ITU-R BT.2100."""
    if transfer == "sRGB":
        return np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    if transfer == "HLG":
        return np.where(levels <= 0.5, levels**2 / 3, (np.exp((levels - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    if transfer == "PQ":
        root = levels ** (1 / 78.84375)
        share = (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
        return np.asarray(10_000 / WHITE_NITS * share)
    return np.asarray(levels**transfer)


def _to_cones(primaries: Primaries) -> Floats:
    """The matrix from linear RGB to Bradford's cone responses, in which the space's own white is (1, 1, 1)."""
    x, y = np.reshape(primaries, (4, 2)).T
    chromaticities = np.array([x, y, 1 - x - y])
    white = chromaticities[:, 0]
    to_xyz = chromaticities[:, 1:] * np.linalg.solve(chromaticities[:, 1:], white)
    return np.asarray(_BRADFORD @ to_xyz / (_BRADFORD @ white)[:, None])


def _tone_mapped(light: Floats) -> Floats:
    """HDR light with its highlights rolled off below 1. A pixel's channels are scaled alike, which keeps its hue."""
    brightest = np.maximum(light.max(axis=-1, keepdims=True), KNEE)
    excess = (brightest - KNEE) / (1 - KNEE)
    return np.asarray(light * (KNEE + (1 - KNEE) * excess / (1 + excess)) / brightest)
