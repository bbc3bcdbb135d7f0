"""The learner of the library partition: images, folders, selections and edits of codes."""

from itertools import groupby

from stream_app.events import (
    CodeEdit,
    FileImported,
    FolderAdded,
    ImageAdded,
    ImageLabelled,
    LetterEvent,
    LibraryEvent,
    Selected,
    teaches_codes,
)
from stream_app.learning.images import ImageLedger
from stream_app.learning.letters import LetterLedger
from stream_app.learning.partition import Learner
from stream_app.learning.selections import CodeLedger
from stream_app.publishing import library_events
from stream_app.replica import Replica
from stream_app.retrieval.codes import CodeBook
from stream_app.storage import layout
from stream_app.storage.layout import CODE_FEED, LIBRARY, CodeChange
from stream_app.storage.log import Entry


class LibraryLearner(Learner):
    """It learns in a code book of its own, so that no query sees what is not committed."""

    def __init__(self, replica: Replica) -> None:
        super().__init__(replica, LIBRARY)
        self._book = CodeBook(replica.catalog.vectors)
        self._book.put(layout.all_codes(self.store))

    def _learn(self, entries: list[Entry]) -> None:
        """Images and selections go in separate commits, so that a selection finds its images in the replica."""
        messages = [(entry, library_events(entry.payload)) for entry in entries]
        for _, run in groupby(messages, key=lambda message: any(map(teaches_codes, message[1][:1]))):
            read, lists = zip(*run, strict=True)
            self._apply([event for events in lists for event in events], read[-1])
        self.replica.refresh()

    def _apply(self, events: list[LibraryEvent], through: Entry) -> None:
        transaction = self._begin()
        images = ImageLedger(transaction, self.library.settings.encoder)
        codes = CodeLedger(transaction, self.replica, self._book)
        letters = LetterLedger(transaction)
        images.prefetch([event.id for event in events if isinstance(event, ImageAdded | ImageLabelled)])
        for event in events:
            if isinstance(event, Selected):
                if fault := codes.fault(event):
                    letters.refuse(event, fault)
                else:
                    codes.select(event)
            elif isinstance(event, ImageAdded) and (fault := images.fault(event)):
                letters.refuse(event, fault)
            elif isinstance(event, LetterEvent):
                letters.apply(event)
            elif isinstance(event, CodeEdit):
                codes.edit(event)
            elif isinstance(event, FolderAdded):
                transaction[layout.FOLDERS][event.prefix] = event.path
            elif isinstance(event, FileImported):
                transaction[layout.IMPORTS][event.digest] = transaction[layout.IMPORTS][event.digest] or event.time
            else:
                images.apply(event)
        images.close(len(events))
        self._book.vectors_changed(images.vectors.written)

        rows = self._book.take_changes()
        transaction[layout.CODES].written |= rows.names
        transaction[layout.MEMBERS].written |= rows.members
        transaction[layout.LINKS].written |= rows.links
        transaction[CODE_FEED][transaction.number] = CodeChange([*rows.names], [*rows.members], [*rows.links])
        transaction[CODE_FEED][transaction.number - layout.FEED_LENGTH] = None
        self.checkpoint = transaction.commit(through)
