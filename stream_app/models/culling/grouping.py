"""Bursts and scenes, from what the frames look like and when they were taken."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from stream_app.core.arrays import Floats, Keys, unit

# Distances are shares of that between unrelated frames of the shoot, so they mean the same for any encoder.
# A frame joins a burst within so many seconds of its last frame if it is within this distance.
BURSTS = ((2, 0.7), (30, 0.4))
UNTIMED_BURST = 0.3
SCENE = 0.6
SCENE_BREAK = 1800  # seconds that count as much as being unrelated
LEAST_UNRELATED = 0.05


def distances(vectors: Floats) -> Floats:
    directions = unit(vectors.astype(np.float32))
    apart = (1 - directions @ directions.T).clip(min=0)
    step = 1 + len(apart) // 1000
    relative: Floats = apart / max(LEAST_UNRELATED, float(np.quantile(apart[::step, ::step], 0.75)))
    return relative


def bursts(apart: Floats, times: Floats) -> Keys:
    """A burst number for each frame. An unknown time is NaN.

    >>> bursts(np.array([[0, 0.2, 0.2], [0.2, 0, 0.2], [0.2, 0.2, 0]]), np.array([0, 1, 500.0])).tolist()
    [0, 0, 1]
    """
    numbers, firsts, lasts = np.zeros(len(times), np.int64), list[int](), list[int]()
    for frame in np.argsort(times, kind="stable").tolist():
        gaps = times[frame] - times[lasts]
        reach = np.select([gaps <= seconds for seconds, _ in BURSTS], [most for _, most in BURSTS], -1)
        reach = np.where(np.isnan(gaps), UNTIMED_BURST, reach)
        # A slow pan must not chain a whole evening together, so the first frame has a say.
        misfits = np.maximum(apart[frame, lasts], apart[frame, firsts] / 1.5)
        fitting = np.flatnonzero(misfits <= reach)
        if len(fitting):
            numbers[frame] = fitting[misfits[fitting].argmin()]
            lasts[numbers[frame]] = frame
        else:
            numbers[frame] = len(firsts)
            firsts.append(frame)
            lasts.append(frame)
    return numbers


def scenes(apart: Floats, times: Floats) -> Keys:
    """A scene number for each frame, by average linkage."""
    if len(times) < 2:
        return np.zeros(len(times), np.int64)
    later = np.nan_to_num(abs(times[:, None] - times) / SCENE_BREAK).clip(max=0.4)
    tree = linkage(squareform(apart + later, checks=False), "average")
    return np.asarray(fcluster(tree, SCENE, "distance"), np.int64)
