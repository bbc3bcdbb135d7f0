import os
import sys
from contextlib import contextmanager

import pytest

from stream_app.core import clock
from stream_app.core.events import ImageDeleted
from stream_app.encoders.classic import Classic
from stream_app.ranking import listings
from tests.indexing import index
from tests.photos import dng, frame, photo, xmp
from tests.rig import Rig


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path, encoder="classic") as rig:
        yield rig


@pytest.fixture
def folder(tmp_path):
    """Holds a.png, b.png and trip/c.png, from oldest to newest."""
    for seed, name in enumerate(["a.png", "b.png", "trip/c.png"]):
        put(tmp_path / "photos" / name, seed)
        os.utime(tmp_path / "photos" / name, (1000 + seed, 1000 + seed))
    return tmp_path / "photos"


def put(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(photo(seed))


def ids(rig):
    return [image.id for image in listings.images(rig.replica, None, 100, False).images]


@contextmanager
def indexed_and_rated(rig, folder):
    """After the block has changed the folder, reads it again and checks that nothing had to be encoded."""
    index(rig, folder)
    rig.rate([("ann", "a.png", 1), ("ann", "b.png", 2), ("ann", "trip/c.png", 3)])
    yield
    assert index(rig, folder) == (0, {})


def test_newest_photos_come_first_and_none_is_modified(rig, folder):
    before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*.png")}
    assert index(rig, folder) == (3, {})
    assert ids(rig) == ["trip/c.png", "b.png", "a.png"]
    assert {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*.*")} == before


def test_only_new_and_changed_photos_are_encoded_again(rig, folder):
    index(rig, folder)
    old = listings.look_up(rig.replica, ["a.png"], True, False)
    put(folder / "a.png", 10)
    put(folder / "d.png", 11)
    (folder / "b.png").touch()
    assert index(rig, folder) == (2, {})
    assert listings.look_up(rig.replica, ["a.png"], True, False) != old
    assert index(rig, folder) == (0, {})


def test_ratings_follow_a_moved_photo_and_its_old_id_still_works(rig, folder):
    with indexed_and_rated(rig, folder):
        (folder / "a.png").rename(folder / "trip/z.png")
    rig.rate([("bo", "a.png", 4)])
    assert rig.ratings("ann") == {"trip/z.png": 1, "b.png": 2, "trip/c.png": 3}
    assert rig.ratings("bo") == {"trip/z.png": 4}


def test_ratings_follow_photos_that_swap_names(rig, folder):
    with indexed_and_rated(rig, folder):
        for old, new in ("a.png", "x"), ("b.png", "a.png"), ("x", "b.png"):
            (folder / old).rename(folder / new)
    assert rig.ratings("ann") == {"b.png": 1, "a.png": 2, "trip/c.png": 3}
    assert sorted(ids(rig)) == ["a.png", "b.png", "trip/c.png"]


def test_a_new_photo_under_a_moved_ones_name_does_not_take_its_ratings(rig, folder):
    index(rig, folder)
    rig.rate([("ann", "a.png", 5)])
    (folder / "a.png").rename(folder / "kept.png")
    put(folder / "a.png", 10)
    assert index(rig, folder) == (1, {})
    assert rig.ratings("ann") == {"kept.png": 5}
    assert len(ids(rig)) == 4


def test_a_photo_that_leaves_is_hidden_and_returns_with_its_ratings(rig, folder, tmp_path):
    with indexed_and_rated(rig, folder):
        (folder / "trip").rename(tmp_path / "away")
    assert ids(rig) == ["b.png", "a.png"]
    (tmp_path / "away").rename(folder / "trip")
    assert index(rig, folder) == (0, {})
    assert ids(rig)[0] == "trip/c.png"
    assert rig.ratings("ann")["trip/c.png"] == 3


def test_ratings_follow_a_renamed_folder(rig, folder):
    with indexed_and_rated(rig, folder):
        pass
    assert index(rig, folder.rename(folder.with_name("new"))) == (0, {})
    assert rig.ratings("ann") == {"a.png": 1, "b.png": 2, "trip/c.png": 3}


def test_a_deleted_photo_stays_deleted_when_it_is_edited_or_moved(rig, folder):
    with indexed_and_rated(rig, folder):
        rig.learn(*(ImageDeleted(id=id_, time=clock.stamp()) for id_ in ("a.png", "b.png")))
        put(folder / "a.png", 10)
        (folder / "b.png").rename(folder / "moved.png")
    assert ids(rig) == ["trip/c.png"]


def test_adding_a_folder_changes_no_id_and_takes_a_free_prefix(rig, folder, tmp_path):
    index(rig, folder)
    put(tmp_path / "other/trip/c.png", 10)
    assert index(rig, tmp_path / "other/trip") == (1, {})
    assert ids(rig) == ["trip/c.png", "b.png", "a.png", "trip 2/c.png"]


def test_two_first_folders_both_get_names_and_a_folder_inside_another_adds_nothing(rig, folder, tmp_path):
    put(tmp_path / "more/d.png", 10)
    assert index(rig, folder, tmp_path / "more", folder / "trip") == (4, {})
    assert sorted(ids(rig)) == ["more/d.png", "photos/a.png", "photos/b.png", "photos/trip/c.png"]


def test_a_photo_does_not_replace_a_callers_image(rig, folder):
    rig.add([[1.0] * Classic.width], ["a.png"])
    assert index(rig, folder) == (2, {"a.png": "another image has the id 'a.png'; rename the file"})


def test_an_unreadable_file_is_named_with_its_cause_and_system_files_are_ignored(rig, folder, caplog):
    (folder / "broken.jpg").write_bytes(b"not a picture")
    for name in "._a.png", ".thumbnails/a.png", "@eaDir/a.png":
        put(folder / name, 10)
    encoded, skipped = index(rig, folder)
    assert (encoded, list(skipped)) == (3, ["broken.jpg"])
    assert f"broken.jpg': {skipped['broken.jpg']}" in caplog.text


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only text in file names")
def test_odd_entries_neither_hang_nor_stop_the_scan(rig, folder):
    put(folder / os.fsdecode(b"caf\xe9.png"), 10)
    os.mkfifo(folder / "pipe.png")
    (folder / "loop").symlink_to(folder)
    (folder / "dangling.png").symlink_to(folder / "gone.png")
    assert index(rig, folder) == (4, {"dangling.png": "No such file or directory"})
    assert "caf\\xe9.png" in ids(rig)
    assert index(rig, folder)[0] == 0


def test_an_unplugged_drive_or_an_unreadable_folder_hides_nothing(rig, folder, tmp_path, monkeypatch):
    index(rig, folder)
    folder.rename(tmp_path / "unplugged")
    index(rig, folder)
    folder.mkdir()
    index(rig, folder)
    assert len(ids(rig)) == 3
    folder.rmdir()
    (tmp_path / "unplugged").rename(folder)

    def scandir(path, real=os.scandir):
        if path.endswith("trip"):
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    assert index(rig, folder) == (0, {"trip": "Permission denied"})
    assert len(ids(rig)) == 3


def test_stars_are_read_from_inside_photos_and_from_both_kinds_of_sidecar(rig, folder):
    for name, content in {
        "inside.jpg": frame(1, 0, xmp=xmp(4)),
        "overruled.JPG": frame(2, 0, xmp=xmp(4)),
        "overruled.XMP": xmp(2),
        "a.xmp": xmp(5),
        "b.png.xmp": xmp(-1),
        "trip/c.xmp": xmp(0),
        "flagged.jpg": frame(4, 0),
        "flagged.xmp": b'<x xmlns:d="http://ns.adobe.com/xmp/1.0/DynamicMedia/" d:pick="-1"/>',
        "raw.dng": dng(7, stars=3),
        "cut.jpg": frame(3, 0),
        "cut.xmp": xmp(5)[:-30],
    }.items():
        (folder / name).write_bytes(content)
    assert "XMP is damaged" in index(rig, folder)[1]["cut.xmp"]
    assert rig.ratings("me") == {
        "inside.jpg": 4,
        "overruled.JPG": 2,
        "a.png": 5,
        "b.png": 1,
        "flagged.jpg": 1,
        "raw.dng": 3,
    }


def test_only_a_change_of_stars_overrules_a_rating_given_here(rig, folder):
    def after_saving(content):
        (folder / "a.xmp").write_bytes(content)
        assert index(rig, folder) == (0, {})
        return rig.ratings("me")

    (folder / "a.xmp").write_bytes(xmp(5))
    index(rig, folder)
    rig.rate([("me", "a.png", 2)])
    assert after_saving(xmp(5) + b"\n") == {"a.png": 2}
    assert after_saving(xmp(4)) == {"a.png": 4}
    assert after_saving(xmp(0) + b"\n\n") == {}


def test_on_request_unstarred_photos_beside_starred_ones_count_as_low(rig, folder):
    put(folder / "d.png", 9)
    index(rig, folder)
    rig.rate([("me", "d.png", 4)])
    (folder / "a.xmp").write_bytes(xmp(3))
    index(rig, folder, unstarred_low=True)
    assert rig.ratings("me") == {"a.png": 3, "b.png": 1, "d.png": 4}
    for wanted, rated in (None, True), (False, False), (True, True):
        index(rig, folder, unstarred_low=wanted)
        assert rig.ratings("me") == {"a.png": 3, "d.png": 4} | ({"b.png": 1} if rated else {})


def test_a_raw_with_its_jpeg_counts_once_whichever_comes_or_goes(rig, folder):
    for name, content in {"one.dng": dng(5), "one.jpg": frame(5, 0), "one.dng.xmp": xmp(5), "two.DNG": dng(6)}.items():
        (folder / name).write_bytes(content)
    index(rig, folder)
    rig.rate([("me", "two.DNG", 2)])
    assert rig.ratings("me") == {"one.jpg": 5, "two.DNG": 2}
    (folder / "two.jpg").write_bytes(frame(6, 0))
    (folder / "one.jpg").unlink()
    assert index(rig, folder) == (0, {})
    assert rig.ratings("me") == {"one.dng": 5, "two.DNG": 2}
    assert len(ids(rig)) == 5


def test_another_photo_under_a_lost_ones_name_does_not_take_its_ratings(rig, folder):
    with indexed_and_rated(rig, folder):
        (folder / "a.png").unlink()
    (folder / "a.png").write_bytes(frame(1, 0))
    index(rig, folder)
    put(folder / "back.png", 0)
    index(rig, folder)
    assert rig.ratings("ann") == {"back.png": 1, "b.png": 2, "trip/c.png": 3}


def test_a_callers_image_under_a_lost_photos_id_stays(rig, folder):
    with indexed_and_rated(rig, folder):
        (folder / "a.png").unlink()
    rig.add([[1.0] * 109], ["a.png"])
    index(rig, folder)
    assert "a.png" in ids(rig)


def test_a_deleted_photo_stays_deleted_when_it_is_edited_and_then_moved(rig, folder):
    with indexed_and_rated(rig, folder):
        rig.learn(ImageDeleted(id="a.png", time=clock.stamp()))
        put(folder / "a.png", 8)
    (folder / "a.png").rename(folder / "z.png")
    assert index(rig, folder) == (0, {})


def test_restoring_an_archive_does_not_bring_back_a_moved_photos_old_self(rig, folder):
    with indexed_and_rated(rig, folder):
        facts = rig.export()
        (folder / "a.png").rename(folder / "z.png")
    rig.restore(facts)
    assert rig.ratings("ann") == {"z.png": 1, "b.png": 2, "trip/c.png": 3}
    assert len(ids(rig)) == 3


def test_stars_that_could_not_be_read_are_tried_again(rig, folder, monkeypatch):
    def fail(file):
        raise OSError(5, "Input/output error", str(folder / "a.xmp"))

    (folder / "a.xmp").write_bytes(xmp(5))
    with monkeypatch.context() as patch:
        patch.setattr("stream_app.photos.statements.stars_of", fail)
        assert index(rig, folder)[1]["a.xmp"] == "Input/output error"
    index(rig, folder)
    assert rig.ratings("me") == {"a.png": 5}
