"""Flaws: the part of a photo's craft that counts in scores, and junk such as screenshots."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, unit
from stream_app.core.photos import Craft, Junk, Shot
from stream_app.models.craft.measures import faults
from stream_app.models.craft.parameters import CRAFT

_SCREENSHOT_NAME = re.compile(r"screen[ _-]?(shot|capture)", re.IGNORECASE)


class Margins(NamedTuple):
    """How much nearer a photo is to each kind of junk than to any kind of photo. Without text, nothing is known."""

    screenshot: float = -np.inf
    document: float = -np.inf
    accident: float = -np.inf


def margins(vector: Floats, kinds: Sequence[Floats]) -> Margins:
    """The margins of an image. `kinds` has the directions of each kind of junk, and last those of photos."""
    *junk, photo = (float((directions @ unit(vector)).max()) for directions in kinds)
    return Margins(*(each - photo for each in junk))


def junk_kind(craft: Craft, margin: Margins, name: str, has_camera: bool) -> Junk:
    """What kind of junk a file is, or "" for a photo. Darkness and paleness alone never make junk."""
    if not has_camera:
        is_drawn = craft.flatness > CRAFT.drawn_flatness and name.lower().endswith(".png")
        if _SCREENSHOT_NAME.search(name) or margin.screenshot + is_drawn * CRAFT.file_evidence > CRAFT.junk_margin:
            return "screenshot"
    shows_paper = craft.paper > CRAFT.paper_share
    if margin.document + shows_paper * CRAFT.paper_evidence > CRAFT.junk_margin:
        return "document"
    # The words alone also fit a climber's hand, or a face in the dark.
    if margin.accident > CRAFT.accident_margin and craft.focus < CRAFT.soft_focus:
        return "accident"
    if craft.focus >= CRAFT.blurred_focus:
        return ""
    if craft.edges > CRAFT.grainy_edges:
        return "accident"
    return "nothing in focus" if is_soft(craft) else ""


def is_soft(craft: Craft) -> bool:
    """Whether a photo is soft all over. Mist and dusk have little detail too, but what edges they have are crisp."""
    if craft.focus < CRAFT.hopeless_focus:
        return True
    return craft.focus < CRAFT.soft_focus and craft.edges < CRAFT.blurred_edges


def seems_blurred(craft: Craft) -> bool:
    """Whether a frame seems blurred even with no sharper one beside it. Junk needs stronger evidence."""
    return craft.focus < CRAFT.doubtful_focus and craft.edges < CRAFT.doubtful_edges


FLAWS = tuple(CRAFT.flaw_costs)
WORSE_FRAME = FLAWS.index("worse frame of a burst")
JUNK = [FLAWS.index(name) for name in ("screenshot", "document", "accident")]
USUAL_COSTS = np.array(list(CRAFT.flaw_costs.values()))


def own_levels(shot: Shot) -> list[float]:
    """A photo's level of each flaw, as far as that can be told without the rest of its burst."""
    stops = faults(shot.craft)
    levels = {
        "blurred": 1 if is_soft(shot.craft) else seems_blurred(shot.craft) / 2,
        "dark": min(1, stops["underexposed"]),
        "overexposed": min(1, stops["overexposed"]),
    }
    # Paper is pale and a pocket is dark, and neither should count twice.
    if shot.junk in FLAWS:
        levels = {shot.junk: 1}
    return [float(levels.get(name, 0)) for name in FLAWS]


def costs_at(shares: Floats) -> Floats:
    """The costs in a library that has these shares of each flaw. What much of it has is its subject, and no flaw.

    A worse frame is worse than its burst's best, however many there are.

    >>> [name for name, cost in zip(FLAWS, costs_at(np.full(len(FLAWS), 0.6))) if cost]
    ['worse frame of a burst']
    """
    costs: Floats = USUAL_COSTS * np.interp(shares, CRAFT.usual_flaw_shares, (1, 0))
    costs[WORSE_FRAME] = USUAL_COSTS[WORSE_FRAME]
    return costs
