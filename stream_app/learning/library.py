"""The learner of the library partition: images, folders and selections."""

from stream_app.events import FolderAdded, Selected
from stream_app.learning.images import ImageLedger
from stream_app.learning.partition import Learner
from stream_app.learning.selections import learn_selection
from stream_app.publishing import library_events
from stream_app.replica import Replica
from stream_app.storage.layout import ALIASES, CODES, FEED, FOLDERS, IMAGES, LIBRARY, MEMBERS, Change
from stream_app.storage.log import Entry

FEED_LENGTH = 10_000


class LibraryLearner(Learner):
    """Commits message by message, so that a selection finds all that came before it in the replica."""

    def __init__(self, replica: Replica) -> None:
        super().__init__(replica, LIBRARY)

    def _learn(self, entries: list[Entry]) -> None:
        for offset, payload in entries:
            transaction = self._begin()
            images = ImageLedger(transaction, self.library.settings.encoder)
            for event in library_events(payload):
                match event:
                    case Selected():
                        learn_selection(transaction, self.replica, event)
                    case FolderAdded():
                        transaction[FOLDERS][event.prefix] = event.path
                    case _:
                        images.apply(event)
            images.close()
            transaction[FEED][transaction.number] = Change(
                images=list(transaction[IMAGES].written),
                vectors=list(images.vectors.written),
                aliases=list(transaction[ALIASES].written),
                codes=list(transaction[CODES].written),
                members=list(transaction[MEMBERS].written),
            )
            transaction[FEED][transaction.number - FEED_LENGTH] = None
            self.checkpoint = transaction.commit(offset)
        self.replica.refresh()
