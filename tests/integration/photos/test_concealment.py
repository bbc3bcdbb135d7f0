"""A hidden or deleted photo stays so when a sync tool copies it and removes the original."""

import pytest

from stream_app.core.events import ImageDeleted, ImageLabelled
from stream_app.core.versions import just_now
from tests.indexing import index
from tests.integration.photos.test_identity import ids, put
from tests.photos import dng, frame, xmp
from tests.rig import Rig

PHOTO = frame(1, 1)
ORDERS = ["copy scan remove", "remove scan copy", "copy remove"]
OTHERS = ["home/other.jpg", "nas/other.jpg"]


class Folders:
    """Two watched folders. Paths are ids."""

    def __init__(self, rig, root):
        self.rig, self.root = rig, root
        self.add({name: frame(5 + number, 500 + 99 * number) for number, name in enumerate(OTHERS)})

    def add(self, files):
        for name, content in files.items():
            put(self.root / name, content)
        self.scan()

    def scan(self):
        index(self.rig, self.root / "home", self.root / "nas")

    def sync(self, old, new, order, content=PHOTO):
        steps = {"copy": lambda: put(self.root / new, content), "remove": (self.root / old).unlink, "scan": self.scan}
        for step in order.split():
            steps[step]()
        self.scan()

    @property
    def shown(self):
        return [id_ for id_ in ids(self.rig) if id_ not in OTHERS]


@pytest.fixture
def folders(tmp_path):
    with Rig(tmp_path, encoder="classic") as rig:
        yield Folders(rig, tmp_path)


@pytest.fixture(params=["hidden", "deleted"])
def conceal(request, folders):
    def conceal(id_):
        fields = {"id": id_, **just_now()}
        folders.rig.learn(
            ImageDeleted(**fields) if request.param == "deleted" else ImageLabelled(hidden=True, **fields)
        )

    return conceal


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("content", [PHOTO, frame(1, 1, xmp=xmp(3))], ids=["unchanged", "retagged"])
def test_it_does_not_come_back(folders, conceal, order, content):
    folders.add({"home/a.jpg": PHOTO})
    conceal("home/a.jpg")
    folders.sync("home/a.jpg", "nas/b.jpg", order, content)
    assert folders.shown == []
    folders.sync("nas/b.jpg", "home/c.jpg", order, content)
    assert folders.shown == []


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("place", ["home/a.jpg", "home/new/c.jpg"])
def test_it_does_not_come_back_as_the_image_that_it_was_before_an_earlier_sync(folders, conceal, order, place):
    folders.add({"home/a.jpg": PHOTO})
    folders.sync("home/a.jpg", "nas/a.jpg", "copy scan remove")
    conceal("nas/a.jpg")
    folders.sync("nas/a.jpg", place, order)
    assert folders.shown == []


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("is_spare_removed", [False, True])
def test_concealing_a_spare_copy_does_not_take_its_keeper_away(folders, conceal, order, is_spare_removed):
    folders.add({"home/a.jpg": PHOTO, "home/spare.jpg": PHOTO})
    conceal("home/spare.jpg")
    if is_spare_removed:
        (folders.root / "home/spare.jpg").unlink()
        folders.scan()
    folders.sync("home/a.jpg", "nas/a.jpg", order)
    assert folders.shown == ["nas/a.jpg"]


@pytest.mark.parametrize("order", ORDERS)
def test_a_copy_that_was_unhidden_stays_shown(folders, order):
    folders.add({"home/a.jpg": PHOTO})
    folders.rig.learn(ImageLabelled(id="home/a.jpg", hidden=True, **just_now()))
    folders.sync("home/a.jpg", "nas/a.jpg", "copy scan remove")
    folders.rig.learn(ImageLabelled(id="nas/a.jpg", hidden=False, **just_now()))
    folders.sync("nas/a.jpg", "nas/new/a.jpg", order)
    assert folders.shown == ["nas/new/a.jpg"]


def test_a_raw_that_is_copied_ahead_of_its_jpeg_is_concealed(folders, conceal):
    pair = {"a.dng": dng(1, exif={36867: "2026:05:01 21:00:01"}), "a.jpg": PHOTO}
    folders.add({f"home/{name}": content for name, content in pair.items()})
    conceal("home/a.jpg")
    for name, content in pair.items():
        folders.add({f"nas/{name}": content})
        assert folders.shown == []


def test_the_next_frame_of_its_burst_is_shown(folders, conceal):
    folders.add({"home/a.jpg": PHOTO})
    conceal("home/a.jpg")
    folders.add({"nas/a.jpg": frame(1, 2)})
    assert folders.shown == ["nas/a.jpg"]
