"""Flaws: the part of a photo's craft that counts in scores."""

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.core.photos import Shot
from stream_app.models.craft.junk import is_soft, seems_blurred
from stream_app.models.craft.measures import faults
from stream_app.models.craft.parameters import CRAFT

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
