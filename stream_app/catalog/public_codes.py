"""The label codes as users' tokens see them: without the sessions that wait for a step, but for the asker's own."""

import heapq
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from stream_app.models.retrieval.codes import CodeBook, CodeRows
from stream_app.models.retrieval.feedback import Judgment
from stream_app.models.retrieval.parameters import RETRIEVAL


class PublicCodes:
    """A second code book, which follows the first in steps."""

    def __init__(self) -> None:
        self._book = CodeBook()
        self._waiting: dict[str, Judgment] = {}
        self._step = 0
        self._lock = threading.Lock()

    def put(self, rows: CodeRows, step: int) -> None:
        """Takes in stored rows, once so many steps have been taken. An erasure counts at once."""
        with self._lock:
            changed = (self._waiting if step > self._step else {}) | rows.judgments
            due = {}
            for session, judgment in changed.items():
                if judgment and judgment.step > step:
                    self._waiting[session] = judgment
                else:
                    due[session] = judgment
                    self._waiting.pop(session, None)
            self._book.put(CodeRows(rows.labels, due))
            self._step = step

    @contextmanager
    def seen_by(self, person: int) -> Iterator[CodeBook]:
        """The book with a person's latest sessions in it, for the length of the block."""
        with self._lock:
            waiting = (row for row in self._waiting.items() if row[1].person == person)
            own = dict(heapq.nlargest(RETRIEVAL.remembered, waiting, key=lambda row: row[1].time))
            before = {session: self._book.judgments.get(session) for session in own}
            try:
                self._book.put(CodeRows({}, dict(own)))
                yield self._book
            finally:
                self._book.put(CodeRows({}, before))
