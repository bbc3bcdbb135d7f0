"""Which of two writes to one value was done later, whatever the clocks say.

Three rules decide it:

1. Nothing is done after it arrives, so a time that is ahead counts as the time of arrival.
2. A stored time that lies after a new write's arrival came from a clock that was wrong. A write that is being done
   now replaces it.
3. The time that a sender states also names its write. A value remembers those of the writes that it has replaced,
   so that a retry of one of them is dropped, even where rule 1 or 2 would let it in.
"""

from collections.abc import Iterable
from typing import TypedDict

from stream_app.core import clock
from stream_app.core.records import CompactRecord, Record

RECENT = 300 * clock.SECOND  # A write whose time is no older than this on arrival is being done now.
CROSSING = 10 * clock.SECOND  # Two writes of one sender overtake each other by no more than this.
REMEMBERED = 16  # how many replaced writes one value knows again


class Write(Record, frozen=True, kw_only=True, omit_defaults=True):
    """An event that replaces a value.

    `time` is the sender's, and `arrived` the service's. A write that is copied from stored state, as an archive's
    are, has no arrival, and brings along the times of the writes that it has `replaced`.
    """

    time: int
    arrived: int | None = None
    replaced: tuple[int, ...] = ()

    @property
    def done(self) -> int:
        return self.time if self.arrived is None else min(self.time, self.arrived)


class Times(TypedDict, total=False):
    """The fields of a `Write`, to pass on by name."""

    time: int
    arrived: int | None
    replaced: tuple[int, ...]


def just_now() -> Times:
    """The times of a write that states none."""
    now = clock.stamp()
    return Times(time=now, arrived=now)


class Version(CompactRecord, frozen=True):
    """When a value was written. `stated` has the senders' times of the writes that it knows, the standing one last.

    It is empty if the only one is `time`.

    >>> hour = 3600 * clock.SECOND
    >>> ahead, later = Write(time=hour, arrived=0), Write(time=5, arrived=5)
    >>> version = Version().after(ahead)
    >>> version.yields_to(later), version.after(later).yields_to(ahead.replace(arrived=9))
    (True, False)
    """

    time: int = -1
    stated: tuple[int, ...] = ()

    @property
    def known(self) -> tuple[int, ...]:
        """The stated times of every write that it knows, the standing one last."""
        if self.stated or self.time < 0:
            return self.stated
        return (self.time,)

    def stands_by(self, write: Write) -> bool:
        """Whether `write` states the same time as the one that set this version."""
        return self.known[-1:] == (write.time,)

    def has_replaced(self, write: Write) -> bool:
        return write.time in self.stated[:-1]

    def yields_to(self, write: Write, *, on_a_tie: bool = True) -> bool:
        """Whether `write`, which follows this version in the log, was also done after it."""
        standing = self.stated[-1] if self.stated else self.time
        if write.time == standing:
            return on_a_tie
        if self.has_replaced(write):
            return False
        # Two writes from one batch, or from one clock that is far ahead, are in the order of their own times.
        far_ahead = min(standing - self.time, write.time - write.done) > RECENT
        if write.done == self.time or (far_ahead and abs(write.time - standing) < CROSSING):
            return write.time > standing
        if standing in write.replaced:
            return True
        if write.arrived is not None and self.time > write.arrived:
            return write.time >= write.arrived - RECENT
        return write.done > self.time

    def after(self, write: Write) -> "Version":
        """The version of the value that `write` has set."""
        time = self.time if self.stands_by(write) else write.done
        return _version(time, write.time, {*self.known, *write.replaced})

    def despite(self, write: Write) -> "Version":
        """The same version, which also knows a write that has lost to it, if a wrong clock could let a retry in."""
        recent = [time for time in (write.time, *write.replaced) if time > self.time - RECENT]
        return _version(self.time, self.known[-1], {*self.known, *recent}) if recent and self.known else self

    def covering(self, versions: Iterable["Version"]) -> "Version":
        """The version of an erasure, which knows every recent write of the values that it has removed."""
        recent = {time for each in (self, *versions) for time in each.known if time > self.time - RECENT}
        return _version(self.time, self.known[-1], recent, most=len(recent))

    def times(self) -> Times:
        """The times of a write that would set this version again."""
        return Times(time=self.time, replaced=tuple(sorted(set(self.known) - {self.time})))


def _version(time: int, standing: int, others: set[int], most: int = REMEMBERED) -> Version:
    stated = (*sorted(others - {standing})[-most:], standing)
    return Version(time, () if stated == (time,) else stated)
