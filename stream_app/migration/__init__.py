"""Brings a store of an earlier format to today's. Nothing else knows of the earlier formats.

Only the last commit changes the format, and every step may be repeated.
"""

import logging
from contextlib import suppress

from stream_app.core.errors import FencedError
from stream_app.library.tables import ONLY, SETTINGS, Settings
from stream_app.migration import format2, format3, judgments, likes, topics
from stream_app.migration.commits import AlreadyDoneError, begin
from stream_app.storage.partitions import LIBRARY
from stream_app.storage.store import FORMAT, Store

logger = logging.getLogger(__name__)


def migrate(store: Store, settings: Settings) -> None:
    """The caller reads the format again afterwards, since a process that migrates beside this one may fence it."""
    logger.info("Upgrading the library from format %d to format %d", settings.format, FORMAT)
    with suppress(FencedError, AlreadyDoneError):
        format3.reshape_rows(store, settings)  # It comes first, so that every other step can read them.
        if settings.format < 2:
            format2.migrate(store, settings)
        format3.compose_ids(store, settings)
        judgments.migrate(store)
        likes.migrate(store, settings)
        topics.migrate(store, settings)
        transaction = begin(store, LIBRARY)
        transaction[SETTINGS][ONLY] = settings.replace(format=FORMAT)
        transaction.commit()
