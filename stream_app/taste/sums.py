"""The M step's sums: the rating partitions' deltas added up in memory, and saved now and then."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, distinct, grown
from stream_app.core.errors import FencedError
from stream_app.library.tables import ONLY
from stream_app.models.taste.statistics import Contributions, Statistics
from stream_app.storage.partitions import MODEL
from stream_app.storage.store import Store
from stream_app.taste.e_step import FAR, Pair
from stream_app.taste.tables import SAVES, STATISTICS, PartWriter, SaveProgress
from stream_app.users.tables import DELTAS, Delta

IMAGES_PER_BLOCK = 256
BLOCKS_PER_COMMIT = 1000  # 6 MB
DELTAS_PER_SUM = 16


class News(NamedTuple):
    """A sample of a commit's ratings, some of its contributors, and how many ratings it has `moved` far."""

    test_sample: list[Pair]
    contributors: tuple[int, ...]
    moved: int

    @classmethod
    def of(cls, delta: Delta) -> "News":
        (_, added), (_, removed) = delta.added, delta.removed
        moved = (
            np.count_nonzero(abs(added - removed) > FAR) if len(added) == len(removed) else len(added) + len(removed)
        )
        return cls(delta.test_sample, delta.contributors, int(moved))


class SummedStatistics:
    """The statistics, and by partition the last commit that they have `summed`.

    A save takes many commits, in the order of the blocks, and each says how far it has come. After a crash, the blocks
    that it had not reached are brought to the same deltas as the others before anything else is added.
    """

    def __init__(self, store: Store, writer: PartWriter, saved: Mapping[int, int]) -> None:
        """`saved` is what the stored blocks include if no save says so, as in format 1."""
        self._store = store
        self._writer = writer
        self._save = SAVES.get(store, ONLY) or SaveProgress(before=dict(saved), after=dict(saved))
        self._unsaved_blocks: set[int] = set()
        self.unsaved_rows = 0
        self.summed = dict(self._save.before)
        self.statistics = Statistics()
        for block, moments in STATISTICS.scan(store).items():
            self._block(block)[:] = moments
        writer.check_fence()  # A rival's save would have mixed the blocks.

    def add_up_to(self, due: Mapping[int, int], fitted: Mapping[int, int]) -> list[News]:
        """Adds the deltas up to the commits that are `due`. Returns the news of those after `fitted`."""
        news = []
        if self._save.before != self._save.after:
            news += self._add(self._save.after, fitted, first_block=self._save.next_block)
            self.save()
        return news + self._add(due, fitted, first_block=0)

    def save(self) -> None:
        blocks = sorted(self._unsaved_blocks)
        for start in range(0, max(len(blocks), 1), BLOCKS_PER_COMMIT):
            end = start + BLOCKS_PER_COMMIT
            transaction = self._writer.begin()
            for block in blocks[start:end]:
                transaction[STATISTICS][block] = self._block(block)
            if end < len(blocks):
                save = SaveProgress(before=self._save.before, after=dict(self.summed), next_block=blocks[end])
            else:
                save = SaveProgress(before=dict(self.summed), after=dict(self.summed))
            transaction[SAVES][ONLY] = save
            self._writer.commit(transaction)
            self._save = save
        self._unsaved_blocks = set()
        self.unsaved_rows = 0

    def _add(self, due: Mapping[int, int], fitted: Mapping[int, int], first_block: int) -> list[News]:
        news = []
        for partition, commits in due.items():
            numbers = range(self.summed.get(partition, 0) + 1, commits + 1)
            for deltas in self._deltas(partition, numbers):
                for sign, parts in (1, [each.added for _, each in deltas]), (-1, [each.removed for _, each in deltas]):
                    rows = Contributions(*map(np.concatenate, zip(*parts, strict=True)))
                    rows = rows[rows.images >= first_block * IMAGES_PER_BLOCK]
                    self.statistics.add(rows, sign)
                    self._unsaved_blocks.update(distinct(rows.images // IMAGES_PER_BLOCK).tolist())
                    self.unsaved_rows += len(deltas) + len(rows.images)
                seen = fitted.get(partition, 0)
                news += [News.of(delta) for number, delta in deltas if number > seen]
            self.summed[partition] = commits
        return news

    def _deltas(self, partition: int, numbers: range) -> Iterator[list[tuple[int, Delta]]]:
        """The deltas of these commits with their numbers, a few at a time."""
        for start in range(0, len(numbers), DELTAS_PER_SUM):
            some = numbers[start : start + DELTAS_PER_SUM]
            stored = DELTAS.read(self._store, [(partition, number) for number in some])
            if len(stored) < len(some):
                self._writer.check_fence()  # The store may have gone back, which is no rival's doing.
                raise FencedError(MODEL)
            yield [(number, stored[partition, number]) for number in some]

    def _block(self, block: int) -> Floats:
        end = (block + 1) * IMAGES_PER_BLOCK
        self.statistics.moments = grown(self.statistics.moments, end)
        return self.statistics.moments[end - IMAGES_PER_BLOCK : end]
