"""A file is listed as spare only if its keeper holds all that it does."""

import io

import pytest
from PIL import ExifTags, Image, ImageDraw, ImageEnhance, ImageOps, PngImagePlugin

from stream_app.photos import duplicates as listing
from tests.indexing import index
from tests.integration.photos.test_identity import put
from tests.photos import dng, frame, reduced, xmp
from tests.rig import Rig

SCENE = Image.open(io.BytesIO(frame(0, 0))).resize((333, 250), Image.Resampling.LANCZOS)
SMALL = SCENE.resize((200, 150))
TAKEN = "2026:05:01 21:00:00"


def saved(picture=SCENE, kind="JPEG", *, quality=92, taken=None, place=None, turn=None, **options):
    exif, content = Image.Exif(), io.BytesIO()
    if taken:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    if place:
        exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitudeRef] = place
    if turn:
        exif[ExifTags.Base.Orientation] = turn
    picture.save(content, kind, quality=quality, exif=exif, **options)
    return content.getvalue()


def blinking(picture=SCENE):
    picture = picture.copy()
    ImageDraw.Draw(picture).ellipse((150, 100, 155, 102), "#201510")
    return picture


def png_with_text():
    text = PngImagePlugin.PngInfo()
    text.add_text("Title", "Oslo")
    return saved(SMALL, "PNG", pnginfo=text)


ORIGINAL = saved(taken=TAKEN)
DECODED = Image.open(io.BytesIO(ORIGINAL)).convert("RGB")


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path, encoder="classic") as rig:
        yield rig


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "photos"


@pytest.fixture
def add(rig, folder):
    """Indexes files, from oldest to newest, among some unrelated photos."""

    def add(files):
        for name, content in (
            {f"other{scene}.jpg": frame(scene, 100 * scene) for scene in range(5, 9)} | files
        ).items():
            put(folder / name, content)
        index(rig, folder)

    return add


def listed(rig, bursts=False):
    found, cursor = {}, "0"
    while cursor:
        page = listing.duplicates(rig.scorer, None, "ann", 1, bursts, cursor=cursor)
        assert len(page.duplicates) <= 1
        found |= {other.image: (each.keep, other.kind) for each in page.duplicates for other in each.others}
        cursor = page.next
    return found


@pytest.mark.parametrize("seconds", [5, 0])
def test_of_copies_the_largest_is_kept_and_among_equals_the_rated_one(rig, add, monkeypatch, seconds):
    monkeypatch.setattr(listing, "PAGE_SECONDS", seconds)
    files = {f"{scene}.jpg": frame(scene, 100 * scene) for scene in range(3)}
    add(files | {"small.jpg": reduced(files["0.jpg"]), "same.jpg": files["1.jpg"], "2b.jpg": frame(2, 201, blur=3)})
    rig.rate([("ann", "small.jpg", 5), ("ann", "same.jpg", 4)])
    copies = {"small.jpg": ("0.jpg", "near copy"), "1.jpg": ("same.jpg", "identical")}
    assert listed(rig) == copies
    assert listed(rig, bursts=True) == copies | {"2b.jpg": ("2.jpg", "burst")}


COPIES = {
    "stripped": saved(DECODED, quality=70),
    "recompressed": saved(DECODED, quality=60, taken=TAKEN),
    "larger in bytes": saved(DECODED, quality=100),
    "reduced": saved(DECODED.resize((200, 150)), taken=TAKEN),
    "stored on its side": saved(DECODED.transpose(Image.Transpose.ROTATE_90), quality=70, turn=6),
    "lossless": saved(DECODED, "PNG"),
}


@pytest.mark.parametrize("copy", COPIES)
def test_the_original_is_kept_even_if_its_copy_is_older_and_rated(rig, add, copy):
    add({"copy.jpg": COPIES[copy], "original.jpg": ORIGINAL})
    rig.rate([("ann", "copy.jpg", 5)])
    assert listed(rig) == listed(rig, bursts=True) == {"copy.jpg": ("original.jpg", "near copy")}


@pytest.mark.parametrize("taken", [None, TAKEN])
def test_frames_are_no_copies_even_with_equal_or_no_times(rig, add, taken):
    first, second = saved(taken=taken), saved(blinking(), taken=taken)
    add({"1.jpg": first, "2.jpg": second, "1 copy.jpg": first, "2 small.jpg": reduced(second)})
    assert listed(rig) == {"1 copy.jpg": ("1.jpg", "identical"), "2 small.jpg": ("2.jpg", "near copy")}


def test_frames_of_one_second_are_a_burst(rig, add):
    add({"1.jpg": ORIGINAL, "2.jpg": saved(blinking(), taken=TAKEN)})
    assert [kind for _, kind in listed(rig, bursts=True).values()] == ["burst"]


NO_COPIES = {
    "crop": saved(ImageOps.crop(DECODED, 3)),
    "brighter": saved(ImageEnhance.Brightness(DECODED).enhance(1.05)),
    "paler": saved(ImageEnhance.Color(DECODED).enhance(0.7)),
    "retouched and reduced": saved(blinking(DECODED).resize((266, 200))),
    "enlarged": saved(DECODED.resize((666, 500)), taken=TAKEN),
    "place": saved(SMALL, taken=TAKEN, place="N"),
    "stars": saved(SMALL, xmp=xmp(5)),
    "comment": saved(SMALL, comment="Oslo"),
    "text": png_with_text(),
    "embedded clip": saved(SMALL) + b"\0\0\0\x18ftypmp42",
    "second picture": saved(SMALL, "MPO", save_all=True, append_images=[SMALL.rotate(180)]),
    "raw": dng(0, preview=DECODED, exif={ExifTags.Base.DateTimeOriginal: TAKEN}),
}


@pytest.mark.parametrize("other", NO_COPIES)
def test_a_file_with_something_of_its_own_is_not_spare_nor_is_the_original(rig, add, other):
    add({"b.dng" if other == "raw" else "b.jpg": NO_COPIES[other], "a.jpg": ORIGINAL})
    assert listed(rig) == listed(rig, bursts=True) == {}


@pytest.mark.parametrize("companion", ["a.xmp", "a.jpg.xmp", "A.MOV", "a.jpg.json", "a.dng", "a_01.jpg.xmp"])
def test_a_copy_that_alone_has_a_companion_is_not_spare(rig, add, companion):
    content = NO_COPIES["raw"] if companion == "a.dng" else xmp(4)
    add({"old/a.jpg": ORIGINAL, "new/a.jpg": ORIGINAL, f"new/{companion}": content})
    assert listed(rig) == {"old/a.jpg": ("new/a.jpg", "identical")}


@pytest.mark.parametrize(("stars", "expected"), [(4, {"b.jpg": ("a.jpg", "identical")}), (2, {})])
def test_a_copy_is_spare_only_if_its_sidecar_is_a_copy_too(rig, add, stars, expected):
    add({"a.jpg": ORIGINAL, "a.xmp": xmp(4), "b.jpg": ORIGINAL, "b.xmp": xmp(stars)})
    assert listed(rig) == expected


@pytest.mark.parametrize("change", ["gone", "replaced", "linked"])
def test_nothing_is_spare_for_a_keeper_that_is_not_there(rig, add, folder, change):
    add({"a.jpg": ORIGINAL, "b.jpg": ORIGINAL})
    assert "b.jpg" in listed(rig)
    (folder / "a.jpg").unlink()
    if change == "replaced":
        put(folder / "a.jpg", frame(9, 900))
    if change == "linked":
        (folder / "a.jpg").symlink_to("b.jpg")
    assert "b.jpg" not in listed(rig)
