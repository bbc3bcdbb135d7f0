"""A measure of sharpness, which is comparable between frames of one burst."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_laplace

from stream_app.models.culling.parameters import CULLING


def sharpness(image: Image.Image) -> float:
    """The fine detail in the sharpest parts, for the contrast of the whole. A soft background costs nothing."""
    tiles = CULLING.sharpness_tiles
    scale = min(1, CULLING.sharpness_side / min(image.size))
    size = [max(tiles, round(each * scale)) // tiles * tiles for each in image.size]
    grey = np.asarray(image.convert("L").resize((size[0], size[1]), Image.Resampling.LANCZOS), np.float32)
    edges = gaussian_laplace(grey, CULLING.sharpness_smoothing)
    detail = edges.reshape(tiles, size[1] // tiles, tiles, size[0] // tiles).var((1, 3))
    return float(np.sort(detail.ravel())[-tiles:].mean() + 1e-3) / float(grey.var() + 1)
