"""Opening a library: making it if it is new, and bringing it up to date if it is old."""

import secrets
from contextlib import suppress
from typing import Literal

from stream_app.catalog.encoder_switch import finish_switch
from stream_app.core.errors import FencedError, SetupError
from stream_app.core.scale import Scale
from stream_app.library.library import Library
from stream_app.library.tables import ONLY, SETTINGS, SWITCHING, Settings
from stream_app.library.transaction import Transaction
from stream_app.migration import migrate
from stream_app.storage.log import Log
from stream_app.storage.partitions import LIBRARY, is_public
from stream_app.storage.store import FORMAT, Checkpoint, Store

DEFAULT_ENCODER = "siglip"
DEFAULT_SCALE = Scale(1, 5)
MOVE = "export the library and import it into another namespace"
Transport = Literal["sqlite", "redis", "kafka"]


def open_library(
    log: Log,
    store: Store,
    encoder: str | None = None,
    scale: Scale | None = None,
    partitions: int = 1,
    transport: Transport = "sqlite",
    split: int = 0,
) -> Library:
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
    library = Library(log, store, settings)
    library.check_partitions(partitions)
    return library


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
