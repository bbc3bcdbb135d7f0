"""Lessons: for each query, what each person has said about it."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Floats, Keys
from stream_app.library.transaction import Transaction
from stream_app.models.retrieval.feedback import Feedback
from stream_app.models.retrieval.lessons import Lesson, agreement, lesson_of
from stream_app.models.retrieval.parameters import RETRIEVAL
from stream_app.search.tables import LESSONS, TEACHERS, Taught


class Lessons(NamedTuple):
    """The searcher's `own` lesson, and how far everyone has `agreed` on each image."""

    own: Lesson
    agreed: dict[int, float]

    @classmethod
    def on(cls, replica: Replica, query: int, person: int) -> Self:
        """The lessons about live images. The store's may name some that are deleted, or that the replica lacks."""
        store = replica.library.store
        people = dict.fromkeys([person, *(TEACHERS.get(store, query) or [])])
        stored = LESSONS.read(store, ((each, query) for each in people))
        if not stored:
            return cls(Lesson(), {})
        own = stored[person, query].lesson if (person, query) in stored else Lesson()
        agreed = agreement(each.lesson for each in stored.values())
        named = np.array([*agreed, *own.dismissed], np.int64)
        absent = set(named[~replica.live(named)].tolist())
        return cls(own.apart_from(absent), {key: share for key, share in agreed.items() if key not in absent})

    def favoured(self) -> dict[int, float]:
        """The images that stand for what the query means, each with how sure that is, up to 1."""
        shared = {key: min(1, RETRIEVAL.agreement_weight * share) for key, share in self.agreed.items() if share > 0}
        return dict.fromkeys(self.own.picks, 1.0) or shared

    def bonuses(self, images: Keys) -> Floats:
        """What each image gains in relevance. The searcher's own word outweighs all else."""
        own = dict.fromkeys(self.own.picks, 1) | dict.fromkeys(self.own.dismissed + self.own.rejected, -1)
        if not (own or self.agreed):
            return np.zeros(len(images))
        keys = images.tolist()
        shared = RETRIEVAL.agreement_weight * np.array([self.agreed.get(key, 0.0) for key in keys])
        bonuses: Floats = shared + RETRIEVAL.own_weight * np.array([own.get(key, 0) for key in keys])
        return bonuses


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
