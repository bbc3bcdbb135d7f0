"""Expiry: which users have been idle for longer than an operator allows."""

import time

from stream_app.core import clock
from stream_app.core.events import SearchesExpired, UserExpired
from stream_app.state.authors import lineage
from stream_app.state.library import Library, keyed_hash
from stream_app.state.tables.codes import AUTHORS
from stream_app.state.tables.users import ACTIVITY_GRAIN, FORMER_SECRETS, USERS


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

    def due(self, library: Library) -> list[UserExpired | SearchesExpired]:
        self.watch_the_clock()
        before = round((time.monotonic() + self._offset - self.seconds) * clock.SECOND) - ACTIVITY_GRAIN
        authors = AUTHORS.scan(library.store)
        secrets = {library.settings.secret, *FORMER_SECRETS.scan(library.store).values()}
        nameless = {hashed: author for hashed, author in authors.items() if author.active}
        due: list[UserExpired | SearchesExpired] = []
        for user in USERS.scan(library.store).values():
            if not user.id:
                continue
            hashes = {each for secret in secrets for each in lineage(authors.get, keyed_hash(secret, user.id))}
            own = {hashed: nameless.pop(hashed).active for hashed in hashes & nameless.keys()}
            if user.id.startswith(self._prefix) and max([user.active, *own.values()]) < before:
                due.append(UserExpired(user=user.id, active=user.active))
                due += [SearchesExpired(author=hashed, active=active) for hashed, active in own.items()]
        if not self._prefix:
            due += [
                SearchesExpired(author=h, active=each.active) for h, each in nameless.items() if each.active < before
            ]
        return due
