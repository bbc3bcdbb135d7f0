"""The index's lists and the snapshot, at sizes scaled down."""

import numpy as np
import pytest

from stream_app.catalog.replica import Replica
from stream_app.catalog.vectors import Vectors
from stream_app.core import clock
from stream_app.core.events import ImageDeleted, ImageLabelled
from stream_app.models.retrieval.index import Index, never
from stream_app.models.retrieval.parameters import INDEX
from stream_app.ranking.view import Filter, View
from tests.rig import clustered

VECTORS = clustered(60, 100, width=64, spread=1)


@pytest.fixture
def rig(rig, monkeypatch):
    monkeypatch.setattr("stream_app.catalog.replica.SMALL", 100)
    reach = {kind: INDEX.reach[kind]._replace(fewest=fewest) for kind, fewest in {"image": 500, "taste": 2500}.items()}
    monkeypatch.setattr("stream_app.models.retrieval.index.INDEX", INDEX.replace(listed_from=5000, reach=reach))
    rig.add(VECTORS[:1000])
    rig.untended = Replica(rig.library)
    rig.add(VECTORS[1000:], [str(key) for key in range(1000, 6000)])
    return rig


def recall(replica, kind):
    features, found = replica.search_features(replica.catalog.live_keys()), []
    for direction in features[::300]:
        best = replica.catalog.live_keys()[np.argsort(-features @ direction)[:24]]
        found.append(np.isin(best, replica.candidates(direction, 24, kind)).mean())
    return np.mean(found)


def go_back(rig, monkeypatch):
    """Makes the store look as it does after a failover, with another history of images."""
    rig.untended._epoch -= 1
    rig.untended._token += 1


def outgrow_a_small_index(rig, monkeypatch):
    monkeypatch.setattr("stream_app.catalog.replica.SMALL", 10_000)


@pytest.mark.parametrize("cause", [go_back, outgrow_a_small_index])
def test_a_request_builds_no_index_and_is_answered_exactly_until_the_upkeep_has(rig, monkeypatch, cause):
    replica = rig.untended
    rig.learn(ImageDeleted(id="1", time=clock.stamp()))
    cause(rig, monkeypatch)
    with monkeypatch.context() as patch:
        patch.delattr(Index, "build")
        replica.refresh()
        assert [recall(replica, kind) for kind in ("image", "taste")] == [1, 1]
        found = View(replica, without=[2]).candidates(replica.search_features(np.array([0]))[0], 24)
    assert len(found) == INDEX.reach["image"].shortlist
    assert np.isin([0, 1, 2], found).tolist() == [True, False, False]

    replica.tend(never, saving=False)
    monkeypatch.delattr(Vectors, "projections")
    assert recall(replica, "image") > 0.97


def test_a_build_is_dropped_if_the_store_goes_back_meanwhile_and_nothing_is_saved(rig, tmp_path, monkeypatch):
    replica = rig.untended = Replica(rig.library, tmp_path)

    def going_back():
        go_back(rig, monkeypatch)
        replica.refresh()
        return False

    going_back()
    replica.tend(going_back, saving=True)
    assert not replica._indexes
    assert not list(tmp_path.glob("replicas/*/1"))


def test_a_start_and_the_harness_leave_a_fresh_index(rig, monkeypatch):
    replicas = rig.replica, Replica(rig.library)
    monkeypatch.delattr(Vectors, "projections")
    assert not any(replica._is_stale() for replica in replicas)
    assert min(recall(replica, "image") for replica in replicas) > 0.97


@pytest.mark.parametrize("has_an_index", [True, False])
def test_an_index_that_is_built_in_the_background_has_the_images_that_came_meanwhile(rig, monkeypatch, has_an_index):
    replica = rig.untended
    if not has_an_index:
        go_back(rig, monkeypatch)
    replica.refresh()
    arrivals = iter(clustered(3, 1, width=64, seed=1))

    def more_arrive():
        for vector in arrivals:
            rig.add([vector], [f"late {len(rig.replica.catalog)}"])
            replica.refresh()
        return False

    replica.tend(more_arrive, saving=False)
    monkeypatch.delattr(Vectors, "projections")
    assert not replica._is_stale()
    assert min(recall(replica, kind) for kind in ("image", "taste")) > 0.97
    assert all(key in replica.candidates(replica.search_features(np.array([key]))[0], 1) for key in range(6000, 6003))


@pytest.mark.parametrize("damage", [None, "cut", "changed", "a vector", "layout", "another history"])
def test_a_restart_from_a_snapshot_catches_up_and_a_bad_one_is_passed_over(rig, tmp_path, monkeypatch, damage):
    rig.learn(ImageLabelled(id="7", tags=["old"], time=1))
    Replica(rig.library, tmp_path).tend(never, saving=True)
    rig.add(clustered(2, 1, width=64, seed=1), ["3", "new"])
    rig.learn(ImageDeleted(id="5", time=clock.stamp()), ImageLabelled(id="8", tags=["old"], time=1))
    [file] = tmp_path.glob("replicas/*/1")
    content = file.read_bytes()
    damaged = {
        "cut": content[:-9],
        "changed": content[:99] + b"?" + content[100:],
        "a vector": content[:-999] + bytes([content[-999] ^ 1]) + content[-998:],
        "layout": b"eyeful 0" + content[8:],
    }
    file.write_bytes(damaged.get(damage, content))
    if damage == "another history":
        monkeypatch.setattr(Replica, "_is_current", lambda *_: False)

    read, rows = rig.store.read, []
    monkeypatch.setattr(rig.store, "read", lambda table, keys: rows.extend(keys) or read(table, keys))
    restarted, keys = Replica(rig.library, tmp_path), np.arange(6001)
    assert (len(rows) < 100) == (damage is None)
    assert restarted.catalog.keys == rig.replica.catalog.keys
    assert np.array_equal(restarted.search_features(keys), rig.replica.search_features(keys))
    assert np.array_equal(restarted.live(keys), keys != 5)
    assert View(restarted, Filter(tags=["old"])).live_keys().tolist() == [7, 8]
    assert recall(restarted, "image") > 0.97


def test_labelling_many_images_calls_for_a_new_snapshot(rig, tmp_path, monkeypatch):
    saver = Replica(rig.library, tmp_path)
    saver.tend(never, saving=True)
    rig.learn(*(ImageLabelled(id=str(key), tags=["new"], time=1) for key in range(1000)))
    saver.catch_up()
    saver.tend(never, saving=True)
    read, rows = rig.store.read, []
    monkeypatch.setattr(rig.store, "read", lambda table, keys: rows.extend(keys) or read(table, keys))
    assert len(View(Replica(rig.library, tmp_path), Filter(tags=["new"])).live_keys()) == 1000
    assert len(rows) < 100
