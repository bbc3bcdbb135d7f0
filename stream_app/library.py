"""A library: its log, its store, and the settings that it was made with."""

import hashlib
import secrets
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from stream_app.errors import FencedError, SetupError
from stream_app.storage.layout import FORMAT, LIBRARY, ONLY, SETTINGS, Settings
from stream_app.storage.log import Log
from stream_app.storage.store import Checkpoint, Store
from stream_app.storage.transaction import Transaction
from stream_app.taste.scale import Scale

DEFAULT_ENCODER = "siglip"
DEFAULT_SCALE = Scale(1, 5)


@dataclass(frozen=True)
class Library:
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
    ) -> Self:
        """Opens the library in the store, or makes one. An encoder or a scale, if given, must be its own."""
        while (settings := remembered_settings(store, encoder, scale)) is None:
            transaction = Transaction(store, LIBRARY, Checkpoint())
            transaction[SETTINGS][ONLY] = Settings(
                format=FORMAT,
                encoder=encoder or DEFAULT_ENCODER,
                scale=scale or DEFAULT_SCALE,
                partitions=partitions,
                secret=secrets.token_bytes(32),
            )
            with suppress(FencedError):  # another process has just made it
                transaction.commit()
        checkpoints, ends = store.checkpoints(), log.ends()
        if any(ends.get(partition, 0) < checkpoint.offset for partition, checkpoint in checkpoints.items()):
            raise SetupError(
                "the log is older than the store, so new events would be taken for old ones; "
                "restore both from the same backup"
            )
        return cls(log, store, settings)

    @property
    def rating_partitions(self) -> range:
        return range(self.settings.partitions)

    def user_hash(self, user: str) -> str:
        """Stands for a user wherever the id must not outlive their erasure."""
        return hashlib.blake2b(user.encode(), key=self.settings.secret, digest_size=16).hexdigest()

    def partition_of(self, user: str) -> int:
        return int(self.user_hash(user), 16) % self.settings.partitions

    def user_key(self, partition: int, serial: int) -> int:
        """Partitions hand out interleaved keys, so that they need not ask each other."""
        return serial * self.settings.partitions + partition

    def checkpoint(self, partition: int) -> Checkpoint:
        return self.store.checkpoints().get(partition, Checkpoint())


def remembered_settings(store: Store, encoder: str | None, scale: Scale | None) -> Settings | None:
    """The settings of the library in the store, if there is one. Refuses those that contradict them."""
    settings = SETTINGS.get(store, ONLY)
    if settings is None:
        return None
    if settings.format != FORMAT:
        raise SetupError(
            f"the library has format {settings.format} and this Eyeful reads format {FORMAT}; upgrade Eyeful"
        )
    for option, asked, own in (("encoder", encoder, settings.encoder), ("scale", scale, settings.scale)):
        if asked not in (None, own):
            raise SetupError(
                f"the library was made with --{option} {own}, not {asked}; "
                f"leave --{option} out, or start another library with --data"
            )
    return settings
