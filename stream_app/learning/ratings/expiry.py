"""Expiry: which users have been idle for longer than an operator allows."""

import time

from stream_app.core import clock
from stream_app.core.events import UserExpired
from stream_app.state.tables.users import ACTIVITY_GRAIN, USERS
from stream_app.storage.store import Store


class Expiry:
    """The rule that users whose ids begin with `prefix` expire after `seconds` without a write.

    A clock that jumps ahead must not erase everyone. So idleness is measured by the slowest that the clock has been
    in the last `seconds`, carried forward by the monotonic clock.
    """

    def __init__(self, seconds: float, prefix: str = "") -> None:
        self.seconds = seconds
        self._prefix = prefix
        self._offset = 0.0  # of that slowest clock from the monotonic one, in seconds
        self._trusted_until = -1.0

    def watch_the_clock(self) -> None:
        """Notes where the clock stands. Call it every second or so."""
        elapsed = time.monotonic()
        offset = clock.stamp() / clock.SECOND - elapsed
        if offset < self._offset + 1 or elapsed > self._trusted_until:
            self._offset = offset
            self._trusted_until = elapsed + self.seconds

    def due(self, store: Store) -> list[UserExpired]:
        self.watch_the_clock()
        before = round((time.monotonic() + self._offset - self.seconds) * clock.SECOND) - ACTIVITY_GRAIN
        return [
            UserExpired(user=user.id, active=user.active)
            for user in USERS.scan(store).values()
            if user.id and user.id.startswith(self._prefix) and user.active < before
        ]
