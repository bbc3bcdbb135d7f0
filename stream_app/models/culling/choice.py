"""The frames to keep: the starred ones, the best of each scene, and then the best that add something."""

from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, Keys, Mask
from stream_app.models.culling import grouping
from stream_app.models.culling.parameters import CULLING


class Frames(NamedTuple):
    """A shoot's frames, with an entry for each.

    `apart` holds the distances between them, `scores` are on the standard scale, and `sharpness` is comparable within
    a burst.
    """

    apart: Floats
    times: Floats
    bursts: Keys
    scores: Floats
    sharpness: Floats
    starred: Mask
    rejected: Mask


class Pick(NamedTuple):
    """A frame to keep. `alternates` are the rest of its burst, the best first."""

    frame: int
    scene: int
    alternates: list[int]


def choose(frames: Frames, keep: int) -> list[Pick]:
    """The picks, in the order of their times. Every starred frame is kept, even past `keep`, and no rejected one."""
    bursts = frames.bursts
    usable = ~frames.rejected | frames.starred
    sharpest = np.zeros(bursts.max() + 1)
    np.maximum.at(sharpest, bursts, np.where(usable, frames.sharpness, 0))
    blur = np.log2(sharpest[bursts].clip(1e-12) / frames.sharpness)
    merit = np.where(usable, frames.scores - CULLING.blur_cost * blur, -np.inf)

    best_first = np.argsort(-merit, kind="stable")
    leaders = best_first[np.unique(bursts[best_first], return_index=True)[1]]
    scenes = grouping.scenes(frames.apart[np.ix_(leaders, leaders)], frames.times[leaders])[bursts]
    kept = frames.starred.copy()
    while kept.sum() < min(keep, usable.sum()):
        from_scene = np.bincount(scenes, kept)[scenes]
        scene_cost = np.where(
            from_scene, CULLING.same_scene_cost + CULLING.repetition_cost * np.log2(1 + from_scene), 0
        )
        burst_cost = CULLING.same_burst_cost * np.bincount(bursts, kept)[bursts]
        best = np.where(kept, -np.inf, merit - scene_cost - burst_cost).argmax()
        kept[best] = True

    in_time = [frame for frame in np.argsort(frames.times, kind="stable").tolist() if kept[frame]]
    names = {scene: number for number, scene in enumerate(dict.fromkeys(scenes[in_time].tolist()), 1)}
    spare = best_first[(usable & ~kept)[best_first]]
    return [Pick(frame, names[scenes[frame]], spare[bursts[spare] == bursts[frame]].tolist()) for frame in in_time]
