"""The store: named tables of bytes, changed only by atomic, fenced commits."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from stream_app.core.errors import FencedError, WentBackError

Key = int | str | tuple[int, int] | tuple[int, str]
"""A row's key; a table has keys of one kind. The first of a pair names a group of rows that are read together."""

Writes = Mapping[str, Mapping[Key, bytes | None]]
"""New values by table and key; `None` deletes the row."""

FORMAT = 3
"""The version of all that is stored."""

Owner = Literal["key", "member"]
OWNERS: dict[str, Owner] = {}
"""The tables that rating partitions write, by name, each with the part of a row's key that tells its partition.

That is the key or its group, or else the pair's second member. It is a user's key or hash, or a partition's number.
"""


def owner_of(table: str, key: Key, partitions: int) -> int:
    """The rating partition that writes a row or a group of one of the `OWNERS`, or -1 if another kind does."""
    owner = key[OWNERS[table] == "member"] if isinstance(key, tuple) else key
    number = int(owner, 16) if isinstance(owner, str) else owner
    return number % partitions if number >= 0 else -1


class Checkpoint(NamedTuple):
    """A partition's position: the number of its commits, and the log offset that they cover.

    `epoch` is not stored. It is the store's when a writer read the position with `checkpoint_of`.
    """

    commits: int = 0
    offset: int = 0
    epoch: int = 0


class SessionStore(Protocol):
    """The open search sessions, by id. They expire, belong to no partition, and may be lost in a power cut."""

    def put(self, id_: str, value: bytes, seconds: float, replacing: bytes | None = None) -> bool:
        """Stores a session for so many seconds, and tells whether it did.

        Given `replacing`, it is a compare-and-swap: it stores nothing unless that is the value now held.
        """

    def get(self, id_: str) -> bytes | None:
        """The session's value, unless it is unknown or has expired."""

    def count(self) -> int:
        """The number of sessions that have not expired."""


class Store(Protocol):
    """A library's durable state. Every method may raise `UnavailableError`, and may be called from any thread."""

    @property
    def sessions(self) -> SessionStore: ...

    @property
    def epoch(self) -> int:
        """A number that changes whenever the store may have gone back to an earlier commit: a restart or a failover."""

    def read(self, table: str, keys: Sequence[Key]) -> dict[Key, bytes]:
        """The rows with these keys, without those that do not exist."""

    def scan(self, table: str, groups: Sequence[int] | None = None) -> dict[Key, bytes]:
        """All rows in the groups or, given none, all rows of a table whose keys are not pairs."""

    def checkpoints(self, of: int | None = None) -> dict[int, Checkpoint]:
        """The checkpoint of each partition that has had a commit. If one is asked `of`, the others may be left out."""

    def commit(self, partition: int, checkpoint: Checkpoint, writes: Writes) -> None:
        """Stores the writes and the checkpoint durably, all or nothing.

        Raises `FencedError` unless `checkpoint.commits` is one more than the stored number, and `WentBackError`
        unless `checkpoint.epoch` is the store's.
        """

    def close(self) -> None: ...


def checkpoint_of(store: Store, partition: int) -> Checkpoint:
    """The checkpoint that a partition's writer starts from. It reads this before any state."""
    while True:
        epoch = store.epoch
        stored = store.checkpoints(partition).get(partition, Checkpoint())
        if store.epoch == epoch:
            return Checkpoint(stored.commits, stored.offset, epoch)


def check_fence(store: Store, partition: int, checkpoint: Checkpoint) -> None:
    """Raises what a commit after this checkpoint would."""
    now = checkpoint_of(store, partition)
    if now.epoch != checkpoint.epoch:
        raise WentBackError
    if now != checkpoint:
        raise FencedError(partition)
