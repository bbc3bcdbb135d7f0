"""The facts about photo folders, and about the files of the images that come from them."""

import hashlib

from stream_app.catalog.ledger import ImageLedger
from stream_app.catalog.tables import COPY_FOLDERS, DEPARTURES, FOLDERS, RESTORED_FOLDERS, STARS, WATCHES, Image
from stream_app.core.events import ImageEvent, PhotoFound, PhotoLost, PhotoMeasured, StarsRead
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


class PhotoLedger(ImageLedger):
    """The changes that one transaction makes to the images, with what has happened to their files."""

    def apply(self, event: ImageEvent) -> None:
        match event:
            case PhotoFound():
                self._find(event)
            case PhotoLost():
                self._lose(event)
            case PhotoMeasured():
                self._measure(event)
            case StarsRead() if (key := self._aliases[event.id]) is not None:
                self._transaction[STARS][key] = event
            case _:
                super().apply(event)

    def _lose(self, event: PhotoLost) -> None:
        image = self._images[event.key]
        if image and event.replaced:
            self._displace(event.key, image)
        elif image:
            self._put(event.key, image.replace(lost=True))

    def _displace(self, key: int, image: Image) -> None:
        self._put(key, image.replace(id=f"{image.id} (replaced {key})", lost=True))

    def _find(self, event: PhotoFound) -> None:
        if (image := self._images[event.key]) is None:
            return
        key, displaced = self._image_with_id(event.id, exactly=True)
        if displaced and key is not None and key != event.key:
            # Its file was overwritten, or its own move follows. Either way it keeps its ratings.
            self._displace(key, displaced)
        self._put(event.key, image.replace(id=event.id, lost=False))
        self._sources[event.key] = event.source

    def _measure(self, event: PhotoMeasured) -> None:
        image = self._images[event.key]
        source = self._sources[event.key]
        if image and event.digest == (image.upload or (source and source.digest)):
            self._put(event.key, image.replace(shot=event.shot))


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
