"""The facts about photo folders."""

import hashlib

from stream_app.catalog.tables import COPY_FOLDERS, DEPARTURES, FOLDERS, RESTORED_FOLDERS, WATCHES
from stream_app.core.photos import (
    CopiesMade,
    FileLeft,
    FolderAdded,
    FolderEvent,
    FolderForgotten,
    FolderRestored,
    FolderWatched,
)
from stream_app.library.transaction import Transaction


def apply_to_folders(transaction: Transaction, event: FolderEvent) -> None:
    match event:
        case FolderAdded():
            transaction[FOLDERS][event.prefix] = event.path
        case FolderWatched():
            transaction[WATCHES][event.path.hex()] = event
        case FolderForgotten():
            transaction[WATCHES][event.path.hex()] = None
        case CopiesMade():
            transaction[COPY_FOLDERS][event.path.hex()] = event
        case FileLeft():
            transaction[DEPARTURES][event.key] = event.time or None
        case FolderRestored():
            key = hashlib.sha256(b"\0".join([event.path, *event.excluded])).hexdigest()
            known = transaction[RESTORED_FOLDERS][key]
            transaction[RESTORED_FOLDERS][key] = known if known and known.is_found else event
