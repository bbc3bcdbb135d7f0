"""A photographer's ordinary habits, where the identity of photos meets their stars and sidecars."""

import io
import time

import pytest
from PIL import Image, ImageOps

from stream_app.core.events import PhotoLost
from stream_app.core.scale import Scale
from stream_app.photos import stars
from stream_app.photos.folders import photos_of
from stream_app.photos.marking import mark_pick, write_rating
from tests.indexing import index
from tests.integration.photos.test_identity import edited, put
from tests.integration.photos.test_stars import darktable, jpeg, raw
from tests.photos import dng, frame, photo, xmp
from tests.rig import Rig


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path, encoder="classic") as rig:
        yield rig


def photo_at(file):
    return photos_of([file])[file]


@pytest.mark.parametrize("new_stars", [0, 2])
def test_the_stars_of_a_cards_next_photo_do_not_reach_the_one_before(rig, tmp_path, new_stars):
    card, home = tmp_path / "card", tmp_path / "home"
    put(card / "1.jpg", frame(1, 1, xmp=xmp(5)))
    index(rig, card)
    rig.rate([("me", "1.jpg", 4)])
    put(home / "kept.jpg", frame(1, 1, xmp=xmp(5)))
    put(card / "1.jpg", frame(2, 600, xmp=xmp(new_stars)))
    index(rig, card)
    index(rig, home)
    assert rig.ratings("me") == {"home/kept.jpg": 4} | ({"1.jpg": 2} if new_stars else {})


@pytest.mark.parametrize(("then", "expected"), [(None, 5), ("starred", 2), ("rated", 3)])
def test_the_stars_that_a_copy_brought_along_do_not_undo_a_later_rating(rig, tmp_path, then, expected):
    card, home = tmp_path / "card", tmp_path / "home"
    put(card / "1.jpg", jpeg(3))
    index(rig, card)
    rig.rate([("me", "1.jpg", 5)])
    time.sleep(0.02)  # A file's clock is coarse.
    put(home / "kept.jpg", jpeg(3))
    index(rig, home)
    if then == "starred":
        put(home / "kept.xmp", xmp(2))
    if then == "rated":
        rig.rate([("me", "home/kept.jpg", 3)])
    put(card / "1.jpg", frame(2, 600))
    index(rig, card, home)
    assert rig.ratings("me") == {"home/kept.jpg": expected}


def test_a_raw_with_an_edited_export_beside_it_keeps_its_rating_when_both_move(rig, tmp_path):
    home = tmp_path / "home"
    put(home / "new/a.dng", dng(1, preview=Image.open(io.BytesIO(jpeg())), exif={36867: "2026:05:01 21:00:00"}))
    index(rig, home)
    rig.rate([("me", "new/a.dng", 5)])
    put(home / "new/a.jpg", edited(jpeg(), lambda image: ImageOps.crop(image.convert("L"), 60), keeps_exif=True))
    assert index(rig, home) == (0, {})
    (home / "new").rename(home / "2026")
    index(rig, home)
    assert rig.ratings("me") == {"2026/a.dng": 5}


@pytest.mark.parametrize("original", ["unplugged", "removed", "deleted"])
def test_a_smaller_export_takes_a_rating_only_from_an_original_that_is_gone(rig, tmp_path, original):
    drive, exports = tmp_path / "drive", tmp_path / "exports"
    put(drive / "a.jpg", jpeg())
    for scene in range(2, 6):
        put(drive / f"{scene}.jpg", frame(scene, 100 * scene))
    index(rig, drive)
    rig.rate([("me", "a.jpg", 5)])
    put(exports / "small.jpg", edited(jpeg(), lambda image: image.resize((280, 210), Image.Resampling.LANCZOS)))
    if original == "unplugged":
        drive.rename(tmp_path / "away")
    elif original == "removed":
        rig.learn(PhotoLost(key=rig.replica.catalog.keys["a.jpg"]))
    else:
        (drive / "a.jpg").unlink()
    index(rig, exports)
    if original == "unplugged":
        (tmp_path / "away").rename(drive)
    index(rig, drive, exports)
    assert rig.ratings("me") == {"exports/small.jpg" if original == "deleted" else "a.jpg": 5}


@pytest.mark.parametrize(("name", "content"), [("a.nef", raw()), ("a.jpg", jpeg())], ids=["raw", "jpeg"])
def test_one_photos_marks_stay_out_of_the_sidecar_that_it_shares_with_another(rig, tmp_path, name, content):
    home = tmp_path / "home"
    for file, each in (name, content), ("a.png", photo(7)), ("a.xmp", xmp(5)):
        put(home / file, each)
    index(rig, home)
    rig.rate([("me", "a.png", 2)])
    assert write_rating(photo_at(home / "a.png"), 2, Scale(1, 5))
    assert not write_rating(photo_at(home / name), 5, Scale(1, 5))
    mark_pick(photo_at(home / "a.png"), 4)
    assert (home / "a.xmp").read_bytes() == xmp(5)
    index(rig, home)
    assert rig.ratings("me") == {name: 5, "a.png": 2}


def test_stars_that_a_written_rating_overruled_do_not_come_back_in_a_new_library(rig, tmp_path):
    put(tmp_path / "home/a.jpg", jpeg(5))
    write_rating(photo_at(tmp_path / "home/a.jpg"), 2, Scale(1, 5))
    index(rig, tmp_path / "home")
    assert rig.ratings("me") == {}


def test_a_written_rating_that_darktable_takes_over_does_not_undo_a_later_one(rig, tmp_path):
    home = tmp_path / "home"
    put(home / "a.jpg", jpeg())
    put(home / "a.xmp", xmp(5))
    index(rig, home)
    write_rating(photo_at(home / "a.jpg"), 2, Scale(1, 5))
    index(rig, home)
    rig.rate([("me", "a.jpg", 4)])
    put(home / "a.jpg.xmp", darktable(2))
    index(rig, home)
    assert rig.ratings("me") == {"a.jpg": 4}


def test_darktables_stars_still_count_once_they_have_been_copied_for_lightroom(rig, tmp_path):
    put(tmp_path / "home/a.nef", raw())
    put(tmp_path / "home/a.nef.xmp", darktable(3))
    mark_pick(photo_at(tmp_path / "home/a.nef"), 5)
    index(rig, tmp_path / "home")
    assert rig.ratings("me") == {"a.nef": 3}


def test_stars_that_are_read_late_yield_to_a_rating_given_since(rig, tmp_path, monkeypatch):
    monkeypatch.setattr(stars, "CLOCKS_DIFFER", 0)
    home = tmp_path / "home"
    put(home / "a.jpg", jpeg())
    put(home / "a.xmp", xmp(5))
    index(rig, home)
    time.sleep(0.02)  # A file's clock is coarse.
    put(home / "a.xmp", xmp(3))
    rig.rate([("me", "a.jpg", 4)])
    index(rig, home)
    assert rig.ratings("me") == {"a.jpg": 4}
