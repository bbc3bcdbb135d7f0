"""The facts about selections and operators' edits, and the label codes that are learned from them."""

from collections.abc import Mapping, Sequence

from stream_app.catalog.replica import Replica
from stream_app.catalog.tables import SUMMARY, ImageName, Summary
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
from stream_app.core.spelling import composed
from stream_app.core.versions import Stamp, Version, Write, place
from stream_app.library.tables import ONLY, group_of
from stream_app.library.transaction import Transaction
from stream_app.models.retrieval import behavior
from stream_app.models.retrieval.codes import CodeBook
from stream_app.models.retrieval.feedback import Feedback, founded_by, person_key, query_key
from stream_app.search.lessons import LessonLedger
from stream_app.search.tables import (
    AUTHORED,
    DELETED,
    EDITS,
    EXCLUSIONS,
    LATE_PICKS,
    SELECTIONS,
    SUCCESSORS,
    Selection,
    surviving_code,
)
from stream_app.storage.partitions import LIBRARY
from stream_app.users.people_ledger import PeopleLedger


class ExclusionLedger:
    """The changes that one transaction makes to the images that operators have taken out of label codes.

    One stays out of its code, whatever is picked, withdrawn or erased later. So no count of it is left to go wrong.
    """

    def __init__(self, transaction: Transaction, book: CodeBook) -> None:
        self._exclusions = transaction[EXCLUSIONS]
        self._book = book

    def add(self, number: int, images: list[int]) -> None:
        self._exclusions[number] = sorted({*(self._exclusions[number] or []), *images})
        self.enforce(number)

    def pass_on(self, successors: Mapping[int, int]) -> None:
        """Follows merges, given in their order as each code that went with its successor."""
        for gone, successor in successors.items():
            if images := self._exclusions[gone]:
                self._exclusions[gone] = None
                self.add(successor, images)
            else:
                self.enforce(successor)

    def enforce(self, number: int) -> None:
        if number not in self._book:
            return
        members = self._book[number].members
        for image in self._exclusions[number] or []:
            if image in members:
                self._book.put_member(number, image, None)
        if not members:
            self._book.put_name(number, None)


class CodeLedger:
    """Applies the selections and edits of one transaction to the learner's own code book.

    A selection keeps the id of an image that has not arrived, and learns from it when it does.
    """

    def __init__(self, transaction: Transaction, replica: Replica, book: CodeBook, people: PeopleLedger) -> None:
        self._selections = transaction[SELECTIONS]
        self._edits = transaction[EDITS]
        self._successors = transaction[SUCCESSORS]
        self._late = transaction[LATE_PICKS]
        self._authored = transaction[AUTHORED]
        self._lessons = LessonLedger(transaction, self._stored_feedback)
        self._people = people
        self._exclusions = ExclusionLedger(transaction, book)
        self._summary = transaction[SUMMARY]
        self._replica = replica
        self._book = book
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
                if number != DELETED and isinstance(image := self._name(event.image), int):
                    self._exclusions.add(number, [image])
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
        said = _marks(after).after(marks)
        if time < after.time and (author or "") == (after.by or after.author or ""):
            after = after.replace(time=time, author=account, by=first.by)  # The session began earlier than it seemed.
        self._update(event.session, before, _with_marks(after, said), event.placement)

    def review(self, review: UserReviewed) -> None:
        """Passes on a person's selections that have become another account's, and removes those that are erased."""
        now = clock.stamp()
        for session, selection in self._selections_by(review.to):
            author = self._people.canonical(selection.by or review.to)
            time = review.erased_now if review.erased_now and selection.time > now else selection.time
            account = self._people.account(author, Stamp(time, -1))
            if not account:
                self._update(session, selection, None)
                stamps = [version.stamp for version in _marks(selection).versions.values()]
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
        """Notes which of the ids that this transaction brings have late picks, and tells whether any has."""
        summary = self._summary[ONLY] or Summary()
        late_picks = summary.late_picks + self._late_rows
        awaited = {group for group, _ in self._waiting_for(arrived if late_picks else [])}
        ids_with_late_picks = [id_ for id_ in arrived if group_of(LIBRARY, id_) in awaited] if awaited else []
        self._summary[ONLY] = summary.replace(late_picks=late_picks, ids_with_late_picks=ids_with_late_picks)
        return bool(ids_with_late_picks)

    def _edit(self, event: CodeEdit) -> None:
        name = f"{event.time}:{event.code}"
        number = self._standing(event.code)
        repeated = self._edits[name] == event
        self._edits[name] = event
        if repeated or number not in self._book:
            return
        match event:
            case CodeNamed():
                self._book.put_name(number, event.name)
            case CodesMerged() if (into := self._standing(event.into)) in self._book and into != number:
                behavior.merge(self._book, number, into)
                self._successors[number] = into
                self._exclusions.pass_on({number: into})
            case CodeDeleted():
                self._book.put_name(number, None)
                self._successors[number] = DELETED

    def _update(
        self, session: str, before: Selection, after: Selection | None, placement: Placement | None = None
    ) -> None:
        """Stores a selection or, given `None`, removes it, and brings all that is learned from it up to date."""
        founded = founded_by(session)
        if placement and not self._selections[session] and founded not in self._book:
            self._successors[founded] = None if self._standing(placement.code) == founded else placement.code
        self._selections[session] = after
        self._index(session, before, after)

        was = _feedback(session, before)
        now = _feedback(session, after) if after else was._replace(selected=[], rejected=[])
        teaches = after is not None and not _says_nothing(after)
        if not teaches or (was.person, was.query) != (now.person, now.query):
            self._lessons.remove(session, was)
        if teaches:
            self._lessons.add(session, now)

        number = self._standing(founded)
        if number == DELETED or was == now or not (was.selected or now.selected):
            return
        is_new = number not in self._book
        if is_new:
            self._book.put_name(number, placement.name if placement else "")
        behavior.reinforce(self._book, number, was, now)
        self._exclusions.enforce(number)
        if after and number in self._book and not placement:  # An archive's codes have done their merging.
            successors = behavior.converge(self._replica, self._book, number, now.words if is_new else "")
            self._successors.written |= successors
            self._exclusions.pass_on(successors)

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

    def _stored_feedback(self, session: str) -> Feedback:
        selection = self._selections[session]
        assert selection is not None
        return _feedback(session, selection)

    def _waiting_for(self, ids: Sequence[str]) -> list[tuple[int, str]]:
        return list(LATE_PICKS.scan(self._replica.library.store, [group_of(LIBRARY, id_) for id_ in ids]))

    def _resolved(self, selection: Selection) -> Selection:
        """The selection with a key in place of each id that has arrived."""
        marks = _marks(selection)
        said = verdicts(marks.selected, marks.rejected)
        late = {
            self._name(image): Mark(said.get(image), Write(**version.stamp.times()))
            for image, version in marks.versions.items()
            if self._name(image) != image
        }
        selected, rejected = ([each for each in own if self._name(each) == each] for own in marks[:2])
        versions = {image: version for image, version in marks.versions.items() if self._name(image) == image}
        return _with_marks(selection, Marks(selected, rejected, versions).after(late)).replace(
            query_image=None if selection.query_image is None else self._name(selection.query_image),
            shown=list(dict.fromkeys(map(self._name, selection.shown))),
            set_b=list(dict.fromkeys(map(self._name, selection.set_b))),
        )

    def _standing(self, number: int) -> int:
        return surviving_code(self._successors.__getitem__, number)

    def _name(self, image: ImageName) -> ImageName:
        return self._replica.catalog.keys.get(image, composed(image)) if isinstance(image, str) else image


def _marks(selection: Selection) -> Marks[ImageName]:
    usual = dict.fromkeys(selection.selected + selection.rejected + selection.withdrawn, Version(selection.time))
    return Marks(selection.selected, selection.rejected, usual | selection.versions)


def _with_marks(selection: Selection, marks: Marks[ImageName]) -> Selection:
    versions = {image: version for image, version in marks.versions.items() if version != Version(selection.time)}
    return selection.replace(
        selected=marks.selected, rejected=marks.rejected, withdrawn=marks.withdrawn, versions=versions
    )


def _says_nothing(selection: Selection) -> bool:
    """Whether all its marks were withdrawn. One that never had any turns down its whole page."""
    return bool(selection.withdrawn) and not (selection.selected or selection.rejected)


def _late_ids(selection: Selection) -> set[str]:
    named = selection.query_image, *selection.selected, *selection.rejected
    return {image for image in named if isinstance(image, str)}


def _feedback(session: str, selection: Selection) -> Feedback:
    query = selection.query_image
    if not isinstance(query, int):
        query = query_key(selection.query_text, selection.query_vector or session.encode())
    shown, selected, rejected = (
        [image for image in images if isinstance(image, int)]
        for images in ([] if _says_nothing(selection) else selection.shown, selection.selected, selection.rejected)
    )
    return Feedback(query, shown, selected, rejected, person_key(selection.author, session), selection.query_text or "")
