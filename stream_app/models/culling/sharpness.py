"""How sharp a frame is, beside others of the same burst."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_laplace

SIDE = 768
TILES = 6


def sharpness(image: Image.Image) -> float:
    """The fine detail in the sharpest parts, for the contrast of the whole. A soft background costs nothing."""
    scale = min(1, SIDE / min(image.size))
    size = [max(TILES, round(each * scale)) // TILES * TILES for each in image.size]
    grey = np.asarray(image.convert("L").resize((size[0], size[1]), Image.Resampling.LANCZOS), np.float32)
    # A little smoothing first, or the noise of a dim frame would pass for detail.
    detail = gaussian_laplace(grey, 1.0).reshape(TILES, size[1] // TILES, TILES, size[0] // TILES).var((1, 3))
    return float(np.sort(detail.ravel())[-TILES:].mean() + 1e-3) / float(grey.var() + 1)
