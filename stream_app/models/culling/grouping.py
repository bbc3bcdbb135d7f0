"""Bursts and scenes, from what the frames look like and when they were taken."""

import numpy as np

from stream_app.core.arrays import Floats, Keys, unit
from stream_app.models.clusters import average_linkage
from stream_app.models.culling.parameters import CULLING


class Looks:
    """A shoot's vectors, which give the distances between a few of its frames at a time."""

    def __init__(self, vectors: Floats, unrelated_distance: float | None = None, outlines: Keys | None = None) -> None:
        self._outlines = outlines
        self._directions = unit(vectors.astype(np.float32))
        self._unrelated = unrelated_distance or unrelated(self._directions)

    def apart(self, frames: Keys, others: Keys) -> Floats:
        """The cosine distances (frames, others), as shares of that between unrelated frames of the shoot."""
        cosines = self._directions[frames] @ self._directions[others].T
        relative: Floats = (1 - cosines).clip(min=0) / self._unrelated
        if self._outlines is not None:
            # To an encoder that goes by texture, a blurred frame is another subject. Its outline says otherwise.
            alike = np.bitwise_count(self._outlines[frames, None] ^ self._outlines[others]) <= CULLING.alike_bits
            relative[alike] = relative[alike].clip(max=CULLING.alike_distance)
        return relative


def unrelated(directions: Floats) -> float:
    """The cosine distance between unrelated photos, among these unit vectors."""
    sample = directions[:: 1 + len(directions) // CULLING.sampled_frames]
    return max(CULLING.least_unrelated, float(np.quantile(1 - sample @ sample.T, CULLING.unrelated_quantile)))


def bursts(looks: Looks, times: Floats) -> Keys:
    """A burst number for each frame. An unknown time is NaN.

    >>> bursts(Looks(np.ones((3, 2))), np.array([0, 1, 500.0])).tolist()
    [0, 0, 1]
    """
    order = np.argsort(times, kind="stable")
    numbers = np.zeros(len(times), np.int64)
    firsts = list[int]()
    for start in range(0, len(order), CULLING.recent_frames):
        block = order[start : start + CULLING.recent_frames]
        before = min(start, CULLING.recent_frames)
        window = order[start - before : start + len(block)]
        for row, apart in enumerate(looks.apart(block, window)):
            frame, earlier = block[row], window[: before + row]
            limits = _limits(times[frame] - times[earlier])
            near = np.flatnonzero(apart[: len(earlier)] <= limits)
            numbers[frame] = len(firsts)
            if len(near):
                nearest = near[apart[near].argmin()]
                burst = numbers[earlier[nearest]]
                # A slow pan must not chain a whole evening together, so the first frame has a say.
                from_first = looks.apart(block[row : row + 1], np.array([firsts[burst]])).item()
                if from_first <= CULLING.first_frame_slack * limits[near[numbers[earlier[near]] == burst]].max():
                    numbers[frame] = burst
            if numbers[frame] == len(firsts):
                firsts.append(frame)
    return numbers


def scenes(looks: Looks, frames: Keys, times: Floats) -> Keys:
    """A scene number for each of `frames`, by average linkage. `times` are those of the whole shoot."""
    numbers = np.zeros(len(frames), np.int64)
    rest = np.argsort(times[frames], kind="stable")
    while len(rest):
        count = len(rest)
        if count > CULLING.most_linked:
            # The longest pause is the least likely to lie inside a scene.
            half = CULLING.most_linked // 2
            pauses = np.diff(times[frames[rest[half : CULLING.most_linked]]])
            count = half + 1 + int(np.nan_to_num(pauses).argmax())
        part, rest = rest[:count], rest[count:]
        numbers[part] = numbers.max() + _linked(looks.apart(frames[part], frames[part]), times[frames[part]])
    return numbers


def _limits(gaps: Floats) -> Floats:
    """The greatest distance at which a frame joins one that was taken so many seconds earlier."""
    seconds, most = zip(*CULLING.burst_limits, strict=True)
    limits = np.array([*most, -1])[np.searchsorted(seconds, gaps)]
    return np.where(np.isnan(gaps), CULLING.untimed_burst_distance, limits)


def _linked(apart: Floats, times: Floats) -> Keys:
    if len(times) < 2:
        return np.ones(len(times), np.int64)
    time_apart = np.nan_to_num(abs(times[:, None] - times) / CULLING.scene_break_seconds).clip(
        max=CULLING.most_time_distance
    )
    return average_linkage(apart + time_apart, CULLING.scene_distance)
