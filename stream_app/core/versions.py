"""The order of writes. Of two writes to one thing the later stands, and a rule of their content breaks a tie.

So the result is a maximum, which neither the order of arrival nor a retry changes. Only `place` knows of wrong clocks.
"""

from collections.abc import Collection
from typing import NamedTuple, TypedDict

from stream_app.core import clock
from stream_app.core.records import CompactRecord, Record

RECENT = 300 * clock.SECOND  # A write whose time is no older than this on arrival is being done now.
CROSSING = 10 * clock.SECOND  # Two writes of one sender overtake each other by no more than this.
REMEMBERED = 16  # how many replaced writes one value keeps


class Write(Record, frozen=True, kw_only=True, omit_defaults=True):
    """An event that replaces a value.

    `time` is the sender's, and `arrived` the service's. A write that is copied from stored state, as an archive's
    are, has no arrival. Its `time` is the stored one, and `stated` is the sender's if that was another.
    """

    time: int
    arrived: int | None = None
    stated: int | None = None

    @property
    def done(self) -> int:
        """Nothing is done after it arrives, so a time that is ahead counts as the time of arrival."""
        return self.time if self.arrived is None else min(self.time, self.arrived)

    @property
    def is_current(self) -> bool:
        """Whether it was being done as it arrived, and is no report of the past."""
        return self.arrived is not None and self.time >= self.arrived - RECENT

    @property
    def is_untimed(self) -> bool:
        """Whether it has no time of its own. Among the rows of a batch that share one, the last then stands."""
        return self.time == self.arrived


class Times(TypedDict, total=False):
    """The fields of a `Write`, to pass on by name."""

    time: int
    arrived: int | None
    stated: int | None


class Stamp(NamedTuple):
    """A write's place in the order, and the time that its sender stated. They differ only if a clock was wrong."""

    time: int
    stated: int

    def times(self) -> Times:
        """The times of a copy of the write."""
        return Times(time=self.time, stated=None if self.stated == self.time else self.stated)


def just_now() -> Times:
    """The times of a write that states none."""
    now = clock.stamp()
    return Times(time=now, arrived=now)


def place(write: Write, stored: Collection[Stamp]) -> Stamp:
    """Where a write belongs among the stored writes to the same thing. With right clocks, that is at its own time.

    >>> first = place(Write(time=3600 * clock.SECOND, arrived=5), [])
    >>> first.time, place(Write(time=3600 * clock.SECOND, arrived=9), [first]) == first
    (5, True)
    """
    if write.arrived is None:
        return Stamp(write.time, write.time if write.stated is None else write.stated)
    if same := [each for each in stored if each.stated == write.time]:
        return min(same)  # The retry of a write that was ahead must not count as a later one.
    latest = max(stored, default=Stamp(-1, -1)).time
    if latest > write.arrived and write.is_current and latest > min(clock.stamp(), write.arrived + RECENT):
        # The service's clock has been set back. A time that is now far ahead is from before that.
        return Stamp(write.time if write.arrived + RECENT < write.time < latest else latest + 1, write.time)
    if write.time <= write.arrived:
        return Stamp(write.time, write.time)
    if later := [each.time for each in stored if _has_overtaken(each, write.time, write.arrived)]:
        return Stamp(min(later), write.time)
    return Stamp(max(write.arrived, latest), write.time)


def _has_overtaken(stored: Stamp, time: int, arrived: int) -> bool:
    """Whether a stored write and one that is ahead are both from a clock that is far ahead, and the stored is later."""
    return min(stored.stated - stored.time, time - arrived) > RECENT and time < stored.stated < time + CROSSING


class Version(CompactRecord, frozen=True):
    """When a value was written.

    `stated` is empty unless a clock was wrong. Then it has the senders' times of the replaced writes whose retries
    could pass for later ones, and last that of the standing write.
    """

    time: int = -1
    stated: tuple[int, ...] = ()

    @property
    def stamp(self) -> Stamp:
        return Stamp(self.time, self.stated[-1] if self.stated else self.time)

    def after(self, write: Write, *, wins_a_tie: bool) -> "Version | None":
        """The version of the value that a write sets, or `None` if this value stands."""
        old, replaced = self.stamp, self.stated[:-1]
        new = place(write, [old])
        if new == old:
            return self if wins_a_tie or write.is_untimed else None
        if new < old or new.stated in replaced:
            return None
        if old.stated != old.time or old.time > write.done:
            replaced = (*replaced, old.stated)[-REMEMBERED:]
        return Version(new.time, (*replaced, new.stated) if replaced or new.stated != new.time else ())
