"""Focus, shake and exposure, measured from a photo's pixels."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from stream_app.core.arrays import Floats
from stream_app.models.craft.parameters import CRAFT

GAMMA = 2.2


class Craft(NamedTuple):
    """What a photo's pixels say of how it was made.

    The first four are the log2 of fine detail over coarse detail, which hardly moves with exposure: `focus` in the
    sharpest parts, `subject` in the middle, `steadiness` in the direction that has least, and `edges` at the strongest
    edges, however faint. `highlights` and `mean` are shares of white. `clipped` is a share of the pixels,
    `flatness` the share that equal their neighbour, and `paper` the share that are pale and colourless.
    """

    focus: float
    subject: float
    steadiness: float
    edges: float
    highlights: float
    mean: float
    clipped: float
    flatness: float
    paper: float


def measure(image: Image.Image) -> Craft:
    """The craft of an RGB image."""
    scale = min(1, CRAFT.side / max(image.size))
    step = CRAFT.tiles * CRAFT.coarse_reduction
    width, height = (max(1, round(each * scale / step)) * step for each in image.size)
    small = image.resize((width, height), Image.Resampling.BICUBIC)
    grey = small.convert("L")
    channels = np.array(small.split())
    levels = np.asarray(grey)
    highlights = max(1.0, float(np.quantile(levels, CRAFT.highlight_quantile)))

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
        mean=float(levels.mean()) / 255,
        clipped=float(np.mean(channels >= CRAFT.clipping_level)),
        flatness=float(np.mean(levels[:, 1:] == levels[:, :-1])),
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
    smooth = np.pad(gaussian_filter(np.asarray(grey, np.float32), CRAFT.smoothing), 1, "edge")
    twice = 2 * smooth[1:-1, 1:-1]
    curvatures = [
        smooth[1:-1, 2:] + smooth[1:-1, :-2] - twice,
        smooth[2:, 1:-1] + smooth[:-2, 1:-1] - twice,
        (smooth[2:, 2:] + smooth[:-2, :-2] - twice) / 2,
        (smooth[2:, :-2] + smooth[:-2, 2:] - twice) / 2,
    ]
    shape = CRAFT.tiles, grey.height // CRAFT.tiles, CRAFT.tiles, grey.width // CRAFT.tiles
    return np.array([np.square(each).reshape(shape).mean((1, 3)) for each in curvatures])


def _stops(energy_ratio: float) -> float:
    return float(np.log2(energy_ratio)) / 2
