"""How requests append to the log: alone if someone waits for the learning, and otherwise together."""

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial

from stream_app.core.events import Event
from stream_app.library.library import Library
from stream_app.library.publishing import EVENTS_PER_MESSAGE, Receipt, publish
from workers.runtime.priority import background, give_way, urgent

WRITES_PAUSE = 0.005  # A sender waits for each answer, so a longer pause for queries would cost throughput.
LONGEST_TURN = 0.02  # An append that is slower, such as to a broker that is away, is not waited for.

# A write can wait a second for the log's sync, and must not take a thread from the reads meanwhile.
_publishers = ThreadPoolExecutor(32, "publisher")


@dataclass
class _Group:
    """The events of the requests that share an append."""

    events: list[Event] = field(default_factory=list)
    appended: Future[Receipt] = field(init=False)


class Appender:
    """An append costs much the same for one event as for a hundred, so those that come during one share the next."""

    def __init__(self, library: Library, backlog: int) -> None:
        self._publish = partial(publish, library, backlog=backlog)
        self._joining = threading.Lock()
        self._open: _Group | None = None  # the group whose append has yet to begin
        self._latest: list[Future[Receipt]] = []

    async def at_once(self, events: Sequence[Event]) -> Receipt:
        """Appends ahead of background work, and returns the receipt once the events are durable."""
        return await asyncio.wrap_future(_publishers.submit(urgent()(self._publish), events, is_awaited=True))

    async def together(self, events: Sequence[Event]) -> Receipt:
        """Appends with other requests' events, which the receipt then covers too. No one fails for another's."""
        group = self._join(events)
        try:
            return await asyncio.shield(asyncio.wrap_future(group.appended))
        except Exception:
            if len(group.events) == len(events):
                raise
            return await self.at_once(events)  # Any that were logged already come twice, which changes nothing.

    def _join(self, events: Sequence[Event]) -> _Group:
        with self._joining:
            if self._open is None or len(self._open.events) + len(events) > EVENTS_PER_MESSAGE:
                self._open = _Group()
                self._open.appended = _publishers.submit(self._append, self._open, self._latest)
                self._latest = [self._open.appended]
            self._open.events += events
            return self._open

    def _append(self, group: _Group, earlier: list[Future[Receipt]]) -> Receipt:
        with background():
            give_way(longest=WRITES_PAUSE)
        wait(earlier, LONGEST_TURN)
        with self._joining:
            if self._open is group:
                self._open = None
        return self._publish(group.events)
