"""The store: named tables of bytes, changed only by atomic, fenced commits."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

Key = int | str | tuple[int, int] | tuple[int, str]
"""A row's key; a table has keys of one kind. The first of a pair names a group of rows that are read together."""

Writes = Mapping[str, Mapping[Key, bytes | None]]
"""New values by table and key; `None` deletes the row."""


class Checkpoint(NamedTuple):
    """How many commits a partition has had, and the log offset that they cover."""

    commits: int = 0
    offset: int = 0


class Store(Protocol):
    """Every method may raise `UnavailableError`, and may be called from any thread."""

    @property
    def epoch(self) -> int:
        """Changes whenever the store may have gone back to an earlier commit, as a restarted server can."""

    def read(self, table: str, keys: Sequence[Key]) -> dict[Key, bytes]:
        """Those of the rows that exist."""

    def scan(self, table: str, groups: Sequence[int] | None = None) -> dict[Key, bytes]:
        """All rows in the groups or, given none, all rows of a table whose keys are not pairs."""

    def checkpoints(self) -> dict[int, Checkpoint]:
        """The checkpoint of each partition that has had a commit."""

    def commit(self, partition: int, checkpoint: Checkpoint, writes: Writes) -> None:
        """Stores the writes and the checkpoint durably, all or nothing.

        Raises `FencedError` unless `checkpoint.commits` is one more than the stored number.
        """

    def keep(self, name: str, value: bytes, seconds: float, replacing: bytes | None = None) -> bool:
        """Holds a value for a while, outside any partition. A power cut may lose it.

        Given `replacing`, it does so only if that is the value now held, and tells whether it was.
        """

    def recall(self, name: str) -> bytes | None:
        """What `keep` holds under the name, unless it has expired."""

    def kept(self) -> int:
        """How many values `keep` holds."""

    def close(self) -> None: ...
