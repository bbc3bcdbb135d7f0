"""The frames to keep: the starred ones, the best of each scene, and then the best that add something."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, Keys, Mask
from stream_app.core.photos import Craft
from stream_app.models.craft.flaws import seems_blurred
from stream_app.models.craft.measures import faults, worst_fault
from stream_app.models.culling import grouping
from stream_app.models.culling.parameters import CULLING
from stream_app.models.culling.sets import Sets


class Frames(NamedTuple):
    """A shoot's frames, with an entry for each. `scores` are on the standard scale, and `junk` is a kind or "".

    The person has `swapped` some frames in and `dropped` others, and given low ratings to the `disliked`.
    """

    looks: grouping.Looks
    times: Floats
    bursts: Keys
    sets: Sets
    scores: Floats
    crafts: Sequence[Craft]
    junk: Sequence[str]
    starred: Mask
    rejected: Mask
    swapped: Mask
    dropped: Mask
    disliked: Mask

    @property
    def unwanted(self) -> Mask:
        return self.rejected | self.dropped | self.disliked


class Pick(NamedTuple):
    """A frame to keep, with the reason. `alternates` are the rest of its burst, the best first."""

    frame: int
    scene: int
    alternates: list[int]
    reason: str


class Drop(NamedTuple):
    """A frame that is not kept, with the reason. `kept` is the pick from its burst, if any, and `best` its best."""

    frame: int
    reason: str
    kept: int | None
    best: int


def choose(frames: Frames, keep: int, earlier: Mask | None = None) -> tuple[list[Pick], list[Drop]]:
    """The picks and the rest, each in the order of their times.

    Every starred frame is kept, even past `keep`, and no other that is unwanted or junk. A set counts as one pick.
    A frame that was swapped in takes the place of its burst's weakest pick, or else is kept past `keep`.
    Given the `earlier` picks, only the person's decisions change them.
    """
    bursts = frames.bursts
    is_junk = np.array([bool(kind) for kind in frames.junk])
    usable = ~(frames.unwanted | is_junk) | frames.starred
    excess = _excess_faults(frames, usable)
    is_flawed = excess > CULLING.fault_tolerance
    merit = frames.scores - CULLING.fault_cost * excess
    # Blur makes a frame look unlike the rest, so it would otherwise be owed a pick as a scene of its own.
    blurred = np.array([seems_blurred(craft) for craft in frames.crafts])
    merit -= blurred * (CULLING.same_scene_cost + CULLING.blur_cost)
    # Taste is blind to craft, so no score lifts a flawed frame over a sound one.
    merit -= is_flawed * (CULLING.same_burst_cost + np.ptp(merit))
    merit[~usable] = -np.inf

    best_first = np.lexsort([np.where(usable, 0, [sum(faults(craft).values()) for craft in frames.crafts]), -merit])
    leaders = best_first[np.unique(bursts[best_first], return_index=True)[1]]
    scenes = grouping.scenes(frames.looks, leaders, frames.times)[bursts]
    kept = _with_swaps(frames, _kept(frames, merit, scenes, keep), merit) if earlier is None else earlier
    kept = (kept | frames.swapped) & ~frames.dropped

    sizes, unwanted = np.bincount(bursts), frames.unwanted
    spare = defaultdict(list)
    best_kept = dict[int, int]()
    for frame in best_first.tolist():
        if kept[frame]:
            best_kept.setdefault(bursts[frame], frame)
        elif not unwanted[frame] and (usable[frame] or usable[leaders[bursts[frame]]]):
            spare[bursts[frame]].append(frame)
    in_time = np.argsort(frames.times, kind="stable")
    picked = in_time[kept[in_time]].tolist()
    names = {scene: number for number, scene in enumerate(dict.fromkeys(scenes[picked].tolist()), 1)}

    def reason(frame: int) -> str:
        if frames.dropped[frame]:
            return "dropped by you"
        if unwanted[frame]:
            return "rejected by you" if frames.rejected[frame] else "rated low by you"
        if frames.starred[frame]:
            return "starred since the picks were made"
        if is_junk[frame]:
            return frames.junk[frame]
        if is_flawed[frame]:
            return worst_fault(frames.crafts[frame], frames.crafts[leaders[bursts[frame]]])
        if bursts[frame] in best_kept:
            return "another frame of its burst is kept"
        if blurred[frame]:
            return "seems blurred"
        return "another frame of its scene is kept" if scenes[frame] in names else "no room among the picks"

    def ground(frame: int) -> str:
        if frames.swapped[frame]:
            return "your choice"
        if frames.starred[frame]:
            return "has your stars"
        if unwanted[frame]:
            return "picked before you rated it low"
        if frames.sets.kinds[frame]:
            return f"part of a {frames.sets.kinds[frame]}"
        if frame != leaders[bursts[frame]]:
            return "a further frame of its burst"
        return "the best of its burst" if sizes[bursts[frame]] > 1 else "a shot of its own"

    picks = [Pick(frame, names[scenes[frame]], spare[bursts[frame]], ground(frame)) for frame in picked]
    rest = in_time[~kept[in_time]].tolist()
    drops = [Drop(frame, reason(frame), best_kept.get(bursts[frame]), int(leaders[bursts[frame]])) for frame in rest]
    return picks, drops


def _excess_faults(frames: Frames, usable: Mask) -> Floats:
    """How far each frame's faults exceed the least in its burst. A set is as good as its best frame."""
    own = np.where(usable, [sum(faults(craft).values()) for craft in frames.crafts], np.inf)
    shared = _least(own, frames.sets.firsts)
    excess = np.zeros(len(own))
    excess[usable] = shared[usable] - _least(shared, frames.bursts)[usable]
    return excess


def _least(values: Floats, groups: Keys) -> Floats:
    """For each value, the least in its group."""
    least = np.full(groups.max() + 1, np.inf)
    np.minimum.at(least, groups, values)
    return least[groups]


def _kept(frames: Frames, merit: Floats, scenes: Keys, keep: int) -> Mask:
    """The greedy choice. Each pick makes the rest of its burst, its scene and its stretch of the shoot cost more."""
    bursts, firsts = frames.bursts, frames.sets.firsts
    burst_count = int(bursts.max()) + 1
    # Bursts are numbered in the order of their times.
    stretches = bursts * min(keep, burst_count) // burst_count
    kept = np.zeros(len(merit), bool)
    worth = merit.copy()
    from_scene = np.zeros(scenes.max() + 1, np.int64)

    def take(frame: int) -> None:
        members = firsts == firsts[frame]
        kept[members & ~frames.unwanted] = True
        kept[frame] = True
        worth[members] = -np.inf
        scene = scenes[frame]
        worth[scenes == scene] -= _scene_cost(from_scene[scene] + 1) - _scene_cost(from_scene[scene])
        from_scene[scene] += 1
        worth[np.isin(bursts, bursts[members])] -= CULLING.same_burst_cost
        worth[stretches == stretches[frame]] -= CULLING.stretch_cost

    for frame in np.flatnonzero(frames.starred).tolist():
        if not kept[frame]:
            take(frame)
    while from_scene.sum() < keep and np.isfinite(worth.max()):
        take(int(worth.argmax()))
    return kept


def _with_swaps(frames: Frames, picked: Mask, merit: Floats) -> Mask:
    """The picks after the person's swaps. They come after the choice, so that each changes only its own burst."""
    firsts = frames.sets.firsts
    wanted = frames.swapped
    stays = np.isin(firsts, firsts[wanted | frames.starred])
    kept = picked.copy()
    for frame in np.flatnonzero(wanted).tolist():
        if not kept[frame]:
            rivals = np.flatnonzero(kept & ~stays & (frames.bursts == frames.bursts[frame]))
            if len(rivals):
                kept[firsts == firsts[rivals[merit[rivals].argmin()]]] = False
            kept[(firsts == firsts[frame]) & ~frames.unwanted] = True
    return kept


def _scene_cost(picks: int) -> float:
    return CULLING.same_scene_cost + CULLING.repetition_cost * float(np.log2(1 + picks)) if picks else 0
