"""Lessons: what people have said about one query. Label codes carry what they teach over to other queries."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.models.retrieval.feedback import Judgment
from stream_app.models.retrieval.parameters import RETRIEVAL

Key = TypeVar("Key")
Timeline = list[tuple[int, str, Judgment]]  # sessions after their times, in order


class Lessons(NamedTuple):
    """A searcher's own `picks` and `rejected` images for a query, and how far everyone has `agreed` on each image."""

    picks: list[int]
    rejected: list[int]
    agreed: dict[int, float]

    def apart_from(self, images: set[int]) -> "Lessons":
        """The lessons as if the searcher had said nothing of these images."""
        picks, rejected = ([image for image in own if image not in images] for own in (self.picks, self.rejected))
        return Lessons(picks, rejected, self.agreed)

    def favoured(self) -> dict[int, float]:
        """The images that stand for what the query means, each with its pull, where the query's own is 1.

        A crowd's pull grows slowly, so that a few people may lift an image but do not turn the whole page.
        """
        agreed = {key: min(1, gain) ** 2 for key, gain in self.agreed.items() if gain > 0}
        return dict.fromkeys(self.picks, 2.0) or agreed

    def bonuses(self, images: Keys) -> Floats:
        """What each image gains in relevance. The searcher's own word outweighs all else."""
        own = dict.fromkeys(self.picks, RETRIEVAL.own_weight) | dict.fromkeys(self.rejected, -RETRIEVAL.own_weight)
        if not (own or self.agreed):
            return np.zeros(len(images))
        return np.array([self.agreed.get(key, 0.0) + own.get(key, 0.0) for key in images.tolist()])


class LessonIndex:
    """Sessions by their query and person, and those with a text by the images that were picked in them."""

    def __init__(self) -> None:
        self._by_query: dict[tuple[int, int], Timeline] = {}  # by query and person
        self._teachers: dict[int, list[tuple[int, int]]] = {}  # by query, each person after their last time, in order
        self._by_pick: dict[int, Timeline] = {}

    def replace(self, session: str, old: Judgment | None, new: Judgment | None) -> None:
        for judgment, stands in (old, False), (new, True):
            if not judgment:
                continue
            asker = judgment.query, judgment.person
            teachers = self._teachers.setdefault(judgment.query, [])
            if own := self._by_query.get(asker):
                del teachers[bisect_left(teachers, (own[-1][0], judgment.person))]
            if own := _put(self._by_query, asker, session, judgment, stands=stands):
                insort(teachers, (own[-1][0], judgment.person))
            if not teachers:
                del self._teachers[judgment.query]
            for image in judgment.picks if judgment.embedding else ():
                _put(self._by_pick, image, session, judgment, stands=stands)

    def sessions(self, query: int, person: int) -> dict[str, Judgment]:
        """A person's latest sessions with this query, the newest first."""
        return _newest(self._by_query.get((query, person), []), RETRIEVAL.remembered)

    def on(self, query: int, person: int) -> Lessons:
        """What a query has been taught by this person, and by the last people who searched by it."""
        own = self.sessions(query, person).values()
        picks = dict.fromkeys(image for each in own for image in each.picks)
        rejected = dict.fromkeys(image for each in own for image in each.rejected)
        people = [each for _, each in self._teachers.get(query, [])[-RETRIEVAL.remembered :]]
        agreed = agreement(self.sessions(query, each).values() for each in people) if len(people) > 1 else {}
        return Lessons([*picks][: RETRIEVAL.images_per_lesson], [*rejected][: RETRIEVAL.images_per_lesson], agreed)

    def texts_that_found(self, image: int) -> list[bytes]:
        """The embeddings of the last texts for which an image was picked, one for each person."""
        latest = _newest(self._by_pick.get(image, []), RETRIEVAL.first_page).values()
        return [*{each.person: each.embedding for each in latest}.values()]


def agreement(people: Iterable[Iterable[Judgment]]) -> dict[int, float]:
    """What each image gains for the share of those who saw it who picked it, less the share who rejected it.

    One voice on each side is left out, so that nobody moves an image alone.

    >>> picks = [[Judgment(person, query=0, time=0, picks=(7,))] for person in range(2)]
    >>> agreement(picks[:1]), agreement(picks)
    ({}, {7: 0.3})
    """
    pros, cons, views = Counter[int](), Counter[int](), Counter[int]()
    for sessions in map(list, people):
        picks = {image for each in sessions for image in each.picks}
        rejected = {image for each in sessions for image in each.rejected}
        pros.update(picks)
        cons.update(rejected)
        views.update(picks.union(rejected, *(each.passed for each in sessions)))
    margins = {image: max(0, pros[image] - 1) - max(0, cons[image] - 1) for image in pros.keys() | cons.keys()}
    return {
        image: RETRIEVAL.agreement_weight * margin / (views[image] + RETRIEVAL.agreement_doubt)
        for image, margin in margins.items()
        if margin
    }


def _newest(sessions: Timeline, count: int) -> dict[str, Judgment]:
    return {session: judgment for _, session, judgment in reversed(sessions[-count:])}


def _put(index: dict[Key, Timeline], key: Key, session: str, judgment: Judgment, *, stands: bool) -> Timeline:
    """Stores a session's judgment under a key, or removes one that no longer `stands`. Returns all under the key."""
    sessions = index.setdefault(key, [])
    if stands:
        insort(sessions, (judgment.time, session, judgment))
    else:
        del sessions[bisect_left(sessions, (judgment.time, session))]
    return sessions if sessions else index.pop(key)
