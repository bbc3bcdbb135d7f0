"""Which frames to keep: the starred ones, the best of each scene, and then the best that add something."""

from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, Keys, Mask
from stream_app.models.culling import grouping

# In steps of a five-star scale: what half the sharpness of its burst's best costs a frame,
BLUR = 1.5
# what each pick from its scene so far costs it, at first,
REPETITION = 0.5
# and what it costs that its burst has a pick, which is more than any score.
SAME_BURST = 100


class Frames(NamedTuple):
    """`scores` are on the standard scale. `sharpness` is comparable within a burst."""

    apart: Floats
    times: Floats
    bursts: Keys
    scores: Floats
    sharpness: Floats
    starred: Mask
    rejected: Mask


class Pick(NamedTuple):
    """`alternates` are the rest of its burst, the best first."""

    frame: int
    scene: int
    alternates: list[int]


def choose(frames: Frames, keep: int) -> list[Pick]:
    """In the order of their times. Every starred frame is kept, even past `keep`, and no rejected one."""
    bursts, usable = frames.bursts, ~frames.rejected | frames.starred
    sharpest = np.zeros(bursts.max() + 1)
    np.maximum.at(sharpest, bursts, frames.sharpness * usable)
    worth = np.where(usable, frames.scores - BLUR * np.log2(sharpest[bursts].clip(1e-12) / frames.sharpness), -np.inf)

    best_first = np.argsort(-worth, kind="stable")
    leaders = best_first[np.unique(bursts[best_first], return_index=True)[1]]
    scenes = grouping.scenes(frames.apart[np.ix_(leaders, leaders)], frames.times[leaders])[bursts]
    kept = frames.starred.copy()
    while kept.sum() < min(keep, usable.sum()):
        from_scene = np.bincount(scenes, kept)[scenes]
        cost = np.where(from_scene, SAME_BURST / 2 + REPETITION * np.log2(1 + from_scene), 0)
        kept[np.where(kept, -np.inf, worth - cost - SAME_BURST * np.bincount(bursts, kept)[bursts]).argmax()] = True

    in_time = [frame for frame in np.argsort(frames.times, kind="stable").tolist() if kept[frame]]
    names = {scene: number for number, scene in enumerate(dict.fromkeys(scenes[in_time].tolist()), 1)}
    spare = best_first[(usable & ~kept)[best_first]]
    return [Pick(frame, names[scenes[frame]], spare[bursts[spare] == bursts[frame]].tolist()) for frame in in_time]
