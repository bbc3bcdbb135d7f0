"""Expiry: which users have been idle for longer than an operator allows."""

import time

from stream_app.core import clock
from stream_app.core.events import Event, SearchesExpired, UserErased, UserExpired
from stream_app.library.library import Library
from stream_app.users.people import People
from stream_app.users.tables import ACTIVITY_GRAIN, PEOPLE, USERS


class Expiry:
    """The rule that users whose ids begin with `prefix` expire after `seconds` without a write or a selection.

    Someone who has only searched is known by a hash alone, and so expires only if there is no prefix.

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

    def due(self, library: Library) -> list[Event]:
        self.watch_the_clock()
        before = round((time.monotonic() + self._offset - self.seconds) * clock.SECOND) - ACTIVITY_GRAIN
        people = People(library)
        nameless = {hashed: person for hashed, person in PEOPLE.scan(library.store).items() if person.active}
        due: list[Event] = []
        for hashed, user in USERS.scan(library.store).items():
            if not user.id or (user.has_changes and people.is_merged(hashed)):
                continue
            own = {each: nameless.pop(each).active for each in people.hashes_of(user.id) if each in nameless}
            if not user.id.startswith(self._prefix) or (last := max([user.active, *own.values()])) >= before:
                continue
            if user.named >= 0:  # Only an erasure also ends the ids that have merged into them.
                due.append(UserErased(user=user.id, time=last + ACTIVITY_GRAIN))
            else:
                due.append(UserExpired(user=user.id, active=user.active))
                due += [SearchesExpired(author=each, active=active) for each, active in own.items()]
        if not self._prefix:
            due += [
                SearchesExpired(author=h, active=each.active) for h, each in nameless.items() if each.active < before
            ]
        return due
