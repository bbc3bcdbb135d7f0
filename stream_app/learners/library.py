"""The learner of the library partition: images, folders, selections, edits of codes, and restores."""

import sys
from collections.abc import Sequence
from itertools import groupby

from stream_app.catalog.replica import Replica
from stream_app.catalog.tables import ALIASES, IMPORTS, SUMMARY, Summary
from stream_app.core.events import (
    CullEvent,
    DeadLetterEvent,
    FileImported,
    ImageAdded,
    ImageLabelled,
    LibraryEvent,
    PersonEvent,
    RatingEvent,
    SearchesExpired,
    SearchEvent,
    teaches_codes,
)
from stream_app.core.events.library import HoldoutSet, TokensInUse
from stream_app.core.photos import FolderEvent
from stream_app.learners.base import EventLearner, library_events
from stream_app.learners.dead_letters import DeadLetterLedger, note_erasure
from stream_app.library.publishing import publish, unlearned
from stream_app.library.staging import Staging
from stream_app.library.tables import ONLY
from stream_app.library.transaction import Transaction
from stream_app.models.retrieval.codes import CodeBook
from stream_app.photos.ledger import PhotoLedger, apply_to_folders
from stream_app.photos.stored_culls import erase_culls, store_cull
from stream_app.search.ledger import CodeLedger
from stream_app.search.tables import all_codes
from stream_app.storage.log import Entry
from stream_app.storage.partitions import LIBRARY
from stream_app.users.holdout import set_holdout
from stream_app.users.people_ledger import PeopleLedger
from stream_app.users.tables import REVIEWS

RESTORE_BACKLOG = 100_000  # A restore waits while the log has this many events to learn.


class LibraryLearner(EventLearner[LibraryEvent]):
    """The learner of the library partition. It has a code book of its own, so that no query sees uncommitted codes."""

    def __init__(self, replica: Replica) -> None:
        super().__init__(replica, LIBRARY)
        self._staging = Staging(self.store)

    def idle(self) -> bool:
        if self._has_late_picks:
            self._commit([], through=None)
            return True
        return self._restore_a_part()

    def _load(self) -> None:
        self._book = CodeBook()
        self._book.put(all_codes(self.store))
        self._has_late_picks = bool((SUMMARY.get(self.store, ONLY) or Summary()).ids_with_late_picks)

    def _decode(self, payload: bytes) -> list[LibraryEvent]:
        return library_events(payload)

    def _learn(self, entries: list[Entry]) -> None:
        """Learns each run of messages of one kind in a commit of its own."""
        messages = [(entry, self._decoded(entry)) for entry in entries]
        for _, run in groupby(messages, key=lambda message: any(map(teaches_codes, message[1][:1]))):
            read, lists = zip(*run, strict=True)
            events = [event for events in lists for event in events]
            self._apply_or_set_aside(events, read[-1], f"library, offset {read[-1].offset}")
        self._restore_a_part()  # Under a steady trickle of events the learner is never idle.

    def _apply(self, events: Sequence[LibraryEvent], through: Entry | None) -> None:
        self._commit(events, through)
        self.replica.refresh()

    def _restore_a_part(self) -> bool:
        """Applies the next part of a sealed restore, and tells whether there was one.

        A crash before the part is marked as applied only applies it again, which changes nothing.
        """
        if not (part := self._staging.next_part()) or unlearned(self.library, public=False) > RESTORE_BACKLOG:
            return False
        own = [fact for fact in part.facts if not isinstance(fact, RatingEvent)]
        for number, (_, run) in enumerate(groupby(own, teaches_codes)):
            self._apply_or_set_aside(list(run), None, f"restore {part.restore}, part {part.number}.{number}")
        publish(self.library, [fact for fact in part.facts if isinstance(fact, RatingEvent)], backlog=sys.maxsize)
        if part.is_last:
            self._commit([], through=None, ends_a_restore=True)
        self._staging.mark_applied(part)
        return True

    def _commit(self, events: Sequence[LibraryEvent], through: Entry | None, *, ends_a_restore: bool = False) -> None:
        """Applies and commits events of one kind.

        Images and selections go in separate commits, so that a selection finds its images in the replica.

        The rating partitions must read a merge or an erasure when they are told of it, so that is done after its
        commit. The offset moves only then, so that whoever waits for the event also finds the news of it in the log.
        """
        transaction = self._begin()
        people = PeopleLedger(transaction, self.library)
        if ends_a_restore:
            people.unite_all()
            DeadLetterLedger(transaction, self.library, people).erase_all()
        self._change(transaction, people, events)
        reviews = list(dict.fromkeys([*(transaction[REVIEWS][ONLY] or []), *people.reviews]))
        if reviews or people.names:
            transaction[REVIEWS][ONLY] = reviews
            self.checkpoint = transaction.commit()
            publish(self.library, [*people.names, *reviews], backlog=sys.maxsize)
            transaction = self._begin()
            transaction[REVIEWS][ONLY] = None
            self._change(transaction, PeopleLedger(transaction, self.library), [])
        if people.erased or any(isinstance(event, SearchesExpired) for event in events):
            note_erasure(transaction)
        self.checkpoint = transaction.commit(through)

    def _change(self, transaction: Transaction, people: PeopleLedger, events: Sequence[LibraryEvent]) -> None:
        codes = CodeLedger(transaction, self.replica, self._book, people)
        codes.learn_late_picks()
        images = PhotoLedger(transaction, self.library.settings.space)
        letters = DeadLetterLedger(transaction, self.library, people)
        images.prefetch([event.id for event in events if isinstance(event, ImageAdded | ImageLabelled)])
        for event in events:
            if isinstance(event, SearchEvent):
                codes.apply(event)
            elif isinstance(event, ImageAdded) and (fault := images.fault(event)):
                letters.refuse(event, fault)
            elif isinstance(event, DeadLetterEvent):
                letters.apply(event)
            elif isinstance(event, FolderEvent):
                apply_to_folders(transaction, event)
            elif isinstance(event, CullEvent):
                store_cull(transaction, people, event)
            elif isinstance(event, HoldoutSet):
                set_holdout(transaction, event)
            elif isinstance(event, TokensInUse):
                images.note_tokens()
            elif isinstance(event, FileImported):
                transaction[IMPORTS][event.digest] = transaction[IMPORTS][event.digest] or event.time
            elif isinstance(event, PersonEvent):
                people.apply(event)
            else:
                images.apply(event)
        for review in dict.fromkeys(people.reviews):
            codes.review(review)
        for hashed, id_ in people.erased.items():
            letters.erase(hashed, id_)
            erase_culls(transaction, people, hashed)
        images.close(len(events))
        self._has_late_picks = codes.close(list(transaction[ALIASES].written))
