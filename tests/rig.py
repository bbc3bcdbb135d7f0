"""A library on SQLite in the test's own process, whose learners move only when they are told to."""

import itertools

import msgspec
import numpy as np

from stream_app.evaluation.harness import Harness
from stream_app.library.staging import Staging
from stream_app.opening import open_library
from stream_app.search import codes
from stream_app.storage.sqlite.log import SqliteLog
from stream_app.storage.sqlite.store import SqliteStore
from stream_app.storage.store import OWNERS, owner_of
from stream_app.transfer.exporting import Export, Fact
from stream_app.transfer.restoring import accept_facts
from stream_app.users import user_listings


def clustered(clusters, each, width=32, spread=0.5, seed=0):
    """Vectors in clusters, cluster by cluster, away from the origin as an encoder's are."""
    random = np.random.default_rng(seed)
    centres = np.repeat(random.standard_normal((clusters, width)), each, axis=0)
    return 1 + centres + spread * random.standard_normal(centres.shape)


class Rig(Harness):
    _restores = itertools.count()

    def __init__(self, folder, encoder="none", **settings):
        super().__init__(open_library(SqliteLog(folder), SqliteStore(folder), encoder, **settings))

        def commit_own_rows(partition, checkpoint, writes, commit=self.store.commit):
            """On Redis Cluster, another partition's rows may be on another shard."""
            for table, rows in writes.items():
                partitions = self.library.settings.partitions
                owners = {owner_of(table, key, partitions) if table in OWNERS else -1 for key in rows}
                assert owners == {max(partition, -1)}, f"{table} has another owner"
            commit(partition, checkpoint, writes)

        self.store.commit = commit_own_rows

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.log.close()
        self.store.close()

    def ratings(self, user):
        return {each.image: each.rating for each in user_listings.ratings(self.replica, user, None, 10_000).ratings}

    def export(self):
        return [msgspec.json.encode(fact) for fact in Export(self.library, self.learn).facts()]

    def restore(self, lines, facts_per_part=7):
        staging, number, width = Staging(self.store), next(self._restores), self.replica.width
        starts = range(0, len(lines) or 1, facts_per_part)
        for part, start in enumerate(starts):
            facts = [msgspec.json.decode(line, type=Fact) for line in lines[start : start + facts_per_part]]
            accepted, width = accept_facts(self.library, facts, width)
            staging.add(number, part, accepted, width)
        staging.seal(number, len(starts))
        self.learn()

    def codes(self):
        page = codes.codes(self.replica, None, 10_000)
        return {code.code: {each.image: each.confidence for each in code.images} for code in page.codes}
