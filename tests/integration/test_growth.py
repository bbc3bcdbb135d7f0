"""Work that must not grow with the library or with a user's history. It is counted, and never timed."""

from stream_app.catalog import field_index
from stream_app.core import clock
from stream_app.core.events import ImageLabelled
from stream_app.photos.browsing import listing
from stream_app.users import user_listings
from stream_app.users.tables import RATINGS
from tests.rig import clustered


def counted(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **named: calls.append(given) or real(*given, **named))
    return calls


def test_a_users_rows_are_read_once_for_all_their_pages_and_again_after_a_change(rig, monkeypatch):
    rig.add(clustered(2, 20))
    rig.rate(("ann", image, 3) for image in [*range(30), "yet to come"])
    scans = counted(monkeypatch, RATINGS, "scan")
    pages = [user_listings.ratings(rig.replica, "ann", None, 7)]
    while pages[-1].next:
        pages.append(user_listings.ratings(rig.replica, "ann", pages[-1].next, 7))
    assert [each.image for page in pages for each in page.ratings] == sorted([*map(str, range(30)), "yet to come"])
    assert len(scans) == 1
    for image in "0", "also to come":
        rig.rate([("ann", image, 5)])
        assert rig.ratings("ann")[image] == 5


def test_a_write_visits_only_its_images_fields(rig, monkeypatch):
    rig.add(clustered(2, 20))
    rig.learn(*(ImageLabelled(id=str(key), fields={f"own {key}": 1}, time=clock.stamp()) for key in range(40)))
    visits = counted(monkeypatch, field_index.Field, "put")
    rig.learn(ImageLabelled(id="3", fields={"own 3": None, "price": 2}, time=clock.stamp()))
    assert len(visits) < 10
    assert rig.replica.catalog.fields.names() == {"added", "price", *(f"own {key}" for key in range(40) if key != 3)}


def test_folders_are_listed_only_so_deep(rig):
    rig.add(clustered(1, 2), ids=["a/" * 1000 + "x", "a/b/y"])
    folders = {each.folder: each.images for each in listing(rig.scorer, (), "added", slice(1)).folders}
    assert (len(folders), folders["a"], folders["a/b"]) == (field_index.DEEPEST_FOLDER + 1, 2, 1)
