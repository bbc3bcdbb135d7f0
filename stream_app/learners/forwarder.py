"""The learner of a partition of the public topic: it checks each event and passes it to the partition that owns it."""

from collections.abc import Iterator

from stream_app.core import clock
from stream_app.core.events import DeadLetter, Event
from stream_app.learners.base import PASSING_FAULTS, Learner
from stream_app.learners.dead_letters import LONGEST_LETTER
from stream_app.library import external_events
from stream_app.library.publishing import check_size, publish
from stream_app.library.tables import CLOCKS
from stream_app.library.transaction import Transaction
from stream_app.storage.log import Entry
from stream_app.storage.partitions import public_number


class Forwarder(Learner):
    """The learner of one partition of the public topic.

    After a crash it passes some events on again. They keep their message's time, so that changes nothing.
    """

    def _learn(self, entries: list[Entry]) -> None:
        transaction = self._begin()
        events = [event for entry in entries if entry.payload for event in self._events(entry, transaction)]
        if events:
            publish(self.library, events)
        self.checkpoint = transaction.commit(entries[-1])

    def _events(self, entry: Entry, transaction: Transaction) -> Iterator[Event]:
        """The events of one message, with a dead letter in place of each bad one.

        A timestamp counts milliseconds. The events that share one are a microsecond apart, to keep their order.
        More than a thousand run into the next millisecond, whose events then follow on from them.
        """
        scale = self.library.settings.scale
        width = self.replica.width
        now = clock.stamp()
        stamp = entry.time if 0 < entry.time <= now + clock.SKEW else now
        last, following = transaction[CLOCKS][self.partition] or (0, 0)
        first = following if last <= stamp < following else stamp
        for position, content in enumerate(external_events.split(entry.payload)):
            transaction[CLOCKS][self.partition] = stamp, (time := first + position) + 1
            try:
                yield check_size(external_events.accept(content, scale, width, now, time))
            except PASSING_FAULTS:
                raise
            except Exception as error:  # Checking reads no backend, so whatever else it raises is the event's fault.
                origin = f"partition {public_number(self.partition)}, offset {entry.offset - 1}, event {position}"
                yield DeadLetter(id=origin, content=content[:LONGEST_LETTER], cause=str(error)[:1000], time=time)
