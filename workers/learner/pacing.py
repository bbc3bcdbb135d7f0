"""The pace of M steps. A user's own scores never wait for one, so a trickle of ratings need not keep a core busy."""

import math
from typing import NamedTuple

# The share of one core that M steps take while events keep arriving: after a large change, and after a small one.
LARGE_DUTY = 0.1
SMALL_DUTY = 0.015
# While they do, a step also waits at least so many seconds after the first that it will fit.
LEAST_WAIT = 5.0
# A change is large from this share of all ratings.
LARGE_SHARE = 0.01
# Events have paused once none has come for so many times a step's length, within these bounds in seconds.
PAUSE_IN_STEPS = 3
PAUSES = (0.05, 1.5)
# A pause lets small changes be fitted early, for up to so many seconds of work beyond their share.
EARLY_SECONDS = 3.0


class Load(NamedTuple):
    """What a library has been given so far, and whether its learners are in the middle of something."""

    events: int
    ratings: int
    library_commit: int
    is_busy: bool


class Pace:
    """The rule for when the next M step may begin. Times are in seconds, on any steady clock.

    >>> pace, calm = Pace(), Load(events=1000, ratings=1000, library_commit=1, is_busy=False)
    >>> [pace.allows(calm, now) for now in (0, 0.1)]
    [False, True]
    >>> pace.note_step(seconds=1)
    >>> [pace.allows(calm._replace(events=1001), now) for now in (1, 2, 3)]
    [False, False, True]
    """

    def __init__(self) -> None:
        self._fitted = self._latest = Load(0, 0, 0, False)
        self._now = self._changed = self._seconds = self._debt = 0.0
        self._unfitted_since = math.inf

    def allows(self, load: Load, now: float) -> bool:
        self._debt = max(0, self._debt - SMALL_DUTY * (now - self._now))
        self._now = now
        if (load.events, load.library_commit) != (self._latest.events, self._latest.library_commit):
            self._changed = now
            self._unfitted_since = min(self._unfitted_since, now)
        self._latest = load
        duty = LARGE_DUTY if self._is_large() else SMALL_DUTY
        if now - self._unfitted_since >= max(LEAST_WAIT, self._seconds / duty):
            return True
        pause = min(max(PAUSES[0], PAUSE_IN_STEPS * self._seconds), PAUSES[1])
        has_paused = now - self._changed >= pause and not load.is_busy
        return has_paused and not (self._is_small() and self._debt >= EARLY_SECONDS)

    def note_step(self, seconds: float | None) -> None:
        """Notes a step that began when `allows` was last asked, with its processor time if it had anything to fit."""
        if seconds is not None:
            self._seconds = seconds
            self._debt += 2 * seconds * self._is_small()  # The revisits that it leads to call for another.
        self._fitted = self._latest
        self._unfitted_since = math.inf

    def _is_large(self) -> bool:
        is_revised = self._latest.library_commit != self._fitted.library_commit
        return is_revised or self._latest.events - self._fitted.events >= LARGE_SHARE * self._latest.ratings

    def _is_small(self) -> bool:
        return self._latest.events != self._fitted.events and not self._is_large()
