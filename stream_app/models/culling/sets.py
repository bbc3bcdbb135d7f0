"""Sets: the frames of an exposure bracket or of a panorama, which are of use only together."""

from collections.abc import Callable, Iterator
from itertools import compress, groupby, pairwise
from typing import NamedTuple

import numpy as np
import scipy  # Its parts are loaded on first use.
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from stream_app.core.arrays import Floats, Keys
from stream_app.models.culling.parameters import CULLING


class Exposures(NamedTuple):
    """Each frame's exposure time in seconds, and its bias and the light let in, in stops. NaN is unknown."""

    seconds: Floats
    bias: Floats
    light: Floats


class Sets(NamedTuple):
    """For each frame, the first frame of its set and the set's kind. A frame in none has itself, and ""."""

    firsts: Keys
    kinds: list[str]


def layout(image: Image.Image) -> Floats:
    """A thumbnail of a frame's edges, by which its overlap with another is found."""
    grey = np.asarray(image.convert("L").resize((CULLING.layout_side,) * 2, Image.Resampling.BICUBIC), np.float32)
    edges: Floats = scipy.ndimage.gaussian_filter(grey, 0.7) - scipy.ndimage.gaussian_filter(grey, 2)
    return edges.astype(np.float16)


def find_sets(
    times: Floats, exposures: Exposures, layout_of: Callable[[int], Floats], cameras: Keys, outlines: Keys
) -> Sets:
    """Each camera's brackets, and the panoramas among its other frames."""
    sets = Sets(np.arange(len(times)), [""] * len(times))

    def mark(runs: Iterator[list[int]], kind: str) -> None:
        for run in (run for run in runs if len(run) >= CULLING.least_set):
            sets.firsts[run] = run[0]
            for frame in run:
                sets.kinds[frame] = kind

    timed = np.argsort(times, kind="stable")[: np.isfinite(times).sum()]
    for camera in np.unique(cameras):
        order = timed[cameras[timed] == camera].tolist()
        mark(_brackets(order, times, exposures), "bracket")
        mark(_panoramas([frame for frame in order if not sets.kinds[frame]], times, outlines, layout_of), "panorama")
    return sets


def _brackets(order: list[int], times: Floats, exposures: Exposures) -> Iterator[list[int]]:
    """Runs of frames in quick succession, no two of which are exposed alike."""
    seconds = np.nan_to_num(exposures.seconds)
    run = list[int]()
    for frame in order:
        follows = run and times[frame] - times[run[-1]] <= CULLING.bracket_seconds + seconds[[frame, run[-1]]].max()
        by_bias = abs(exposures.bias[run] - exposures.bias[frame]) >= CULLING.least_bias_step
        by_settings = abs(exposures.light[run] - exposures.light[frame]) >= CULLING.least_settings_step
        if not (follows and (by_bias | by_settings).all()):
            yield run
            run = []
        run.append(frame)
    yield run


def _panoramas(
    order: list[int], times: Floats, outlines: Keys, layout_of: Callable[[int], Floats]
) -> Iterator[list[int]]:
    """Runs of frames, each of which overlaps the one before on the same side."""
    least, most = CULLING.panorama_seconds
    gaps, hashes = np.diff(times[order]), outlines[order]
    has_turned = (least <= gaps) & (gaps <= most) & (np.bitwise_count(hashes[1:] ^ hashes[:-1]) > CULLING.alike_bits)
    # A layout is read from the file. So a turn is tried only beside another, as one makes no panorama.
    is_tried = has_turned & (np.append(has_turned[1:], False) | np.append(False, has_turned[:-1]))
    tried = set(compress(order, is_tried))

    def direction(pair: tuple[int, int]) -> str:
        first, second = pair
        return _sweep(layout_of(first), layout_of(second)) if first in tried else ""

    for way, steps in groupby(pairwise(order), direction):
        if way:
            yield list(dict.fromkeys(frame for step in steps for frame in step))


def _sweep(first: Floats, second: Floats) -> str:
    """The way that the camera turned between two layouts, or "" if it stayed or they do not overlap."""
    first, second = first.astype(np.float32), second.astype(np.float32)
    ways = {
        "right": _best_shift(first, second),
        "left": _best_shift(second, first),
        "down": _best_shift(first.T, second.T),
        "up": _best_shift(second.T, first.T),
    }
    way = max(ways, key=ways.__getitem__)
    match, shift = ways[way]
    return way if match >= CULLING.least_overlap_match and shift >= CULLING.panorama_shift[0] else ""


def _best_shift(left: Floats, right: Floats) -> tuple[float, float]:
    """The best correlation of the end of `left` with the start of `right`, and its shift as a share of the side."""
    side = len(left)
    drift = round(CULLING.panorama_drift * side)
    shifts = np.arange(round(CULLING.panorama_shift[1] * side) + 1)
    inner = left[drift : side - drift]
    drifted = sliding_window_view(right, len(inner), axis=0)  # (drifts, columns, rows)
    columns = np.pad(drifted @ inner, ((0, 0), (0, 0), (0, side)))  # (drifts, columns of right, columns of left)
    across = np.arange(side)
    products = columns[:, across, across + shifts[:, None]].sum(2)  # (drifts, shifts)
    left_energy = np.square(inner).sum(0)[::-1].cumsum()[side - 1 - shifts]
    right_energy = np.square(drifted).sum(2).cumsum(1)[:, side - 1 - shifts]
    matches = (products / np.sqrt(left_energy * right_energy + 1)).max(0)
    return float(matches.max()), int(matches.argmax()) / side
