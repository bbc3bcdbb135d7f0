"""The index's lists and the snapshot, at sizes scaled down."""

import numpy as np
import pytest

from stream_app.core import clock
from stream_app.core.events import ImageDeleted, ImageLabelled
from stream_app.models.retrieval.index import never
from stream_app.models.retrieval.parameters import INDEX
from stream_app.replica.follower import Replica
from stream_app.replica.view import Filter, View
from tests.rig import clustered


@pytest.fixture
def rig(rig, monkeypatch):
    monkeypatch.setattr("stream_app.replica.follower.SMALL", 100)
    reach = {kind: INDEX.reach[kind]._replace(fewest=fewest) for kind, fewest in {"image": 500, "taste": 2500}.items()}
    monkeypatch.setattr("stream_app.models.retrieval.index.INDEX", INDEX.replace(listed_from=5000, reach=reach))
    vectors = clustered(60, 100, width=64, spread=1)
    rig.add(vectors[:1000])
    rig.add(vectors[1000:], [str(key) for key in range(1000, 6000)])
    return rig


def recall(replica, kind):
    features, found = replica.search_features(replica.catalog.live_keys()), []
    for direction in features[::300]:
        best = replica.catalog.live_keys()[np.argsort(-features @ direction)[:24]]
        found.append(np.isin(best, replica.candidates(direction, 24, kind)).mean())
    return np.mean(found)


def test_an_index_that_is_built_in_the_background_has_the_images_that_came_meanwhile(rig):
    arrivals = iter(clustered(3, 1, width=64, seed=1))

    def more_arrive():
        for vector in arrivals:
            rig.add([vector], [f"late {len(rig.replica.catalog)}"])
        return False

    rig.replica.tend(more_arrive, saving=False)
    assert not rig.replica._is_stale()
    assert min(recall(rig.replica, kind) for kind in ("image", "taste")) > 0.97
    assert all(
        key in rig.replica.candidates(rig.replica.search_features(np.array([key]))[0], 1) for key in range(6000, 6003)
    )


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
        "layout": b"eyeful 1" + content[8:],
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
