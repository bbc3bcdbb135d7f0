"""A library: its log, its store, and the settings that it was made with."""

import secrets
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, Self

from stream_app.core.errors import FencedError, SetupError
from stream_app.core.scale import Scale
from stream_app.core.spelling import composed
from stream_app.state.encoder_switch import finish_switch
from stream_app.state.hashing import keyed_hash
from stream_app.state.migration import migrate
from stream_app.state.tables.keys import ONLY
from stream_app.state.tables.settings import FORMAT, SETTINGS, SWITCHING, Settings
from stream_app.state.transaction import Transaction
from stream_app.storage.log import Log, RemoteLog
from stream_app.storage.partitions import LIBRARY, is_public
from stream_app.storage.store import Checkpoint, Store, checkpoint_of

DEFAULT_ENCODER = "siglip"
DEFAULT_SCALE = Scale(1, 5)

ACCEPT_LOSS = "start one learner with --accept-loss to go on from what the topic holds"
MOVE = "export the library and import it into another namespace"

Transport = Literal["sqlite", "redis", "kafka"]


@dataclass(frozen=True)
class Library:
    """One library: its log, its store, and the settings that it was made with."""

    log: Log
    store: Store
    settings: Settings

    @classmethod
    def open(
        cls,
        log: Log,
        store: Store,
        encoder: str | None = None,
        scale: Scale | None = None,
        partitions: int = 1,
        transport: Transport = "sqlite",
        split: int = 0,
    ) -> Self:
        """Opens the library in the store, or makes one. An encoder or a scale, if given, must be its own."""
        while (settings := remembered_settings(store, encoder, scale)) is None:
            if any(not is_public(partition) for partition in log.ends()) and SETTINGS.get(store, ONLY) is None:
                raise SetupError(
                    "the store is empty, but the log has another library's events; restore the store from a backup, "
                    "or start a new library with another --data or --namespace"
                )
            transaction = Transaction(store, LIBRARY, Checkpoint(epoch=store.epoch))
            transaction[SETTINGS][ONLY] = Settings(
                format=FORMAT,
                encoder=encoder or DEFAULT_ENCODER,
                scale=scale or DEFAULT_SCALE,
                partitions=partitions,
                secret=secrets.token_bytes(32),
                transport=transport,
                split=split,
            )
            with suppress(FencedError):  # another process has just made it
                transaction.commit()
        if settings.transport != transport:
            remedy = "pass --kafka" if settings.transport == "kafka" else "leave --kafka out"
            raise SetupError(f"the library keeps its log in {settings.transport.title()}; {remedy}, or {MOVE}")
        while settings.format < FORMAT:
            migrate(store, settings)
            settings = SETTINGS.get(store, ONLY) or settings
        while SWITCHING.get(store, ONLY):
            with suppress(FencedError):  # another process is finishing it too
                finish_switch(store)
        library = cls(log, store, settings)
        library.check_partitions(partitions)
        return library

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
        """As `behind`, without waiting for a broker. Only the `needed` partitions have to be there."""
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


def remembered_settings(store: Store, encoder: str | None, scale: Scale | None) -> Settings | None:
    """The settings of the library in the store, if there is one. Refuses those that contradict them."""
    settings = SETTINGS.get(store, ONLY)
    if settings is None:
        return None
    if settings.format > FORMAT:
        raise SetupError(
            f"the library has format {settings.format} and this Eyeful reads format {FORMAT}; upgrade Eyeful"
        )
    for option, asked, own in (("encoder", encoder, settings.encoder), ("scale", scale, settings.scale)):
        if asked not in (None, own):
            reindex = "change it with `eyeful reindex`, " if option == "encoder" else ""
            raise SetupError(
                f"the library was made with --{option} {own}, not {asked}; leave --{option} out, {reindex}"
                "or start another library with --data or --namespace"
            )
    return settings
