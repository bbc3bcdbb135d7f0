"""Focus, shake and exposure, measured from a photo's pixels."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from stream_app.core.arrays import Floats
from stream_app.core.photos import Craft
from stream_app.models.craft.parameters import CRAFT

GAMMA = 2.2
_REACH = 4


def measure(image: Image.Image) -> Craft:
    """The craft of an RGB image."""
    scale = min(1, CRAFT.side / max(image.size))
    step = CRAFT.tiles * CRAFT.coarse_reduction
    width, height = (max(1, round(each * scale / step)) * step for each in image.size)
    grey = image.convert("L").resize((width, height), Image.Resampling.BICUBIC)
    # Shares of the pixels need only a sample of them.
    sample = image.resize((width // CRAFT.coarse_reduction, height // CRAFT.coarse_reduction), Image.Resampling.NEAREST)
    channels = np.array(sample.split())
    levels = np.asarray(grey)
    counts = np.array(grey.histogram())
    highlights = max(1, int(np.searchsorted(counts.cumsum(), CRAFT.highlight_quantile * levels.size)))

    fine = _detail(grey)
    coarse = _detail(grey.reduce(CRAFT.coarse_reduction))
    strongest = np.argsort(coarse.sum(0), axis=None)[-CRAFT.sharp_tiles :]
    edges = (fine.sum(0).flat[strongest].sum() + 1e-4) / (coarse.sum(0).flat[strongest].sum() + 1e-2)

    # Grain is fine detail too, and it is all that the emptiest tile has. A tile of real texture has coarse detail.
    grain = np.minimum(fine.min((1, 2)), 1)[:, None, None]
    fine = (fine - grain).clip(min=0) + 1e-4
    coarse = coarse + (CRAFT.faint_detail * max(highlights, CRAFT.least_highlights)) ** 2

    by_tile = np.sort((fine.sum(0) / coarse.sum(0)).ravel())
    middle = slice(CRAFT.tiles // 4, -(CRAFT.tiles // 4))
    return Craft(
        focus=_stops(by_tile[-CRAFT.sharp_tiles :].mean()),
        subject=_stops(fine[:, middle, middle].sum() / coarse[:, middle, middle].sum()),
        steadiness=_stops((fine.sum((1, 2)) / coarse.sum((1, 2))).min()),
        edges=_stops(edges),
        highlights=highlights / 255,
        mean=float(counts @ np.arange(256)) / levels.size / 255,
        clipped=float(np.mean(channels >= CRAFT.clipping_level)),
        flatness=int(np.count_nonzero(levels[:, 1:] == levels[:, :-1])) / levels[:, 1:].size,
        paper=float(np.mean(np.minimum.reduce(channels) > CRAFT.paper_level * highlights)),
    )


def faults(craft: Craft) -> dict[str, float]:
    """The cost of each fault, in halvings of detail. Only differences between frames of one subject mean anything."""
    dark = GAMMA * max(0, np.log2(CRAFT.dim_highlights / craft.highlights))
    pale = GAMMA * np.log2(max(1, craft.mean / CRAFT.pale_mean))
    return {
        "out of focus": -craft.focus / 3,
        "subject out of focus": -craft.subject / 3,
        "shaken": -craft.steadiness / 3,
        "underexposed": CRAFT.exposure_weight * dark,
        "overexposed": CRAFT.exposure_weight * (pale + CRAFT.clipping_stops * craft.clipped),
    }


def worst_fault(craft: Craft, best: Craft) -> str:
    """The name of what most sets a frame behind the `best` of the same subject."""
    theirs = faults(best)
    behind = {name: cost - theirs[name] for name, cost in faults(craft).items()}
    blur = behind["out of focus"] + behind["subject out of focus"] + behind["shaken"]
    exposure = max("underexposed", "overexposed", key=behind.__getitem__)
    if behind[exposure] > blur:
        return exposure
    # Defocus takes detail from every part and direction, so the narrower faults must stand out from it.
    behind["out of focus"] *= CRAFT.narrow_fault_ratio
    return max("out of focus", "subject out of focus", "shaken", key=behind.__getitem__)


def _detail(grey: Image.Image) -> Floats:
    """The mean squared curvature along four directions, as (directions, tiles, tiles)."""
    smooth = _smoothed(np.pad(np.asarray(grey), 1 + _REACH, "symmetric").astype(np.float32))
    twice = 2 * smooth[1:-1, 1:-1]
    neighbours = [
        (smooth[1:-1, 2:], smooth[1:-1, :-2]),
        (smooth[2:, 1:-1], smooth[:-2, 1:-1]),
        (smooth[2:, 2:], smooth[:-2, :-2]),
        (smooth[2:, :-2], smooth[:-2, 2:]),
    ]
    shape = CRAFT.tiles, grey.height // CRAFT.tiles, CRAFT.tiles, grey.width // CRAFT.tiles
    curvatures = ((after + before - twice).reshape(shape) for after, before in neighbours)
    sums = np.array([np.einsum("iyjx,iyjx->ij", each, each) for each in curvatures])
    # Diagonal neighbours are further apart, which doubles their curvature.
    detail: Floats = sums * np.array([1, 1, 0.25, 0.25])[:, None, None] / (shape[1] * shape[3])
    return detail


def _smoothed(levels: Floats) -> Floats:
    """A Gaussian blur, without the `_REACH` pixels at each edge. It takes a third of the time of SciPy's."""
    weights = np.exp(-((np.arange(-_REACH, _REACH + 1, dtype=np.float32) / CRAFT.smoothing) ** 2) / 2)
    for _ in range(2):
        windows = sliding_window_view(levels, len(weights), axis=0)
        levels = np.ascontiguousarray((windows @ (weights / weights.sum())).T)
    return levels


def _stops(energy_ratio: float) -> float:
    return float(np.log2(energy_ratio)) / 2
