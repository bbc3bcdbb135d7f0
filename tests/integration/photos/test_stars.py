"""Stars in photos' files: which become ratings, and what Eyeful writes back."""

import io
import os

import pytest
from PIL import ExifTags, Image

from stream_app.core.errors import InvalidInputError
from stream_app.core.events import Rated, StarsRead
from stream_app.core.scale import Scale
from stream_app.images import metadata
from stream_app.images.xmp import NAMESPACES
from stream_app.photos.folders import photos_in
from stream_app.photos.marking import mark_pick, unmark_pick, write_rating
from stream_app.photos.statements import stars_of
from tests.indexing import index
from tests.photos import dng, frame, xmp
from tests.rig import Rig

DARKTABLE = 'darktable:xmp_version="5"'
EDITS = (
    '<z:Masks xmlns:z="urn:z" z:Note="one&#10;two"><rdf:Seq><rdf:li/><rdf:li>Köln</rdf:li></rdf:Seq></z:Masks>'
    "<!-- a remark --><darktable:history><rdf:Seq/></darktable:history>"
)


def packet(attributes="", inside=""):
    declared = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items() if prefix != "eyeful")
    description = f"<rdf:Description {attributes}>{inside}</rdf:Description>"
    return f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF {declared}>{description}</rdf:RDF></x:xmpmeta>'.encode()


def darktable(stars):
    return packet(f'{DARKTABLE} xmp:Rating="{stars}"')


def jpeg(stars=None, scene=1):
    return frame(scene, 0, xmp=packet() if stars is None else xmp(stars))


def raw(stars=None):
    return dng(1, stars=stars, preview=Image.open(io.BytesIO(jpeg())))


class Shoot:
    def __init__(self, rig, folder):
        self.rig, self.folder = rig, folder
        folder.mkdir()

    def put(self, name, content, time=None):
        (self.folder / name).write_bytes(content)
        if time:
            os.utime(self.folder / name, (time, time))

    def change(self, name, old, new):
        content = (self.folder / name).read_bytes()
        assert old in content
        self.put(name, content.replace(old, new))

    def read(self, **rules):
        assert index(self.rig, self.folder, **rules)[1] == {}
        return self.rig.ratings("me")

    def said(self, name):
        return stars_of(self.folder / name)

    @property
    def photo(self):
        return min(photos_in(self.folder, {self.folder: ""}, print))

    @property
    def contents(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}


@pytest.fixture
def shoot(tmp_path):
    with Rig(tmp_path, encoder="classic") as rig:
        yield Shoot(rig, tmp_path / "shoot")


PANTRY = (
    '<m:Pantry xmlns:m="http://ns.adobe.com/xap/1.0/mm/"><rdf:Bag><rdf:li>'
    '<rdf:Description xmp:Rating="1" xmpDM:pick="-1"/></rdf:li></rdf:Bag></m:Pantry>'
)


@pytest.mark.parametrize(
    ("content", "rating", "flag"),
    [
        (packet(inside=PANTRY + "<xmp:Rating>4</xmp:Rating>"), 4, 0),
        (packet(inside=PANTRY), None, 0),
        (packet('xmp:Label="Grün" xmp:Rating="4"').decode().encode("latin-1"), 4, 0),
        (b'\n<?xml version="1.0"?>' + xmp(4) + b"\0  junk", 4, 0),
        (xmp(4).decode().encode("utf-16"), 4, 0),
        (('<?xpacket begin="\ufeff"?>' + xmp(4).decode()).encode("utf-16-be"), 4, 0),
        (xmp(4).replace(b"xmp:", b"xap:").replace(b"xmlns:xmp", b"xmlns:xap"), 4, 0),
        (xmp(4).replace(b' xmlns:xmp="http://ns.adobe.com/xap/1.0/"', b""), 4, 0),
        (xmp(" 4,0 "), 4, 0),
        (packet('xmpDM:pick="1"'), None, 4),
        (packet('xmpDM:good="False" xmp:Rating="3"'), -1, 0),
        (packet('digiKam:PickLabel="3"'), None, 4),
        (packet('digiKam:PickLabel="2"'), None, 0),
        (packet('digiKam:PickLabel="1"'), -1, 0),
        (packet('MicrosoftPhoto:Rating="75"'), 4, 0),
    ],
    ids=range(15),
)
def test_a_packet_gives_its_own_stars_and_flags_even_if_it_is_odd(tmp_path, content, rating, flag):
    (tmp_path / "a.xmp").write_bytes(content)
    said = stars_of(tmp_path / "a.xmp")
    assert (said.rating, said.flag) == (rating, flag)


@pytest.mark.parametrize("content", [packet('xmp:Label="Tom & Jerry" xmp:Rating="4"'), bytes(64) + packet("")[64:]])
def test_a_fault_that_could_hide_the_stars_is_named(tmp_path, content):
    (tmp_path / "a.xmp").write_bytes(content)
    with pytest.raises(InvalidInputError, match="its XMP is damaged"):
        stars_of(tmp_path / "a.xmp")


def test_a_raw_files_packet_is_found_across_blocks_and_the_file_may_shrink_meanwhile(tmp_path, monkeypatch):
    monkeypatch.setattr(metadata, "BLOCK", 7)
    (file := tmp_path / "a.nef").write_bytes(bytes(50_000) + xmp(3))
    assert stars_of(file).rating == 3

    class Shrinking(io.FileIO):
        def read(self, size=-1):
            os.truncate(file, 100)
            return super().read(size)

    monkeypatch.setattr(type(file), "open", lambda path, mode: Shrinking(path))
    assert stars_of(file).rating is None


def test_exif_stars_flags_and_favourites_count_and_stars_come_before_flags(shoot):
    exif = Image.Exif()
    exif[ExifTags.Base.Rating] = 2
    Image.open(io.BytesIO(jpeg())).save(shoot.folder / "exif.jpg", exif=exif)
    for scene, name in enumerate(["picked.jpg", "loved(1).jpg", "loved.jpg"], 2):
        shoot.put(name, jpeg(scene=scene))
    shoot.put("picked.xmp", packet('xmpDM:pick="1"'))
    shoot.put("exif.xmp", packet('xmpDM:pick="1"'))
    shoot.put("loved.jpg.supplemental-metadata(1).json", b'{"title": "loved.jpg", "favorited": true}')
    shoot.put("loved.jpg.json", b"[]")
    assert shoot.read() == {"exif.jpg": 2, "picked.jpg": 4, "loved(1).jpg": 5}
    (shoot.folder / "loved.jpg.supplemental-metadata(1).json").unlink()
    shoot.put("picked.xmp", packet('xmpDM:pick="0"'))
    assert shoot.read() == {"exif.jpg": 2, "loved(1).jpg": 5}


def test_darktables_star_on_import_is_no_rating_but_a_change_to_one_star_is(shoot):
    for scene, stars in enumerate([1, 1, 4]):
        shoot.put(f"{scene}.jpg", jpeg(scene=scene))
        shoot.put(f"{scene}.jpg.xmp", darktable(stars))
    assert shoot.read() == {"2.jpg": 4}
    shoot.put("0.jpg.xmp", darktable(1) + b"\n")
    shoot.put("2.jpg.xmp", darktable(1))
    assert shoot.read() == {"2.jpg": 1}


def test_one_star_counts_where_darktable_imports_without_any(shoot):
    for scene, stars in enumerate([0, 0, 1]):
        shoot.put(f"{scene}.jpg", jpeg(scene=scene))
        shoot.put(f"{scene}.jpg.xmp", darktable(stars))
    assert shoot.read() == {"2.jpg": 1}


@pytest.mark.parametrize(
    ("oldest_first", "expected"),
    [
        ({"a.dng": raw(5), "a.jpg": jpeg(0)}, [5]),
        ({"a.dng": raw(), "a.jpg": jpeg(), "a.dng.xmp": xmp(5), "a.jpg.xmp": xmp(0)}, [5]),
        ({"a.xmp": xmp(1), "a.jpg": jpeg(5)}, [5]),
        ({"a.xmp": xmp(4), "a.jpg": jpeg(0)}, [4]),
        ({"a.jpg": jpeg(5), "a.xmp": xmp(2)}, [2]),
        ({"a.jpg": jpeg(5), "a.xmp": xmp(0)}, []),
        ({"a.jpg": jpeg(5), "a.xmp": b""}, [5]),
        ({"a.jpg": jpeg(5), "a.jpg.xmp": darktable(1)}, [5]),
    ],
)
def test_the_newest_statement_stands_and_a_cameras_zero_is_none(shoot, oldest_first, expected):
    for age, (name, content) in enumerate(oldest_first.items()):
        shoot.put(name, content, time=1e9 + 100 * age)
    assert list(shoot.read().values()) == expected


def test_the_file_whose_stars_changed_last_wins_whatever_its_size_and_time(shoot):
    shoot.put("a.jpg", jpeg(2), time=1e9)
    shoot.put("a.xmp", xmp(5), time=1.1e9)
    assert shoot.read() == {"a.jpg": 5}
    shoot.put("a.jpg", jpeg(2))
    assert shoot.read() == {"a.jpg": 5}
    shoot.put("a.xmp", xmp(4), time=1.1e9)
    assert shoot.read() == {"a.jpg": 4}
    shoot.put("a.jpg", jpeg(3), time=1e9)
    assert shoot.read() == {"a.jpg": 3}
    shoot.put("a.jpg", jpeg())
    assert shoot.read() == {}


def test_a_sidecar_that_is_blank_for_a_moment_or_deleted_changes_no_rating(shoot):
    shoot.put("a.jpg", jpeg())
    shoot.put("a.xmp", xmp(5))
    shoot.read()
    shoot.rig.rate([("me", "a.jpg", 2)])
    for content in b"", xmp(5):
        shoot.put("a.xmp", content)
        assert shoot.read() == {"a.jpg": 2}
    (shoot.folder / "a.xmp").unlink()
    assert shoot.read() == {"a.jpg": 2}


def test_stars_that_were_read_before_their_owner_was_named_reach_the_owner(shoot):
    shoot.put("a.jpg", jpeg(4))
    shoot.read(is_guess=True)
    shoot.read(user="ann")
    shoot.read(user="bob")
    assert (shoot.rig.ratings("ann"), shoot.rig.ratings("bob")) == ({"a.jpg": 4}, {})


@pytest.mark.parametrize(
    ("sidecar", "read_as", "corrected"),
    [(xmp(5), 5, {"a.jpg": 5}), (darktable(1), 1, {}), (packet('xmpDM:pick="1"'), 0, {"a.jpg": 4})],
    ids=["same", "default star", "flag"],
)
@pytest.mark.parametrize("later", [None, "rated", "rated and saved again"])
def test_an_upgrade_corrects_what_format_1_read_and_overrides_no_later_rating(
    shoot, sidecar, read_as, corrected, later
):
    shoot.put("a.jpg", frame(1, 0), time=1e9)
    shoot.read()
    shoot.put("a.jpg.xmp", sidecar, time=1e9)
    stamp = " ".join(f"{file.size}:{file.modified}" for file in shoot.photo.files)
    shoot.rig.learn(StarsRead(id="a.jpg", stamp=stamp, stars=read_as))
    if read_as:
        shoot.rig.learn(Rated(user="me", image="a.jpg", rating=read_as, time=10**15))
    if later:
        shoot.rig.rate([("me", "a.jpg", 3)])
    if later == "rated and saved again":
        shoot.put("a.jpg.xmp", sidecar + b"\n")
    assert shoot.read() == ({"a.jpg": 3} if later else corrected)


def test_predicted_stars_are_not_learned_but_a_persons_change_to_them_is(shoot):
    shoot.put("a.nef", raw())
    mark_pick(shoot.photo, 4)
    assert shoot.said("a.xmp").rating == shoot.said("a.nef.xmp").rating == 4
    assert shoot.read() == {}
    mark_pick(shoot.photo, 3)
    assert shoot.read() == {}
    for old, new, expected in (3, -1, {"a.nef": 1}), (-1, 3, {}), (3, 5, {"a.nef": 5}), (5, 3, {"a.nef": 3}):
        shoot.change("a.xmp", b'xmp:Rating="%d"' % old, b'xmp:Rating="%d"' % new)
        assert shoot.read() == expected


def test_a_prediction_that_darktable_takes_into_its_own_sidecar_is_not_learned(shoot):
    shoot.put("a.jpg", jpeg())
    shoot.put("a.xmp", packet())
    mark_pick(shoot.photo, 4)
    shoot.put("a.jpg.xmp", darktable(4))
    assert shoot.read() == {}
    shoot.put("a.jpg.xmp", darktable(5))
    assert shoot.read() == {"a.jpg": 5}


def test_a_prediction_is_known_by_its_keyword_where_an_export_has_dropped_the_rest(shoot):
    subject = "<dc:subject><rdf:Bag><rdf:li>Eyeful predicted 4 stars</rdf:li></rdf:Bag></dc:subject>"
    shoot.put("a.jpg", frame(1, 0, xmp=packet('xmp:Rating="4"', subject)))
    assert shoot.read() == {}


@pytest.mark.parametrize("files", [{"a.jpg": jpeg(2)}, {"a.jpg": jpeg(), "a.xmp": xmp(2)}], ids=["inside", "sidecar"])
def test_a_prediction_never_replaces_or_hides_a_persons_stars(shoot, files):
    for name, content in files.items():
        shoot.put(name, content)
    mark_pick(shoot.photo, 5)
    [sidecar] = shoot.photo.sidecars
    assert stars_of(sidecar.path).rating == 2
    assert b"Eyeful pick" in sidecar.path.read_bytes()
    assert shoot.contents["a.jpg"] == files["a.jpg"]
    assert shoot.read() == {"a.jpg": 2}


def test_marking_and_unmarking_keep_every_edit_and_the_permissions(shoot):
    subject = "<dc:subject><rdf:Bag><rdf:li>lake</rdf:li></rdf:Bag></dc:subject>"
    shoot.put("a.jpg", jpeg())
    shoot.put("a.jpg.xmp", packet(DARKTABLE, EDITS + subject))
    (shoot.folder / "a.jpg.xmp").chmod(0o640)
    mark_pick(shoot.photo, 4)
    assert EDITS.encode() in shoot.contents["a.jpg.xmp"]
    marked = shoot.photo
    mark_pick(marked, 4)
    assert shoot.photo == marked
    unmark_pick(marked)
    assert (EDITS + subject).encode() in shoot.contents["a.jpg.xmp"]
    assert shoot.said("a.jpg.xmp").rating is None
    assert (shoot.folder / "a.jpg.xmp").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("content", [xmp(0)[:-30], b"<html/>", packet('xmp:Label="a & b"')], ids=range(3))
def test_a_sidecar_that_cannot_be_kept_whole_is_named_and_left_alone(shoot, content):
    shoot.put("a.nef", raw())
    shoot.put("a.nef.xmp", content)
    before = shoot.contents
    with pytest.raises(InvalidInputError, match=r"a\.nef\.xmp: .*save its metadata again"):
        mark_pick(shoot.photo, 4)
    assert shoot.contents == before


@pytest.mark.parametrize(("name", "content"), [("a.jpg", jpeg()), ("a.dng", raw())], ids=["jpg", "dng"])
def test_a_copy_is_marked_inside_with_the_stars_of_its_sidecar(shoot, name, content):
    shoot.put(name, content)
    shoot.put("a.xmp", xmp(2))
    mark_pick(shoot.photo, 5, is_copy=True)
    assert shoot.said(name).rating == 2
    assert b"Eyeful pick" in shoot.contents[name]
    assert Image.open(io.BytesIO(shoot.contents[name])).tobytes() == Image.open(io.BytesIO(content)).tobytes()


def test_a_written_rating_is_not_read_back_but_its_change_or_removal_is(shoot):
    shoot.put("a.jpg", jpeg())
    shoot.put("a.xmp", xmp(5))
    shoot.read()
    assert not write_rating(shoot.photo, 5, Scale(1, 5))
    shoot.rig.rate([("me", "a.jpg", 2.8)])
    assert write_rating(shoot.photo, 2.8, Scale(1, 5))
    assert not write_rating(shoot.photo, 2.8, Scale(1, 5))
    mark_pick(shoot.photo, 4)
    assert (shoot.said("a.xmp").rating, shoot.read()) == (3, {"a.jpg": pytest.approx(2.8)})
    shoot.change("a.xmp", b'xmp:Rating="3"', b'xmp:Rating="5"')
    assert shoot.read() == {"a.jpg": 5}
    write_rating(shoot.photo, 2, Scale(1, 5))
    shoot.read()
    shoot.change("a.xmp", b'xmp:Rating="2"', b"")
    assert shoot.read() == {}
