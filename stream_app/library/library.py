"""A library: its log, its store, and the settings that it was made with."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from stream_app.core.errors import SetupError
from stream_app.core.spelling import composed
from stream_app.library.tables import Settings
from stream_app.storage.log import Log, RemoteLog
from stream_app.storage.partitions import LIBRARY, is_public
from stream_app.storage.store import Checkpoint, Store, checkpoint_of

ACCEPT_LOSS = "start one learner with --accept-loss to go on from what the topic holds"


@dataclass(frozen=True)
class Library:
    """One library: its log, its store, and the settings that it was made with."""

    log: Log
    store: Store
    settings: Settings

    def check_partitions(self, count: int) -> None:
        """Refuses a log with too few rating partitions. Any further ones stay empty."""
        if count < self.settings.partitions:
            raise SetupError(
                f"the ratings topic has {count} partitions, and the library was made with {self.settings.partitions}, "
                f"which decides where each user belongs; add partitions to it, and then {ACCEPT_LOSS}"
            )

    def check_log(self) -> None:
        if min(self.recently_behind(self.learned(), self.own_partitions).values(), default=0) < 0:
            on_kafka = self.settings.transport == "kafka"
            remedy = f"a topic has been recreated; {ACCEPT_LOSS}" if on_kafka else "restart Eyeful, which mends the log"
            raise SetupError(f"the log is older than the store, so new events would be taken for old ones; {remedy}")

    def learned(self) -> dict[int, int]:
        """The offset that each partition's learner has reached."""
        return {partition: checkpoint.offset for partition, checkpoint in self.store.checkpoints().items()}

    def behind(self) -> dict[int, int]:
        """How far each partition's learner is from the end of the log. Below zero, the log has been replaced."""
        learned = self.learned()
        return _distances(learned, self.log.ends())

    def recently_behind(self, learned: Mapping[int, int], needed: Collection[int]) -> dict[int, int]:
        """Each learner's lag, without waiting for a broker. Only the `needed` partitions have to be there."""
        ends = self.log.recent_ends(learned, needed) if isinstance(self.log, RemoteLog) else self.log.ends()
        return _distances(learned, ends)

    @property
    def own_partitions(self) -> tuple[int, ...]:
        """The partitions of the log that Eyeful writes."""
        return LIBRARY, *self.rating_partitions

    @property
    def rating_partitions(self) -> range:
        return range(self.settings.partitions)

    def user_hash(self, user: str) -> str:
        """Stands for a user wherever the id must not outlive their erasure."""
        return keyed_hash(self.settings.secret, composed(user))

    def partition_of(self, user_hash: str) -> int:
        return int(user_hash, 16) % self.settings.partitions

    def partition_of_user(self, user: str) -> int:
        return self.partition_of(self.user_hash(user)) if self.settings.partitions > 1 else 0

    def user_key(self, partition: int, serial: int) -> int:
        """The key of a partition's nth user. The partitions' keys interleave, so that they need not ask each other."""
        return serial * self.settings.partitions + partition

    def checkpoint(self, partition: int) -> Checkpoint:
        return checkpoint_of(self.store, partition)


def _distances(learned: Mapping[int, int], ends: Mapping[int, int]) -> dict[int, int]:
    """A public partition is never below zero: that it has been replaced concerns only its own learner."""
    distances = {partition: ends.get(partition, 0) - learned.get(partition, 0) for partition in {*learned, *ends}}
    return {partition: max(0, count) if is_public(partition) else count for partition, count in distances.items()}


def keyed_hash(secret: bytes, user: str) -> str:
    return hashlib.blake2b(user.encode(errors="surrogatepass"), key=secret, digest_size=16).hexdigest()
