"""The lessons that are learned from selections: for each query, what each person has said about it."""

from collections.abc import Callable

from stream_app.models.retrieval.feedback import Feedback
from stream_app.models.retrieval.lessons import lesson_of
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.state.tables.codes import LESSONS, TEACHERS, Taught
from stream_app.state.transaction import Transaction


class LessonLedger:
    """The changes that one transaction makes to the lessons. `feedback_of` gives a session's as it now stands."""

    def __init__(self, transaction: Transaction, feedback_of: Callable[[str], Feedback]) -> None:
        self._lessons = transaction[LESSONS]
        self._teachers = transaction[TEACHERS]
        self._feedback_of = feedback_of

    def add(self, session: str, feedback: Feedback) -> None:
        """Makes a session the newest in its author's lesson."""
        self._put(feedback, [session, *self._others(session, feedback)])

    def remove(self, session: str, feedback: Feedback) -> None:
        self._put(feedback, self._others(session, feedback))

    def _others(self, session: str, feedback: Feedback) -> list[str]:
        taught = self._lessons[feedback.person, feedback.query]
        return [each for each in taught.sessions if each != session] if taught else []

    def _put(self, feedback: Feedback, sessions: list[str]) -> None:
        person, query = feedback.person, feedback.query
        sessions = sessions[: RETRIEVAL.sessions_per_lesson]
        lesson = lesson_of([self._feedback_of(each) for each in sessions])
        self._lessons[person, query] = Taught(sessions, lesson) if sessions else None
        others = [each for each in self._teachers[query] or [] if each != person]
        teachers = [person, *others] if sessions else others
        self._teachers[query] = teachers[: RETRIEVAL.people_per_query] or None
