"""How much a user's tokens may ask of one query worker."""

import math
import time

from litestar.exceptions import TooManyRequestsException

POINTS_PER_SECOND = 100
BURST = 2000
BYTES_PER_POINT = 1024


class RateLimiter:
    """A budget of points for each user, which refills at a steady rate. Only one thread may use it.

    For each user it keeps only the time at which all that they have spent is paid off.
    """

    def __init__(self) -> None:
        self._paid_off: dict[str, float] = {}
        self._swept = time.monotonic()

    def admit(self, user: str) -> None:
        """Refuses a user who has spent more than `BURST` points ahead of the rate."""
        now = time.monotonic()
        if now - self._swept > 60:
            self._paid_off = {each: due for each, due in self._paid_off.items() if due > now}
            self._swept = now
        wait = self._paid_off.get(user, now) - now - BURST / POINTS_PER_SECOND
        if wait > 0:
            raise TooManyRequestsException(
                f"this token has used up its {POINTS_PER_SECOND} points a second; wait, and send this again",
                headers={"Retry-After": str(math.ceil(wait))},
            )

    def spend(self, user: str, points: float) -> None:
        """Charges points to a user."""
        now = time.monotonic()
        self._paid_off[user] = max(now, self._paid_off.get(user, now)) + points / POINTS_PER_SECOND
