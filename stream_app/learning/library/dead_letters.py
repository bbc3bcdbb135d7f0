"""Dead letters: events that could not be accepted, kept with their cause for an operator to read and replay."""

import json
import logging
import re
from contextlib import suppress

from stream_app.core.events import DeadLetter, DeadLetterDropped, DeadLetterEvent, ImageAdded
from stream_app.ingest import external_events
from stream_app.learning.library.authors import AuthorLedger
from stream_app.state.library import Library
from stream_app.state.tables.dead_letters import DEAD_LETTER_TOTALS, DEAD_LETTERS, DeadLetterTotals
from stream_app.state.tables.keys import ONLY
from stream_app.state.transaction import Transaction

LONGEST_LETTER = 256 * 2**10
# A flood of bad events must not fill the store and so block the good ones.
MOST_BYTES = 128 * 2**20

logger = logging.getLogger(__name__)


class DeadLetterLedger:
    """The changes that one transaction makes to the dead letters."""

    def __init__(self, transaction: Transaction, library: Library) -> None:
        self._library = library
        self._authors = AuthorLedger(transaction)
        self._transaction = transaction
        self._letters = transaction[DEAD_LETTERS]

    def apply(self, event: DeadLetterEvent) -> None:
        if isinstance(event, DeadLetter):
            author = _author(event.content)
            if not (author and self._authors.is_gone(author)):  # It may be filed after its author's erasure.
                self._file(event)
        elif isinstance(event, DeadLetterDropped):
            self._put(event.id, None)
        else:
            own = self._authors.own(self._library.user_hash(event.user))
            for id_, letter in self._letters.rows().items():
                author = _author(letter.content)
                if _names(letter.content, event.user) or (author and own in self._authors.lineage(author)):
                    self._put(id_, None)
            self.note_erasure()

    def note_erasure(self) -> None:
        """Counts an erasure in this partition, after which its files are scrubbed."""
        totals = self._transaction[DEAD_LETTER_TOTALS][ONLY] or DeadLetterTotals()
        self._transaction[DEAD_LETTER_TOTALS][ONLY] = totals.replace(erasures=totals.erasures + 1)

    def refuse(self, event: ImageAdded, cause: str) -> None:
        """Files an event whose fault shows only once it has its place in the log."""
        id_ = f"commit {self._transaction.number}, event {len(self._letters.written)}"
        self._file(DeadLetter(id=id_, content=external_events.written(event), cause=cause, time=event.time))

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
            self._letters[id_] = letter
            self._transaction[DEAD_LETTER_TOTALS][ONLY] = totals


def _size(letter: DeadLetter | None) -> int:
    return len(letter.id) + len(letter.content) + len(letter.cause) if letter else 0


def _author(content: bytes) -> str | None:
    """The author of a selection, which may have been cut short."""
    found = re.search(rb'"author": ?"([0-9a-f]{32})"', content)
    return found[1].decode() if found else None


def _names(content: bytes, user: str) -> bool:
    """Whether the event is the user's or, if it cannot be read, whether their id is a word in it.

    >>> [_names(each, "7") for each in (b'{"user": 7}', b'{"image": 7}', b'{"user": "7", "ima', b'{"user": 17, "')]
    [True, False, True, False]
    """
    with suppress(ValueError, RecursionError):
        if isinstance(event := json.loads(content), dict):
            return user in (str(event[field]) for field in ("user", "into") if field in event)
    spellings = b"|".join(re.escape(each.encode()) for each in (user, json.dumps(user)[1:-1]))
    return bool(re.search(rb"(?<![\w.])(?:%b)(?![\w.])" % spellings, content))
