"""The production learners and queries in the caller's own thread, moving only when they are told to."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core import clock
from stream_app.core.arrays import Floats
from stream_app.core.events import Event, ImageAdded, Query, Rated, pack_vector
from stream_app.core.scale import Scale
from stream_app.core.versions import just_now
from stream_app.feed.learner import FeedLearner
from stream_app.feed.recommendations import recommendations
from stream_app.learners.base import Learner
from stream_app.learners.library import LibraryLearner
from stream_app.learners.ratings import RatingLearner
from stream_app.learners.status import Progress, feed_work, progress
from stream_app.library.library import Library
from stream_app.library.publishing import Receipt, publish
from stream_app.models.retrieval.index import never
from stream_app.opening import open_library
from stream_app.photos.bursts import Photos
from stream_app.search.pages import Session
from stream_app.search.sessions import Searcher
from stream_app.storage.memory import MemoryLog, MemoryStore
from stream_app.storage.partitions import LIBRARY
from stream_app.taste.m_step import MStep
from stream_app.taste.scores import Scorer

Name = str | int


class Harness:
    """A whole library, with its learners and queries, that is driven by hand.

    >>> harness = Harness.in_memory()
    >>> harness.add(np.array([[1.0, 0.0], [0.9, 0.1], [0.0, 1.0], [0.1, 0.9]]))
    >>> harness.rate([("ann", 0, 5), ("ann", 2, 1)])
    >>> (harness.scores("ann", [1, 3]) > 3).tolist()
    [True, False]
    """

    def __init__(self, library: Library) -> None:
        self.library = library
        self.log = library.log
        self.store = library.store
        self._session_ids = map(str, itertools.count())  # which makes every run the same
        self.restart()

    @classmethod
    def in_memory(cls, scale: Scale | None = None) -> Self:
        return cls(open_library(MemoryLog(), MemoryStore(), "none", scale))

    def restart(self) -> None:
        """Forgets all that is not in the log or the store."""
        self.replica = Replica(self.library, grouper=Photos)
        self.learners: list[Learner] = [LibraryLearner(self.replica)]
        self.learners += [RatingLearner(self.replica, partition) for partition in self.library.rating_partitions]
        self.m_step = MStep(self.replica)
        self.feed_learner = FeedLearner(self.replica)
        self.scorer = Scorer(self.replica)
        self.searcher = Searcher(self.scorer, new_id=self._session_ids.__next__)

    def publish(self, *events: Event) -> Receipt:
        return publish(self.library, events)

    def learn(self, *events: Event) -> None:
        """Publishes the events, learns the whole log, and does the replica's upkeep. It takes no M step."""
        self.publish(*events)
        while self.progress().lag:
            for learner in self.learners:
                entries = self.log.read(learner.partition, learner.checkpoint.offset, 10_000, timeout=0)
                if entries:
                    learner.learn(entries)
                    self.log.trim(learner.partition, learner.checkpoint.offset)
                elif learner.partition == LIBRARY or self.progress().pending:
                    learner.idle()
        self.replica.tend(never, saving=False)

    def settle(self) -> None:
        """Does the M steps and revisits that an idle service would."""
        self.learn()
        while self.progress().fitting:
            self.m_step.step()
            for learner in self.learners:
                while learner.idle():
                    pass
            if self.progress().fitting == feed_work(self.library):  # The ranker learns how much a settled taste counts.
                while self.feed_learner.learn_likes() or self.feed_learner.train():
                    pass

    def progress(self) -> Progress:
        return progress(self.replica)

    def add(self, vectors: Floats, ids: Sequence[str] | None = None) -> None:
        """Without ids, the images are named by their row numbers."""
        pairs = zip(ids or map(str, range(len(vectors))), vectors, strict=True)
        self.learn(*(ImageAdded(id=id_, vector=pack_vector(np.array(v)), time=clock.stamp()) for id_, v in pairs))

    def rate(self, rows: Iterable[tuple[Name, Name, float]]) -> None:
        """Learns ratings, given as user, image and rating."""
        self.learn(*(Rated(user=str(u), image=str(i), rating=float(r), time=clock.stamp()) for u, i, r in rows))

    def scores(self, user: Name, images: Iterable[Name]) -> Floats:
        return np.array([each.score for each in self.scorer.scores(str(user), list(map(str, images)))])

    def feed(self, user: Name, count: int) -> Iterator[str]:
        """A user's recommendations, asked for in pages of `count`."""
        cursor = None
        while True:
            page = recommendations(self.scorer, str(user), count, cursor=cursor)
            yield from (each.image for each in page.results)
            cursor = page.next
            if cursor is None:
                return

    def search(self, image: Name, count: int = 24, user: str | None = None) -> Session:
        return self.searcher.preliminary(Query(image=str(image)), count, owner=user)

    def select(
        self,
        session: Session,
        selected: Iterable[Name],
        rejected: Iterable[Name] = (),
        count: int = 24,
        withdrawn: Iterable[Name] = (),
    ) -> list[str]:
        """Returns the final results, and then learns the selection."""
        picks, rejections, withdrawals = (list(map(str, each)) for each in (selected, rejected, withdrawn))
        event = self.searcher.selection(session.id, picks, rejections, just_now(), withdrawn=withdrawals)
        results = self.searcher.final(self.searcher.record(event), count)
        self.learn(event)
        return results
