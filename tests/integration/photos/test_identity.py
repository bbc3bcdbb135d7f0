"""A photo is its picture, not its path or its bytes."""

import io
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageEnhance

from stream_app.core import clock
from stream_app.core.events import ImageDeleted, ImageLabelled
from stream_app.core.photos import CopiesMade
from stream_app.core.versions import just_now
from stream_app.photos import apple, indexed_files
from stream_app.ranking import listings
from tests.indexing import index
from tests.photos import dng, frame, photo, xmp
from tests.rig import Rig


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path, encoder="classic") as rig:
        yield rig


@pytest.fixture
def card(rig, tmp_path):
    """Holds 1.jpg, which Ann has given five stars, and 2.jpg."""
    put(tmp_path / "card/1.jpg", frame(1, 1))
    put(tmp_path / "card/2.jpg", frame(2, 2))
    index(rig, tmp_path / "card")
    rig.rate([("ann", "1.jpg", 5)])
    return tmp_path / "card"


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def ids(rig):
    return sorted(image.id for image in listings.images(rig.replica, None, 100, False).images)


def edited(content, edit, keeps_exif=False):
    image, saved = Image.open(io.BytesIO(content)), io.BytesIO()
    edit(image).save(saved, "JPEG", **({"exif": image.getexif()} if keeps_exif else {}))
    return saved.getvalue()


@pytest.mark.parametrize("tags", [{}, {"comment": b"a keyword"}], ids=["as it was", "retagged"])
@pytest.mark.parametrize("order", ["card home", "home card", "copy card", "copy home", "both"])
def test_after_a_card_is_formatted_the_imported_file_has_the_rating(rig, card, tmp_path, order, tags):
    home = tmp_path / "home"
    put(home / "kept.jpg", frame(1, 1, **tags))
    if "copy" in order:
        index(rig, home)
        assert rig.ratings("ann") == {"1.jpg": 5}
    put(card / "1.jpg", frame(1, 600))  # the same scene, on another visit
    for step in order.removeprefix("copy ").split():
        index(rig, *{"card": [card], "home": [home], "both": [card, home]}[step])
    assert rig.ratings("ann") == {"home/kept.jpg": 5}
    index(rig, card, home)
    assert rig.ratings("ann") == {"home/kept.jpg": 5}
    assert ids(rig) == ["1.jpg", "2.jpg", "home/kept.jpg"]


def raw_of(scene, second):
    """The RAW beside `frame(scene, second)`. Its preview has other pixels, as a camera's has."""
    preview = ImageEnhance.Contrast(Image.open(io.BytesIO(frame(scene, second)))).enhance(0.8)
    return dng(0, preview=preview, exif={ExifTags.Base.DateTimeOriginal: f"2026:05:01 21:00:{second:02}"})


@pytest.mark.parametrize("name", ["1.dng", "renamed.dng"])
@pytest.mark.parametrize("is_reused", [False, True])
def test_a_raw_that_was_imported_without_its_jpeg_gets_the_rating(rig, tmp_path, name, is_reused):
    card, home = tmp_path / "card", tmp_path / "home"
    put(card / "1.jpg", frame(1, 1))
    put(card / "1.dng", raw_of(1, 1))
    put(card / "2.jpg", frame(2, 30))
    index(rig, card)
    rig.rate([("ann", "1.jpg", 5)])
    put(home / name, raw_of(1, 1))
    index(rig, card, home)
    assert rig.ratings("ann") == {"1.jpg": 5}
    for file in card.glob("1.*"):
        file.unlink()
    if is_reused:
        put(card / "1.jpg", frame(3, 600))
    index(rig, card, home)
    assert rig.ratings("ann") == {f"home/{name}": 5}


@pytest.mark.parametrize(("name", "second"), [("3.dng", 1), ("1.dng", 50)], ids=["the next frame", "a namesake"])
def test_another_shots_raw_does_not_get_the_rating(rig, card, tmp_path, name, second):
    put(card / "3.jpg", frame(1, 1, blur=0.5))
    put(tmp_path / "home" / name, raw_of(1, second))
    index(rig, card, tmp_path / "home")
    (card / "1.jpg").unlink()
    index(rig, card, tmp_path / "home")
    assert f"home/{name}" not in rig.ratings("ann")


@pytest.mark.parametrize("seed", range(1, 5))
def test_an_unlike_picture_without_a_time_does_not_take_a_rating_by_its_name(rig, tmp_path, seed):
    put(tmp_path / "scans/a.png", photo(0))
    index(rig, tmp_path / "scans")
    rig.rate([("ann", "a.png", 5)])
    put(tmp_path / "scans/a.png", photo(seed))
    index(rig, tmp_path / "scans")
    assert "a.png" not in rig.ratings("ann")


def test_a_new_photo_is_not_deleted_with_an_old_one_of_its_name(rig, card):
    rig.learn(ImageDeleted(id="1.jpg", time=clock.stamp()))
    put(card / "1.jpg", frame(3, 600))
    index(rig, card)
    assert ids(rig) == ["1.jpg", "2.jpg"]
    assert "1.jpg" not in rig.ratings("ann")


def test_a_raw_does_not_take_the_rating_of_an_unrelated_jpeg_that_it_follows(rig, card):
    (card / "1.jpg").unlink()
    put(card / "1.dng", dng(8))
    index(rig, card)
    assert ids(rig) == ["1.dng", "2.jpg"]
    assert "1.dng" not in rig.ratings("ann")


@pytest.mark.parametrize("is_measured", [True, False])
def test_a_retagged_and_moved_photo_keeps_its_rating(rig, card, monkeypatch, is_measured):
    if not is_measured:
        images = {key: each.replace(shot=None) for key, each in indexed_files.IMAGES.scan(rig.store).items()}
        monkeypatch.setattr(indexed_files, "IMAGES", type("Table", (), {"scan": lambda _: dict(images)}))
    (card / "1.jpg").unlink()
    put(card / "2026/new.jpg", frame(1, 1, comment=b"a keyword"))
    index(rig, card)
    assert rig.ratings("ann") == {"2026/new.jpg": 5}


@pytest.mark.parametrize("keeps_exif", [True, False])
@pytest.mark.parametrize(
    "edit",
    [
        lambda image: image.convert("L"),
        lambda image: image.crop((40, 20, 290, 220)),
        lambda image: image.rotate(90, expand=True),
        lambda image: ImageEnhance.Brightness(image).enhance(1.4),
    ],
    ids=["grey", "cropped", "turned", "brighter"],
)
def test_an_edit_in_place_keeps_the_rating(rig, card, edit, keeps_exif):
    put(card / "1.jpg", edited(frame(1, 1), edit, keeps_exif))
    assert index(rig, card) == (1, {})
    assert rig.ratings("ann") == {"1.jpg": 5}


def pebbles(seed, size=(400, 300)):
    """A picture with no time. All have the same colours and grain, and so nearly the same vector."""
    greys = np.random.default_rng(seed).integers(256, size=(15, 20), dtype=np.uint8)
    return Image.fromarray(greys).resize(size, Image.Resampling.BICUBIC)


@pytest.mark.parametrize(
    ("before", "after", "is_kept"),
    [
        (pebbles(1), pebbles(2, (440, 300)), False),
        (pebbles(1), pebbles(1).crop((210, 20, 390, 160)), True),
        (pebbles(1), pebbles(1).crop((30, 40, 230, 290)).rotate(90, expand=True), True),
        (pebbles(1).crop((100, 80, 380, 260)), pebbles(1), True),
    ],
    ids=["a stranger", "a tight crop", "a turned crop", "a crop undone"],
)
def test_without_times_a_picture_of_another_size_has_the_rating_only_if_it_is_a_crop(rig, card, before, after, is_kept):
    before.save(card / "stones.jpg")
    index(rig, card)
    rig.rate([("bo", "stones.jpg", 4)])
    after.save(card / "stones.jpg")
    index(rig, card)
    assert rig.ratings("bo").get("stones.jpg") == (4 if is_kept else None)


def test_a_corrected_clock_keeps_the_rating_and_a_backup_does_not_take_it(rig, card):
    put(card / "1.jpg", frame(1, 1).replace(b"2026:05:01 21", b"2026:05:01 23"))
    index(rig, card)
    shutil.copy(card / "1.jpg", card / "backup.jpg")
    put(card / "1.jpg", frame(1, 1, comment=b"a keyword").replace(b"2026:05:01 21", b"2026:05:01 23"))
    index(rig, card)
    assert rig.ratings("ann") == {"1.jpg": 5}


def test_a_culled_frame_does_not_pass_its_rating_to_the_next(rig, card):
    put(card / "3.jpg", frame(1, 1, blur=0.5))
    index(rig, card)
    (card / "1.jpg").unlink()
    index(rig, card)
    assert "3.jpg" not in rig.ratings("ann")


def test_a_rating_passes_between_copies_and_back_but_yields_to_a_later_one(rig, card):
    put(card / "copy.jpg", frame(1, 1))
    index(rig, card)
    rig.rate([("bo", "1.jpg", 1)])
    rig.rate([("bo", "copy.jpg", 3)])
    for gone, stays in ("1.jpg", "copy.jpg"), ("copy.jpg", "1.jpg"):
        (card / gone).unlink()
        index(rig, card)
        assert (rig.ratings("ann"), rig.ratings("bo")) == ({stays: 5}, {stays: 3})
        put(card / gone, frame(1, 1))
        index(rig, card)


def test_an_unrelated_jpeg_and_raw_of_one_name_are_two_photos(rig, card):
    put(card / "1.dng", dng(8))
    put(card / "1.xmp", xmp(2))
    index(rig, card)
    assert ids(rig) == ["1.dng", "1.jpg", "2.jpg"]
    assert rig.ratings("me") == {"1.dng": 2}


@pytest.mark.parametrize("content", [b"", frame(1, 1)[:2000]], ids=["empty", "cut"])
def test_a_broken_jpeg_does_not_hide_its_raw(rig, card, content):
    for name in "1", "3":
        put(card / f"{name}.jpg", content)
    put(card / "1.dng", dng(1))
    put(card / "3.dng", dng(3, stars=4))
    assert sorted(index(rig, card)[1]) == ["1.jpg", "3.jpg"]
    assert ids(rig) == ["1.dng", "2.jpg", "3.dng"]
    assert (rig.ratings("ann"), rig.ratings("me")) == ({"1.dng": 5}, {"3.dng": 4})


def test_announced_copies_count_only_once_their_originals_are_gone(rig, card):
    rig.learn(CopiesMade(path=bytes(card / "picks"), keys=(0, 1)))
    put(card / "picks/1.jpg", frame(1, 1, xmp=xmp(4)))
    shutil.copy2(card / "2.jpg", card / "picks")
    put(card / "picks/other.jpg", frame(3, 3))
    index(rig, card)
    assert (ids(rig), rig.ratings("me")) == (["1.jpg", "2.jpg", "picks/other.jpg"], {})
    (card / "1.jpg").unlink()
    index(rig, card)
    assert rig.ratings("ann") == {"picks/1.jpg": 5}


@pytest.mark.parametrize(
    ("stored", "typed"), [("u\u0308/e\u0301", "ü/é"), ("ü/é", "u\u0308/e\u0301"), ("ü/e\u0301", "ü/é")]
)
def test_a_name_is_found_however_its_accents_are_spelled(rig, card, stored, typed):
    rig.rate([("early", f"{typed}.png", 3)])
    put(card / f"{stored}.png", photo(5))
    index(rig, card)
    rig.rate([("late", f"{typed}.png", 4)])
    assert (rig.ratings("early"), rig.ratings("late")) == ({f"{stored}.png": 3}, {f"{stored}.png": 4})
    assert listings.look_up(rig.replica, [f"{typed}.png"], False, False)[0].id == f"{stored}.png"


def test_an_image_is_hidden_by_its_name_as_typed(rig, card):
    put(card / "e\u0301.png", photo(5))
    index(rig, card)
    rig.learn(ImageLabelled(id="é.png", hidden=True, **just_now()))
    assert ids(rig) == ["1.jpg", "2.jpg"]


def test_an_apple_library_that_cannot_tell_its_hidden_photos_is_left_out_and_keeps_its_ratings(rig, card, monkeypatch):
    id_ = "iPhoto Library/Originals/2008/a.jpg"
    put(card / id_, frame(3, 3))
    with monkeypatch.context() as as_released:
        as_released.setattr(apple, "LIBRARIES", ())
        index(rig, card)
    rig.rate([("bo", id_, 4)])
    _, skipped = index(rig, card)
    [cause] = skipped.values()
    assert f"add {card / 'iPhoto Library/Originals'} itself" in cause
    assert ids(rig) == ["1.jpg", "2.jpg"]
    assert index(rig, card, card / "iPhoto Library/Originals")[1] == {}
    assert ids(rig) == ["1.jpg", "2.jpg", id_]
    assert rig.ratings("bo") == {id_: 4}
