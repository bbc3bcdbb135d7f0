"""No commit of the M step or of a reindexing grows with the library, and a crash between any two does no harm."""

import itertools

import numpy as np
import pytest

from stream_app.catalog.tables import IMAGES as IMAGE_ROWS
from stream_app.core.errors import FencedError
from stream_app.evaluation.harness import Harness
from stream_app.opening import open_library
from stream_app.storage.memory import MemoryLog, MemoryStore
from stream_app.storage.redis.log import RedisLog
from stream_app.storage.redis.server import RedisServer
from stream_app.storage.redis.store import RedisStore
from stream_app.storage.table import encode
from stream_app.taste.m_step import MStep
from stream_app.taste.tables import EFFECTS, SAVES, stored_model
from stream_app.transfer.reindexing import Reindexing
from stream_app.users.tables import DELTAS
from tests.redis_server import Redis
from tests.rig import clustered

IMAGES = 24


class CrashError(Exception):
    pass


class CrashingStore(MemoryStore):
    commits_left = float("inf")

    def commit(self, partition, checkpoint, writes):
        if self.commits_left == 0:
            self.commits_left = float("inf")
            raise CrashError
        self.commits_left -= 1
        super().commit(partition, checkpoint, writes)


@pytest.fixture
def small_commits(monkeypatch):
    monkeypatch.setattr("stream_app.taste.m_step.UNSAVED_ROWS", 1)
    monkeypatch.setattr("stream_app.taste.sums.IMAGES_PER_BLOCK", 4)
    monkeypatch.setattr("stream_app.taste.sums.BLOCKS_PER_COMMIT", 2)
    monkeypatch.setattr("stream_app.taste.tables.IMAGES_PER_PART", 10)


def library():
    harness = Harness(open_library(MemoryLog(), CrashingStore(), "none", partitions=2))
    harness.add(clustered(2, IMAGES // 2))
    return harness


def rate(harness, turn):
    harness.rate(
        (f"user {u}", i, 1 + (u + i * turn) % 5) for u in range(6) for i in range(IMAGES) if (u + i + turn) % 3
    )


def sums(harness):
    return harness.m_step.statistics.moments[:IMAGES]


@pytest.mark.usefixtures("small_commits")
@pytest.mark.parametrize("commits", list(itertools.product(range(6), range(3))))
def test_two_crashes_between_any_commits_give_exactly_the_same_sums(commits):
    harness = library()
    witness = MStep(harness.replica)._sums  # It never saves, and adds each delta once.
    for turn, left in enumerate([None, *commits, None, None], 1):
        rate(harness, turn)
        witness.add_up_to({p: harness.library.checkpoint(p).commits for p in (0, 1)}, {})
        if left is None:
            harness.m_step.step()
            assert np.array_equal(sums(harness), witness.statistics.moments[:IMAGES])
        else:
            harness.store.commits_left = left
            with pytest.raises(CrashError):
                harness.m_step.step()
        harness.restart()
        assert stored_model(harness.store).shared.rated.tolist() == list(range(IMAGES))
    assert len(EFFECTS.scan(harness.store)) == 2


@pytest.mark.usefixtures("small_commits")
def test_a_model_in_parts_is_read_back_whole(monkeypatch):
    harness, fitted = library(), []
    fit = harness.m_step._fitted
    monkeypatch.setattr(harness.m_step, "_fitted", lambda *given: fitted.append(fit(*given)) or fitted[0])
    rate(harness, 1)
    harness.m_step.step()
    assert len(EFFECTS.scan(harness.store)) == 2
    assert encode(harness.replica.model) == encode(fitted[0].replace(raters=harness.replica.model.raters))


@pytest.mark.usefixtures("small_commits")
def test_a_stale_m_step_cannot_touch_a_save_that_its_rival_has_begun():
    harness = library()
    stale = MStep(harness.replica)
    rate(harness, 1)
    harness.store.commits_left = 3
    with pytest.raises(CrashError):
        harness.m_step.step()
    begun = SAVES.scan(harness.store)
    with pytest.raises(FencedError):
        stale.step()
    assert SAVES.scan(harness.store) == begun != {}


@pytest.mark.usefixtures("small_commits")
def test_a_commit_drops_only_so_many_deltas(monkeypatch):
    monkeypatch.setattr("stream_app.learners.ratings.TRIMS_PER_COMMIT", 2)
    harness = library()
    for turn in range(6):
        rate(harness, turn)
    harness.m_step.step()
    before = DELTAS.scan(harness.store, [0]).keys()
    harness.rate([(user, 0, 5) for user in "abcdefghijklmnopqrstuvwxyz"])
    assert len(before - DELTAS.scan(harness.store, [0]).keys()) == 2


@pytest.mark.parametrize("commits", range(9))
def test_a_change_of_encoder_that_is_cut_short_is_whole_or_undone_at_the_next_start(tmp_path, monkeypatch, commits):
    for module in "catalog.encoder_switch", "transfer.reindexing":
        monkeypatch.setattr(f"stream_app.{module}.IMAGES_PER_COMMIT", 10)
    harness = library()
    harness.store.commits_left = commits
    with pytest.raises(CrashError):
        Reindexing(harness.library, "other", 0, tmp_path).switch()

    reopened = Harness(open_library(harness.log, harness.store, partitions=2))
    reopened.replica.catch_up()
    stale = {image.stale for image in IMAGE_ROWS.scan(harness.store).values()}
    found = reopened.library.settings.encoder, stale, len(reopened.replica.catalog.live_keys())
    assert found == (("other", {True}, 0) if commits > 4 else ("none", {False}, IMAGES))


def test_sums_go_to_redis_in_bounded_commits(tmp_path, monkeypatch):
    monkeypatch.setattr("stream_app.taste.m_step.UNSAVED_ROWS", 1)
    monkeypatch.setattr("stream_app.taste.sums.BLOCKS_PER_COMMIT", 4)
    with Redis(tmp_path) as redis:
        server = RedisServer.connect(redis.url, "test")
        harness = Harness(open_library(RedisLog(server), RedisStore(server), "none"))
        harness.add(clustered(64, 128, width=4))
        harness.rate((f"user {image % 7}", image, 1 + image % 5) for image in range(0, 8192, 50))
        sizes, commit = [], harness.store.commit

        def measured(partition, checkpoint, writes):
            sizes.append(sum(len(row or b"") for rows in writes.values() for row in rows.values()))
            commit(partition, checkpoint, writes)

        monkeypatch.setattr(harness.store, "commit", measured)
        harness.m_step.step()
        saved = harness.m_step.statistics.moments[:8192]
        harness.restart()
        server.close()
    assert max(sizes) < saved.nbytes / 7
    assert np.array_equal(harness.m_step.statistics.moments[:8192], saved)
