"""The facts about selections and operators' edits, and the label codes that are learned from them."""

from collections.abc import Sequence

from stream_app.catalog.replica import Replica
from stream_app.catalog.tables import CHANGES_KEPT, SUMMARY, ImageName, Summary
from stream_app.core import clock
from stream_app.core.events import (
    CodeDeleted,
    CodeEdit,
    CodeNamed,
    CodesMerged,
    ImageExcluded,
    Placement,
    SearchesExpired,
    SearchEvent,
    Selected,
    UserReviewed,
)
from stream_app.core.marks import Mark, Marks, verdicts
from stream_app.core.people import Person
from stream_app.core.privacy import Step
from stream_app.core.spelling import composed
from stream_app.core.versions import Stamp, Write, place
from stream_app.library.tables import ONLY, group_of
from stream_app.library.transaction import Transaction
from stream_app.models.retrieval.behavior import CodeLearner, with_doubts
from stream_app.models.retrieval.codes import CodeBook, Label
from stream_app.models.retrieval.feedback import founded_by, person_key
from stream_app.search.judgments import asker, judgments
from stream_app.search.tables import (
    AUTHORED,
    CODE_CHANGES,
    EDITS,
    JUDGMENTS,
    LABELS,
    LATE_PICKS,
    SELECTIONS,
    SUCCESSORS,
    CodeChange,
    Selection,
    surviving_code,
)
from stream_app.storage.partitions import LIBRARY
from stream_app.users.people_ledger import PeopleLedger


class CodeLedger:
    """Applies the selections and edits of one transaction to the learner's own code book.

    A selection keeps the id of an image that has not arrived, and learns from it when it does.
    """

    def __init__(self, transaction: Transaction, replica: Replica, book: CodeBook, people: PeopleLedger) -> None:
        self._selections = transaction[SELECTIONS]
        self._edits = transaction[EDITS]
        self._successors = transaction[SUCCESSORS]
        self._transaction = transaction
        self._late = transaction[LATE_PICKS]
        self._authored = transaction[AUTHORED]
        self._people = people
        self._learner = CodeLearner(replica, book)
        self._summary = transaction[SUMMARY]
        self._replica = replica
        self._book = book
        self._next_step = (self._summary[ONLY] or Summary()).code_steps + 1
        self._searchers: list[int] = []
        self._late_rows = 0  # how many rows of LATE_PICKS this transaction adds

    def apply(self, event: SearchEvent) -> None:
        match event:
            case Selected():
                self._select(event)
            case SearchesExpired():
                if self._people.expire(event.author, event.active):
                    for session, selection in self._selections_by(event.author):
                        self._update(session, selection, None)
            case ImageExcluded():
                number = self._standing(event.code)
                if number and isinstance(image := self._name(event.image), int):
                    label = self._book.labels.get(number, Label())
                    self._book.put_label(number, label.replace(excluded=label.excluded | {image}))
            case _:
                self._edit(event)

    def _select(self, event: Selected) -> None:
        author = account = None
        time = event.done
        if event.author:
            self._people.unite([event.author, *event.aliases])
            author = self._people.canonical(event.author)
            stamp = place(event, [change.stamp for _, change in self._people.changes(author)])
            if not (account := self._people.account(author, stamp)):
                return
            self._people.note_activity(account)
            time = stamp.time
        first = Selection(
            query_image=event.query.image,
            query_vector=event.query.vector,
            query_text=event.query.text,
            shown=[*event.page.shown],
            set_b=[*event.page.set_b],
            shown_code=event.page.code,
            selected=[],
            rejected=[],
            time=time,
            author=account,
            by=None if author == account else author,
        )
        before = self._selections[event.session] or self._resolved(first)
        writes = {id_: Write(**version.stamp.times()) for id_, version in event.versions.items()}
        marks = {self._name(id_): Mark(picked, writes.get(id_, event)) for id_, picked in event.said.items()}
        after = self._resolved(before)
        said = after.marks().after(marks)
        if time < after.time and (author or "") == (after.by or after.author or ""):
            after = after.replace(time=time, author=account, by=first.by)  # The session began earlier than it seemed.
        self._update(event.session, before, after.with_marks(said), event.placement)

    def review(self, review: UserReviewed) -> None:
        """Passes on a person's selections that have become another account's, and removes those that are erased."""
        now = clock.stamp()
        for session, selection in self._selections_by(review.to):
            author = self._people.canonical(selection.by or review.to)
            time = review.erased_now if review.erased_now and selection.time > now else selection.time
            account = self._people.account(author, Stamp(time, -1))
            if not account:
                self._update(session, selection, None)
                stamps = [version.stamp for version in selection.marks().versions.values()]
                wrong = tuple(stamp.stated for stamp in stamps if stamp.stated != stamp.time or stamp.time > now)
                self._people.learn(author, Person(erased_times=wrong))
            elif (account, by := None if author == account else author) != (review.to, selection.by):
                self._people.note_activity(account)
                self._update(session, selection, selection.replace(author=account, by=by))

    def learn_late_picks(self) -> None:
        """Learns from the images that the last commit brought, in the sessions that had named them."""
        summary = self._summary[ONLY] or Summary()
        for session in sorted({session for _, session in self._waiting_for(summary.ids_with_late_picks)}):
            if before := self._selections[session]:
                self._update(session, before, self._resolved(before))

    def close(self, arrived: Sequence[str]) -> bool:
        """Writes the codes' changes, notes which ids that have `arrived` have late picks, and tells if any has."""
        self._learner.revisit()
        transaction, rows = self._transaction, self._book.take_changes()
        transaction[LABELS].written |= rows.labels
        transaction[JUDGMENTS].written |= rows.judgments
        transaction[CODE_CHANGES][transaction.number] = CodeChange([*rows.labels], [*rows.judgments])
        transaction[CODE_CHANGES][transaction.number - CHANGES_KEPT] = None
        self._successors.written |= self._learner.successors

        summary = self._summary[ONLY] or Summary()
        late_picks = summary.late_picks + self._late_rows
        awaited = {group for group, _ in self._waiting_for(arrived if late_picks else [])}
        ids_with_late_picks = [id_ for id_ in arrived if group_of(LIBRARY, id_) in awaited] if awaited else []
        step = summary.searchers.joined(self._searchers)
        if step.is_full:
            summary, step = summary.replace(code_steps=self._next_step), Step()
        summary = summary.replace(searchers=step)
        self._summary[ONLY] = summary.replace(late_picks=late_picks, ids_with_late_picks=ids_with_late_picks)
        return bool(ids_with_late_picks)

    def _edit(self, event: CodeEdit) -> None:
        name = f"{event.time}:{event.code}"
        number = self._standing(event.code)
        repeated = self._edits[name] == event
        self._edits[name] = event
        if repeated:
            return
        match event:
            case CodeNamed() if number in self._book:
                self._book.put_label(number, self._book[number].label.replace(name=event.name))
            case CodesMerged():
                into = self._standing(event.into)
                if number != into and number in self._book and into in self._book:
                    self._learner.merge(number, into)
                if into:  # An archive's edits come before its codes.
                    self._book.put_label(into, self._book.labels.get(into, Label()).replace(merged=True))
            case CodeDeleted() if number in self._book:
                self._learner.delete(number)

    def _update(
        self, session: str, before: Selection, after: Selection | None, placement: Placement | None = None
    ) -> None:
        """Stores a selection or, given `None`, removes it, and brings all that is learned from it up to date."""
        self._selections[session] = after
        self._index(session, before, after)
        if after is None:
            self._learner.erase(session)
            return
        sessions = [*self._book.lessons.sessions(*asker(session, after)), session]
        self._selections.prefetch(sessions)
        for each, judgment in judgments({one: own for one in sessions if (own := self._selections[one])}).items():
            old = self._book.judgments.get(each)
            judgment = judgment.replace(code=self._standing(old.code) if old and old.code is not None else None)
            if old and old.replace(doubted=(), step=0) == judgment:
                continue
            judgment = with_doubts(self._replica, judgment).replace(step=self._next_step)
            self._searchers.append(judgment.person)
            if not placement:
                self._learner.learn(each, judgment, founded_by(each))
            elif each == session and judgment.code is None:  # An archive's codes have done their merging.
                self._learner.put(each, judgment.replace(code=self._placed(session, placement)))
            else:
                self._learner.put(each, judgment)

    def _placed(self, session: str, placement: Placement) -> int:
        """The code for a session from an archive. The number of the code that it once founded stands for that one."""
        number = placement.code
        if number and number not in self._book:
            label = self._book.labels.get(number, Label())
            self._book.put_label(number, label.replace(name=placement.name, merged=placement.merged or label.merged))
            self._learner.successors[number] = None
        if (founded := founded_by(session)) != number and founded not in self._book:
            self._learner.successors[founded] = number
        return number

    def _index(self, session: str, before: Selection, after: Selection | None) -> None:
        """Keeps the rows by which a selection is found from its author, and from the images that it waits for."""
        if before.author:
            self._authored[person_key(before.author, session), session] = None
        if after and after.author:
            self._authored[person_key(after.author, session), session] = True
        awaited = _late_ids(after) if after else set()
        for id_ in _late_ids(before) | awaited:
            row = (group_of(LIBRARY, id_), session)
            self._late_rows += (id_ in awaited) - bool(self._late[row])
            self._late[row] = id_ in awaited or None

    def _selections_by(self, author: str) -> list[tuple[str, Selection]]:
        """An author's sessions with their selections, the oldest first."""
        person = person_key(author, session="")
        sessions = [session for _, session in self._authored.rows(person)]
        self._selections.prefetch(sessions)
        stored = [(session, selection) for session in sessions if (selection := self._selections[session])]
        return sorted(stored, key=lambda each: each[1].time)

    def _waiting_for(self, ids: Sequence[str]) -> list[tuple[int, str]]:
        return list(LATE_PICKS.scan(self._replica.library.store, [group_of(LIBRARY, id_) for id_ in ids]))

    def _resolved(self, selection: Selection) -> Selection:
        """The selection with a key in place of each id that has arrived."""
        marks = selection.marks()
        said = verdicts(marks.selected, marks.rejected)
        late = {
            self._name(image): Mark(said.get(image), Write(**version.stamp.times()))
            for image, version in marks.versions.items()
            if self._name(image) != image
        }
        selected, rejected = ([each for each in own if self._name(each) == each] for own in marks[:2])
        versions = {image: version for image, version in marks.versions.items() if self._name(image) == image}
        return selection.with_marks(Marks(selected, rejected, versions).after(late)).replace(
            query_image=None if selection.query_image is None else self._name(selection.query_image),
            shown=list(dict.fromkeys(map(self._name, selection.shown))),
            set_b=list(dict.fromkeys(map(self._name, selection.set_b))),
        )

    def _standing(self, number: int) -> int:
        newer = self._learner.successors
        return surviving_code(lambda each: newer[each] if each in newer else self._successors[each], number)

    def _name(self, image: ImageName) -> ImageName:
        return self._replica.catalog.keys.get(image, composed(image)) if isinstance(image, str) else image


def _late_ids(selection: Selection) -> set[str]:
    named = selection.query_image, *selection.selected, *selection.rejected
    return {image for image in named if isinstance(image, str)}
