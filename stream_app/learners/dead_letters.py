"""Dead letters: events that could not be accepted, kept with their cause for an operator to read and replay."""

import heapq
import logging
from datetime import datetime

from stream_app.catalog.replica import Replica
from stream_app.core import clock
from stream_app.core.events import DeadLetter, DeadLetterEvent, ImageAdded
from stream_app.core.records import Record
from stream_app.core.spelling import spellings
from stream_app.core.versions import Stamp
from stream_app.library import external_events
from stream_app.library.letter_index import TERM_BYTES, LetterIndex, author_in, names, terms, users_in
from stream_app.library.library import Library
from stream_app.library.tables import DEAD_LETTER_TOTALS, DEAD_LETTERS, ONLY, DeadLetterTotals
from stream_app.library.transaction import Transaction
from stream_app.users.people_ledger import PeopleLedger

LONGEST_LETTER = 256 * 2**10
# A flood of bad events must not fill the store and so block the good ones.
MOST_BYTES = 128 * 2**20

logger = logging.getLogger(__name__)


class DeadLetterLedger:
    """The changes that one transaction makes to the dead letters."""

    def __init__(self, transaction: Transaction, library: Library, people: PeopleLedger) -> None:
        self._people = people
        self._store = library.store
        self._transaction = transaction
        self._letters = transaction[DEAD_LETTERS]
        self._index = LetterIndex(transaction, library.settings.secret)

    def apply(self, event: DeadLetterEvent) -> None:
        if not isinstance(event, DeadLetter):
            self._put(event.id, None)
        elif not self._is_erased(event):  # It may be filed after its author's erasure.
            self._file(event)

    def refuse(self, event: ImageAdded, cause: str) -> None:
        """Files an event whose fault shows only once it has its place in the log."""
        id_ = f"commit {self._transaction.number}, event {len(self._letters.written)}"
        self._file(DeadLetter(id=id_, content=external_events.written(event), cause=cause, time=event.time))

    def erase(self, hashed: str, user: str | None) -> None:
        """Removes the letters that name an erased user, and those of their selections."""
        ids = spellings(user) if user else []
        found = set[str]().union(
            *map(self._index.by_user, ids), *map(self._index.by_author, self._people.with_predecessors(hashed))
        )
        self._letters.prefetch(found)
        for letter in filter(None, map(self._letters.__getitem__, sorted(found))):
            is_theirs = author_in(letter.content) == hashed or any(names(letter.content, id_) for id_ in ids)
            if is_theirs or self._is_erased(letter):
                self._put(letter.id, None)

    def erase_all(self) -> None:
        """Removes the letters of those whom a restored archive has erased, since it holds no id to find them by."""
        for letter in filter(self._is_erased, DEAD_LETTERS.scan(self._store).values()):
            self._put(letter.id, None)

    def _is_erased(self, letter: DeadLetter) -> bool:
        named = (each for user in users_in(letter.content) or () for each in self._people.hashes_of(user))
        hashes = filter(None, [author_in(letter.content), *named])
        return not all(self._people.account(each, Stamp(letter.time, letter.time)) for each in hashes)

    def _file(self, letter: DeadLetter) -> None:
        """Files a letter under a free id. An archive's letter may have the id of another, and must not replace it."""
        while (other := self._letters[letter.id]) and other.content != letter.content:
            letter = letter.replace(id=letter.id + "+")
        self._put(letter.id, letter)

    def _put(self, id_: str, letter: DeadLetter | None) -> None:
        before = self._letters[id_]
        totals = self._transaction[DEAD_LETTER_TOTALS][ONLY] or DeadLetterTotals()
        totals = totals.replace(
            letters=totals.letters + bool(letter) - bool(before), size=totals.size + _size(letter) - _size(before)
        )
        if letter and not letter.acknowledged and totals.size > MOST_BYTES:
            logger.error("The dead letters are full, so this one is only in the topic: %s: %s", id_, letter.cause)
        else:
            if before:
                self._index.remove(before)
            if letter:
                self._index.add(letter)
            self._letters[id_] = letter
            self._transaction[DEAD_LETTER_TOTALS][ONLY] = totals


def note_erasure(transaction: Transaction) -> None:
    """Counts an erasure in the library partition, after which the files are scrubbed."""
    totals = transaction[DEAD_LETTER_TOTALS][ONLY] or DeadLetterTotals()
    transaction[DEAD_LETTER_TOTALS][ONLY] = totals.replace(erasures=totals.erasures + 1)


def _size(letter: DeadLetter | None) -> int:
    if not letter:
        return 0
    return len(letter.id) + len(letter.content) + len(letter.cause) + TERM_BYTES * len(terms(letter.content))


class ListedDeadLetter(Record, frozen=True):
    """An event that could not be learned, with the cause."""

    id: str
    event: str
    cause: str
    time: datetime


class DeadLetterPage(Record, frozen=True):
    """A page of dead letters."""

    letters: list[ListedDeadLetter]
    next: str | None


def letters(replica: Replica, cursor: str | None, count: int) -> DeadLetterPage:
    stored = DEAD_LETTERS.scan(replica.library.store)
    ids = heapq.nsmallest(count + 1, (id_ for id_ in stored if id_ >= (cursor or "")))
    return DeadLetterPage([listed_letter(stored[id_]) for id_ in ids[:count]], ids[count] if len(ids) > count else None)


def listed_letter(letter: DeadLetter) -> ListedDeadLetter:
    event = letter.content.decode(errors="replace")
    return ListedDeadLetter(letter.id, event, letter.cause, clock.to_datetime(letter.time))
