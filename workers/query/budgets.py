"""What a user's token may cost: points for the work that it causes, and few calls at once."""

import asyncio
import math
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

from litestar.exceptions import TooManyRequestsException

POINTS_PER_SECOND = 100
BURST = 2000
BYTES_PER_POINT = 1024
STORED_BYTES_PER_POINT = 256
SECONDS_PER_POINT = 0.002  # of processor time, so a token may take a fifth of a core
CALLS_AT_ONCE = 2
CALLS_IN_LINE = 200  # A browser may ask for a page's thumbnails all at once.


class Budget:
    """One user's points, which refill at a steady rate, and their calls in progress."""

    def __init__(self) -> None:
        self.calls = 0
        self.paid_off = 0.0  # the time at which all that has been spent is refilled
        self._turns = asyncio.Semaphore(CALLS_AT_ONCE)
        self._lock = threading.Lock()

    def spend(self, points: float) -> None:
        with self._lock:
            self.paid_off = max(time.monotonic(), self.paid_off) + points / POINTS_PER_SECOND

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Waits for one of the user's turns. It refuses a call once the points are spent, by calls ahead of it too."""
        if self.calls >= CALLS_IN_LINE:
            raise _too_many(f"this token has {CALLS_IN_LINE} calls in progress", wait=1)
        self.calls += 1
        try:
            async with self._turns:
                if (wait := self.paid_off - time.monotonic() - BURST / POINTS_PER_SECOND) > 0:
                    raise _too_many(f"this token has used up its {POINTS_PER_SECOND} points a second", wait)
                yield
        finally:
            self.calls -= 1


class Budgets:
    """The budgets of the users who have called lately. Only the event loop may use it."""

    def __init__(self) -> None:
        self._by_user: dict[str, Budget] = {}
        self._swept = time.monotonic()

    def of(self, user: str) -> Budget:
        now = time.monotonic()
        if now - self._swept > 60:
            self._by_user = {each: own for each, own in self._by_user.items() if own.calls or own.paid_off > now}
            self._swept = now
        if user not in self._by_user:
            self._by_user[user] = Budget()
        return self._by_user[user]


payer = ContextVar[Budget | None]("payer", default=None)
"""The budget that pays for the request's work, if a token has made it."""


def charge(points: float) -> None:
    if budget := payer.get():
        budget.spend(points)


def _too_many(cause: str, wait: float) -> TooManyRequestsException:
    return TooManyRequestsException(
        f"{cause}; wait, and send this again", headers={"Retry-After": str(math.ceil(wait))}
    )
