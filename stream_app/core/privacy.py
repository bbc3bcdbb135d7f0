"""The rule for what a user's token may learn of other people.

What it reads of them moves only in steps, to each of which `STEP_PEOPLE` have contributed. Then two readings that
differ do not tell who did what. An entry with a count, a code or a name needs `ENTRY_PEOPLE` besides the asker.
"""

from collections.abc import Iterable
from typing import Self

from stream_app.core.records import Record

STEP_PEOPLE = 5
ENTRY_PEOPLE = 3


class Step(Record, frozen=True):
    """The next step of something shared: some of the `people` who have contributed since the last.

    `erasures` is how many the library had seen at the last. An erasure must take effect, so it waits for nobody.

    >>> Step().joined([1, 2, 2, 3]).is_due(erasures=0), Step((1, 2, 3)).joined([4, 5]).is_due(erasures=0)
    (False, True)
    """

    people: tuple[int, ...] = ()
    erasures: int = 0

    def joined(self, people: Iterable[int]) -> Self:
        return self.replace(people=tuple(dict.fromkeys([*self.people, *people]))[:STEP_PEOPLE])

    @property
    def is_full(self) -> bool:
        return len(self.people) >= STEP_PEOPLE

    def is_due(self, erasures: int) -> bool:
        return self.is_full or erasures != self.erasures
