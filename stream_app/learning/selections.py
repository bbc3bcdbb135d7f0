"""The facts about selections and operators' edits, and the label codes that are learned from them."""

from stream_app.events import CodeDeleted, CodeEdit, CodeNamed, CodesMerged, Selected
from stream_app.replica import Replica
from stream_app.retrieval import behavior
from stream_app.retrieval.codes import CodeBook
from stream_app.retrieval.feedback import Feedback, founded_by, query_key, updated
from stream_app.storage.layout import DELETED, EDITS, HEIRS, SELECTIONS, Selection, follow_heirs
from stream_app.storage.transaction import Transaction


class CodeLedger:
    """Applies the selections and edits of one transaction to the learner's own code book."""

    def __init__(self, transaction: Transaction, replica: Replica, book: CodeBook) -> None:
        self._selections, self._edits, self._heirs = transaction[SELECTIONS], transaction[EDITS], transaction[HEIRS]
        self._replica, self._book = replica, book

    def fault(self, event: Selected) -> str | None:
        for id_ in event.query.image, *event.selected, *event.rejected:
            if id_ is not None and id_ not in self._replica.catalog.keys:
                return f"the image {id_!r} is not in the library; add it, and replay this event"
        return None

    def select(self, event: Selected) -> None:
        before = self._selections[event.session] or Selection(
            query_image=self._replica.catalog.keys.get(event.query.image or ""),
            query_vector=event.query.vector,
            query_text=event.query.text,
            shown=self._keys(event.page.shown),
            set_b=self._keys(event.page.set_b),
            shown_code=event.page.code,
            selected=[],
            rejected=[],
            time=event.time,
        )
        selected, rejected = updated(
            before.selected, before.rejected, *map(self._keys, (event.selected, event.rejected))
        )
        after = self._selections[event.session] = before.but(selected=selected, rejected=rejected)
        self.learn(event.session, before, after)

    def learn(self, session: str, before: Selection, after: Selection) -> None:
        number = self._standing(founded_by(session))
        if number == DELETED or before == after or not (before.selected or after.selected):
            return
        if number not in self._book:
            self._book.put_name(number, "")
        behavior.reinforce(self._book, number, _feedback(session, before), _feedback(session, after))
        if number in self._book:
            self._heirs.written |= behavior.converge(self._replica, self._book, number)

    def edit(self, event: CodeEdit) -> None:
        name, number = f"{event.time}:{event.code}", self._standing(event.code)
        repeated, self._edits[name] = self._edits[name] == event, event
        if repeated or number not in self._book:
            return
        match event:
            case CodeNamed():
                self._book.put_name(number, event.name)
            case CodesMerged() if (into := self._standing(event.into)) in self._book and into != number:
                behavior.merge(self._book, number, into)
                self._heirs[number] = into
            case CodeDeleted():
                self._book.put_name(number, None)
                self._heirs[number] = DELETED

    def _standing(self, number: int) -> int:
        return follow_heirs(self._heirs.__getitem__, number)

    def _keys(self, ids: list[str]) -> list[int]:
        keys = self._replica.catalog.keys
        return list(dict.fromkeys(keys[id_] for id_ in ids if id_ in keys))


def _feedback(session: str, selection: Selection) -> Feedback:
    query = selection.query_image
    if query is None:
        query = query_key(selection.query_text, selection.query_vector or session.encode())
    return Feedback(query, selection.shown, selection.selected, selection.rejected)
