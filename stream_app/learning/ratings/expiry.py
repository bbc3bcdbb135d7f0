"""Finds the users who have been idle for longer than an operator allows."""

from typing import NamedTuple

from stream_app.core import clock
from stream_app.core.events import UserExpired
from stream_app.state.tables.users import ACTIVITY_GRAIN, USERS
from stream_app.storage.store import Store


class Expiry(NamedTuple):
    """Only users whose ids begin with `prefix` expire."""

    seconds: float
    prefix: str = ""

    def due(self, store: Store) -> list[UserExpired]:
        before = clock.stamp() - round(self.seconds * clock.SECOND) - ACTIVITY_GRAIN
        users = USERS.scan(store).values()
        idle = (user for user in users if user.active < before and user.id and user.id.startswith(self.prefix))
        return [UserExpired(user=str(user.id), active=user.active) for user in idle]
