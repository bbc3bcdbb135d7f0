"""A library in the test's own process, whose learners move only when they are told to."""

import numpy as np

from stream_app import clock
from stream_app.events import ImageAdded, Query, Rated, pack_vector
from stream_app.learning.fitting import Fitter
from stream_app.learning.library import LibraryLearner
from stream_app.learning.ratings import RatingLearner
from stream_app.library import Library
from stream_app.progress import progress
from stream_app.publishing import publish
from stream_app.queries import listings
from stream_app.queries.scores import Scorer
from stream_app.queries.sessions import Searcher
from stream_app.replica import Replica
from stream_app.storage.sqlite_log import SqliteLog
from stream_app.storage.sqlite_store import SqliteStore


def clustered(clusters, each, width=32, spread=0.5, seed=0):
    """Vectors in clusters, cluster by cluster, away from the origin as an encoder's are."""
    random = np.random.default_rng(seed)
    centres = np.repeat(random.standard_normal((clusters, width)), each, axis=0)
    return 1 + centres + spread * random.standard_normal(centres.shape)


class Rig:
    def __init__(self, folder, encoder="none", **settings):
        self.log, self.store = SqliteLog(folder), SqliteStore(folder)
        self.library = Library.open(self.log, self.store, encoder, **settings)
        self.restart()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.log.close()
        self.store.close()

    def restart(self):
        self.replica = Replica(self.library)
        self.learners = [LibraryLearner(self.replica)]
        self.learners += [RatingLearner(self.replica, partition) for partition in self.library.rating_partitions]
        self.fitter = Fitter(self.replica)
        self.scorer, self.searcher = Scorer(self.replica), Searcher(self.replica)

    def publish(self, *events):
        return publish(self.library, events)

    def learn(self, *events):
        self.publish(*events)
        while self.progress().lag:
            for learner in self.learners:
                if entries := self.log.read(learner.partition, learner.checkpoint.offset, 10_000, timeout=0):
                    learner.learn(entries)
                elif self.progress().pending:
                    learner.idle()

    def settle(self):
        self.learn()
        while self.progress().fitting:
            self.fitter.step()
            for learner in self.learners:
                while learner.idle():
                    pass

    def progress(self):
        return progress(self.replica)

    def add(self, vectors, ids=None):
        pairs = zip(ids or map(str, range(len(vectors))), vectors, strict=True)
        self.learn(*(ImageAdded(id=id_, vector=pack_vector(np.array(v)), time=clock.stamp()) for id_, v in pairs))

    def rate(self, rows):
        self.learn(*(Rated(user=str(u), image=str(i), rating=float(r), time=clock.stamp()) for u, i, r in rows))

    def ratings(self, user):
        return {each.image: each.rating for each in listings.ratings(self.replica, user, None, 10_000).ratings}

    def scores(self, user, images):
        return np.array([each.score for each in self.scorer.scores(str(user), list(map(str, images)))])

    def search(self, image, count=24):
        return self.searcher.preliminary(Query(image=str(image)), count)

    def select(self, session, selected, rejected=(), count=24):
        """Returns the final results, and then learns the selection."""
        session, event = self.searcher.select(session.id, list(map(str, selected)), list(map(str, rejected)))
        results = self.searcher.final(self.searcher.keep(session), count)
        self.learn(event)
        return results

    def codes(self):
        page = listings.codes(self.replica, None, 10_000)
        return {code.code: {each.image: each.confidence for each in code.images} for code in page.codes}
