"""The folders that a library remembers, and the indexer's loop that follows them."""

import time
from contextlib import contextmanager

import pytest

from stream_app.core import clock
from stream_app.core.events import ImageDeleted
from stream_app.encoders.classic import Classic
from stream_app.photos import not_photos
from stream_app.ranking import listings
from tests.indexing import index
from tests.photos import photo, xmp
from tests.rig import Rig
from workers.indexer import indexer as indexer_module
from workers.indexer.index_requests import IndexRequest, IndexRequests, RemoveRequest
from workers.indexer.indexer import Indexer
from workers.runtime.supervisor import Supervisor


@pytest.fixture
def rig(tmp_path, monkeypatch):
    monkeypatch.setattr(indexer_module, "RESCAN", 3600)  # So only a notification finds a change.
    for seed, name in enumerate(["a.png", "trip/b.png", "private/c.png"]):
        put(tmp_path / "photos" / name, seed)
    with Rig(tmp_path, encoder="classic") as rig:
        yield rig


def put(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(photo(seed))


def ids(rig):
    return sorted(image.id for image in listings.images(rig.replica, None, 100, False).images)


def until(rig, condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, ids(rig)
        rig.learn()
        time.sleep(0.02)
    rig.learn()


@contextmanager
def running(rig, data):
    """A service that was started without folders. Gives a function that has it do a request."""
    requests = IndexRequests(data, "test")
    indexer = Indexer(rig.replica, Classic(), {}, requests, data, watching="remembered")

    def ask(request):
        file = requests.submit(request)
        until(rig, lambda: not file.exists())

    with Supervisor() as supervisor:
        supervisor.start({"indexer": indexer.run})
        until(rig, lambda: not indexer.remaining)
        yield ask
        assert not supervisor.failures()


def adding(folder, user="me", **rules):
    return IndexRequest(bytes(folder), user, None, [], **rules)


def test_a_folder_is_watched_after_a_restart_by_the_rules_that_it_was_added_with(rig, tmp_path):
    folder = tmp_path / "photos"
    with running(rig, tmp_path) as ask:
        ask(adding(folder, "ann", excluded=(b"private",), sets_owner=True))
        ask(adding(folder))
    put(folder / "d.png", 4)
    with running(rig, tmp_path):
        assert ids(rig) == ["a.png", "d.png", "trip/b.png"]
        put(folder / "private/e.png", 5)
        put(folder / "new/deep/f.png", 6)
        (folder / "a.xmp").write_bytes(xmp(4))
        (folder / "d.png").unlink()
        (folder / "trip").rename(folder / "Rome")
        until(rig, lambda: ids(rig) == ["Rome/b.png", "a.png", "new/deep/f.png"] and rig.ratings("ann"))
    assert rig.ratings("ann") == {"a.png": 4}


@pytest.mark.parametrize(("name", "left"), [("", []), ("trip", ["a.png", "private/c.png"])])
def test_what_is_removed_stays_out_until_it_is_added_and_then_has_its_ratings(rig, tmp_path, name, left):
    folder = tmp_path / "photos"
    with running(rig, tmp_path) as ask:
        ask(adding(folder))
        rig.rate([("ann", "trip/b.png", 5)])
        ask(RemoveRequest([bytes(folder / name)]))
        assert ids(rig) == left
    with running(rig, tmp_path) as ask:
        assert ids(rig) == left
        ask(adding(folder / name))
    assert ids(rig) == ["a.png", "private/c.png", "trip/b.png"]
    assert rig.ratings("ann") == {"trip/b.png": 5}


def test_a_later_exclusion_hides_photos_and_a_folder_inside_it_can_be_added(rig, tmp_path):
    folder = tmp_path / "photos"
    with running(rig, tmp_path) as ask:
        ask(adding(folder))
        ask(adding(folder, excluded=(b"trip", b"priv*")))
        assert ids(rig) == ["a.png"]
        ask(adding(folder / "private"))
        ask(adding(folder))
    assert ids(rig) == ["a.png", "private/c.png"]


def test_caches_that_were_indexed_earlier_go_even_from_a_folder_that_has_nothing_else(rig, tmp_path, monkeypatch):
    put(tmp_path / "Lightroom/Previews.lrdata/a.png", 7)
    with monkeypatch.context() as patch:
        patch.setattr(not_photos, "photo_folders", lambda place, folders, files: folders)
        index(rig, tmp_path / "Lightroom")
    assert len(ids(rig)) == 1
    index(rig, tmp_path / "Lightroom")
    assert ids(rig) == []


def test_a_photo_that_is_removed_and_added_again_is_not_deleted_with_its_copy(rig, tmp_path):
    folder = tmp_path / "photos"
    put(folder / "copy.png", 1)
    with running(rig, tmp_path) as ask:
        ask(adding(folder))
        ask(RemoveRequest([bytes(folder / "trip")]))
        rig.learn(ImageDeleted(id="copy.png", time=clock.stamp()))
        ask(adding(folder / "trip"))
    assert ids(rig) == ["a.png", "private/c.png", "trip/b.png"]
