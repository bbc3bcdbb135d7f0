"""Focus, shake and exposure, measured from a photo's pixels."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from stream_app.core.arrays import Floats
from stream_app.core.photos import Craft, Face
from stream_app.models.craft.parameters import CRAFT

GAMMA = 2.2


def measure(image: Image.Image, faces: Sequence[Face] = ()) -> Craft:
    """The craft of an RGB image that has these faces."""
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
    subject, steadiness = _crispness(grey, CRAFT.subject_spreads)
    main = [face for face in faces if face.width >= CRAFT.main_face * max(each.width for each in faces)]
    return Craft(
        focus=_stops(by_tile[-CRAFT.sharp_tiles :].mean()),
        subject=subject,
        steadiness=steadiness,
        edges=_stops(edges),
        highlights=highlights / 255,
        mean=float(counts @ np.arange(256)) / levels.size / 255,
        clipped=float(np.mean(channels >= CRAFT.clipping_level)),
        flatness=int(np.count_nonzero(levels[:, 1:] == levels[:, :-1])) / levels[:, 1:].size,
        paper=float(np.mean(np.minimum.reduce(channels) > CRAFT.paper_level * highlights)),
        face=float(np.mean([_crispness(_portrait(image, face), [CRAFT.face_spread])[0] for face in main]))
        if main
        else None,
        eyes=tuple(round(face.openness, 3) for face in main),
    )


def faults(craft: Craft) -> dict[str, float]:
    """The cost of each fault, in halvings of detail. Only differences between frames of one subject mean anything."""
    dark = GAMMA * max(0, np.log2(CRAFT.dim_highlights / craft.highlights))
    pale = GAMMA * np.log2(max(1, craft.mean / CRAFT.pale_mean))
    return {
        "out of focus": -CRAFT.focus_share * craft.focus,
        "subject out of focus": -(1 - CRAFT.focus_share) / 2 * craft.subject,
        "shaken": -(1 - CRAFT.focus_share) / 2 * craft.steadiness,
        "eyes closed": CRAFT.blink_cost * sum(max(0, CRAFT.open_eye - each) for each in craft.eyes),
        "underexposed": CRAFT.exposure_weight * dark,
        "overexposed": CRAFT.exposure_weight * (pale + CRAFT.clipping_stops * craft.clipped),
    }


def worst_fault(craft: Craft, best: Craft) -> str:
    """The name of what most sets a frame behind the `best` of the same subject."""
    theirs = faults(best)
    behind = {name: cost - theirs[name] for name, cost in faults(craft).items()}
    blur = behind["out of focus"] + behind["subject out of focus"] + behind["shaken"]
    other = max("underexposed", "overexposed", "eyes closed", key=behind.__getitem__)
    if behind[other] > blur:
        return other
    # Defocus takes detail from every part and direction, so the narrower faults must stand out from it.
    subject = best.subject - craft.subject
    if best.steadiness - craft.steadiness > CRAFT.narrow_fault_ratio * subject:
        return "shaken"
    return (
        "subject out of focus"
        if subject > 2 * CRAFT.narrow_fault_ratio * (best.focus - craft.focus)
        else "out of focus"
    )


def _crispness(grey: Image.Image, spreads: Sequence[float]) -> tuple[float, float]:
    """How much steeper the bold outlines are than a blurred copy's, in stops: overall, and in the worst direction.

    It is a regression of fine gradients on coarse ones. Foliage and grain have fine gradients in every direction, which
    cancel, so a busy background adds nothing. The outlines count less the further they are from the middle, by
    each of the `spreads` in turn.
    """
    levels = np.asarray(grey, np.float32)
    fine, coarse = (_gradients(levels, smoothing) for smoothing in CRAFT.outline_smoothings)
    energy = np.square(coarse).sum(0)
    boldness = (energy / (energy.max() + 1e-9)) ** CRAFT.boldness
    directions = np.rint(np.arctan2(*coarse) * 4 / np.pi).astype(np.int8).ravel() % 4
    terms = boldness * (fine * coarse).sum(0), boldness * energy
    slopes = []
    for spread in spreads:
        down, across = (np.exp(-np.square(np.linspace(-0.5, 0.5, size) / spread) / 2) for size in energy.shape)
        sums = np.array([np.bincount(directions, (down[:, None] * across * each).ravel(), 4) for each in terms]) + 1e-9
        # A direction with hardly any outline says what the others do.
        products, energies = sums + CRAFT.direction_prior * sums.sum(1, keepdims=True)
        slopes.append([products.sum() / energies.sum(), (products / energies).min()])
    overall, worst = np.log2(np.maximum(np.array(slopes) - 1, 0.01)).mean(0)
    return float(overall), float(worst)


def _gradients(levels: Floats, smoothing: float) -> Floats:
    """The gradients at every other pixel, as (2, rows, columns)."""
    smooth = _smoothed(np.pad(levels, 1 + _reach(smoothing), "symmetric"), smoothing)
    return np.array([smooth[2::2, 1:-1:2] - smooth[:-2:2, 1:-1:2], smooth[1:-1:2, 2::2] - smooth[1:-1:2, :-2:2]])


def _portrait(image: Image.Image, face: Face) -> Image.Image:
    reach = face.width * 0.6
    box = (max(0, face.x - reach), max(0, face.y - reach), face.x + reach, face.y + reach)
    portrait = image.crop(box).convert("L")
    portrait.thumbnail((CRAFT.side // 2,) * 2)
    return portrait


def _detail(grey: Image.Image) -> Floats:
    """The mean squared curvature along four directions, as (directions, tiles, tiles)."""
    smooth = _smoothed(
        np.pad(np.asarray(grey), 1 + _reach(CRAFT.smoothing), "symmetric").astype(np.float32), CRAFT.smoothing
    )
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


def _reach(smoothing: float) -> int:
    return round(3 * smoothing) + 1


def _smoothed(levels: Floats, smoothing: float) -> Floats:
    """A Gaussian blur, without the `_reach` pixels at each edge. It takes a third of the time of SciPy's."""
    weights = np.exp(-((np.arange(-_reach(smoothing), _reach(smoothing) + 1, dtype=np.float32) / smoothing) ** 2) / 2)
    for _ in range(2):
        windows = sliding_window_view(levels, len(weights), axis=0)
        levels = np.ascontiguousarray((windows @ (weights / weights.sum())).T)
    return levels


def _stops(energy_ratio: float) -> float:
    return float(np.log2(energy_ratio)) / 2
