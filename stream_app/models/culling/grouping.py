"""Bursts and scenes, from what the frames look like and when they were taken."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from stream_app.core.arrays import Floats, Keys, unit
from stream_app.models.culling.parameters import CULLING


def distances(vectors: Floats) -> Floats:
    """The cosine distances between frames, as shares of that between unrelated frames of the shoot."""
    directions = unit(vectors.astype(np.float32))
    apart = (1 - directions @ directions.T).clip(min=0)
    step = 1 + len(apart) // CULLING.sampled_frames
    unrelated = float(np.quantile(apart[::step, ::step], CULLING.unrelated_quantile))
    relative: Floats = apart / max(CULLING.least_unrelated, unrelated)
    return relative


def bursts(apart: Floats, times: Floats) -> Keys:
    """A burst number for each frame. An unknown time is NaN.

    >>> bursts(np.array([[0, 0.2, 0.2], [0.2, 0, 0.2], [0.2, 0.2, 0]]), np.array([0, 1, 500.0])).tolist()
    [0, 0, 1]
    """
    numbers = np.zeros(len(times), np.int64)
    firsts = list[int]()
    lasts = list[int]()
    for frame in np.argsort(times, kind="stable").tolist():
        gaps = times[frame] - times[lasts]
        limits = np.select(
            [gaps <= seconds for seconds, _ in CULLING.burst_limits], [most for _, most in CULLING.burst_limits], -1
        )
        limits = np.where(np.isnan(gaps), CULLING.untimed_burst_distance, limits)
        # A slow pan must not chain a whole evening together, so the first frame has a say.
        misfits = np.maximum(apart[frame, lasts], apart[frame, firsts] / CULLING.first_frame_slack)
        fitting = np.flatnonzero(misfits <= limits)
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
    time_apart = np.nan_to_num(abs(times[:, None] - times) / CULLING.scene_break_seconds).clip(
        max=CULLING.most_time_distance
    )
    tree = linkage(squareform(apart + time_apart, checks=False), "average")
    return np.asarray(fcluster(tree, CULLING.scene_distance, "distance"), np.int64)
