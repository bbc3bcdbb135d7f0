"""Merges and erasures, and the one rule by which they decide whose a rating or a search is.

A person is known by the keyed hash of their id. The rule reads only the set of changes, so their order of arrival is
no matter.
"""

from collections.abc import Sequence
from typing import NamedTuple

from stream_app.core.records import Record
from stream_app.core.versions import Stamp

MOST_ERASED_TIMES = 10_000


class Change(NamedTuple):
    """A merge `into` an account or, without one, an erasure.

    `rank` orders the merges of one time. It is taken from their ids, as their hashes differ between libraries.
    """

    time: int
    stated: int
    into: str = ""
    rank: int = 0

    @property
    def stamp(self) -> Stamp:
        return Stamp(self.time, self.stated)

    @property
    def order(self) -> tuple[int, bool, int, int]:
        return self.time, not self.into, self.stated, self.rank


class Person(Record, frozen=True, kw_only=True, omit_defaults=True):
    """All that is kept of someone apart from their ratings and selections. It holds no id, and outlives an erasure.

    Two kinds of erased write could pass for new ones if they came again: those from a wrong clock, whose stated times
    are in `erased_times`, and the rows of a table without times, which `had_imports` shuts out.

    `active` is when they last selected, or 0 if they have no selections. A hash from another library that has turned
    out to be the `same_as` one of this library's has nothing else.
    """

    changes: tuple[Change, ...] = ()
    erased_times: tuple[int, ...] = ()
    had_imports: bool = False
    active: int = 0
    same_as: str | None = None

    @property
    def erased(self) -> int | None:
        """The time of their last erasure."""
        return max((change.time for change in self.changes if not change.into), default=None)

    def joined(self, other: "Person") -> "Person":
        """What two records of one person say together."""
        return Person(
            changes=tuple(sorted({*self.changes, *other.changes})),
            erased_times=tuple(sorted({*self.erased_times, *other.erased_times})[-MOST_ERASED_TIMES:]),
            had_imports=self.had_imports or other.had_imports,
            active=max(self.active, other.active),
        )


def holders(person: str, earlier: Sequence[tuple[str, Change]], later: Sequence[tuple[str, Change]]) -> list[str]:
    """The accounts that have held something which a person did, ending in the one that holds it now, unless it is gone.

    The changes are in order, each with its person, and split at the time when it was done.

    >>> changes = [("visitor", Change(1, 1, "ann")), ("visitor", Change(2, 2, "bo")), ("bo", Change(3, 3))]
    >>> [holders("visitor", changes[:split], changes[split:]) for split in range(4)]
    [['visitor', 'ann'], ['ann'], [], []]
    """
    merged: dict[str, str] = {}
    cut_off: set[str] = set()  # the ids that stand for an account which has been erased since
    for subject, change in earlier:
        _apply(merged, cut_off, subject, change)
    if person in cut_off:
        return []
    held = _chain(merged, person)[-1:]
    for subject, change in later:
        if not change.into and subject == held[-1]:
            return []
        _apply(merged, cut_off, subject, change)
        if held[-1] in merged:
            held.append(_chain(merged, held[-1])[-1])
    return held


def _apply(merged: dict[str, str], cut_off: set[str], subject: str, change: Change) -> None:
    """A merge does nothing if it closes a circle or leads to a cut-off id. Erasing a merged id only unties it."""
    if change.into:
        if change.into not in cut_off and subject not in _chain(merged, change.into):
            merged[subject] = change.into
            cut_off.discard(subject)
    elif account := merged.pop(subject, None):
        merged |= {each: account for each, into in merged.items() if into == subject}
        cut_off.discard(subject)
    else:
        cut_off |= {each for each in merged if _chain(merged, each)[-1] == subject}


def _chain(merged: dict[str, str], person: str) -> list[str]:
    chain = [person]
    while chain[-1] in merged:
        chain.append(merged[chain[-1]])
    return chain
