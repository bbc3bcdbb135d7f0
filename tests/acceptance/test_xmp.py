"""The way from a shoot to an editor, through the real program."""

import json
import re
import sqlite3
import subprocess
from contextlib import closing

from PIL import Image

from stream_app.photos.statements import stars_of
from tests.photos import frame, xmp
from tests.programs import require
from tests.service import Service, eventually, ok, run


def test_whoever_first_marks_a_shoot_owns_it_and_writes_their_ratings(tmp_path):
    (shoot := tmp_path / "photos" / "shoot").mkdir(parents=True)
    originals = {shoot / f"{scene}.jpg": frame(scene, 200 * scene) for scene in range(4)}
    for path, content in (originals | {shoot / "0.xmp": xmp(2)}).items():
        path.write_bytes(content)
    library = "--data", tmp_path / "data", "--encoder", "classic"
    out = tmp_path / "photos" / "out"

    picks = ok("cull", shoot, "--keep", 2, "--user", "guest", "--write-xmp", "--copy-to", out, "--json", *library)
    starred, other = sorted(pick["image"] for pick in json.loads(picks))
    assert stars_of(shoot / "0.xmp").rating == stars_of(out / starred).rating == 2
    assert stars_of(shoot / f"{other}.xmp").is_prediction
    assert stars_of(out / other).is_prediction

    assert "belong to 'guest'" in run("write-stars", shoot, *library).stderr
    ok("add", out.parent, "--user", "guest", *library)
    ok("rate", shoot / "0.jpg", 5, "--user", "guest", *library)
    assert json.loads(ok("write-stars", shoot, "--user", "guest", "--json", *library)) == {
        "written": [str(shoot / "0.jpg")],
        "rated": 1,
    }
    assert stars_of(shoot / "0.xmp").rating == 5
    assert json.loads(ok("status", "--json", *library))["ratings"] == 1
    assert originals == {path: path.read_bytes() for path in originals}


def test_only_the_owner_marks_photos_that_have_one(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for scene in range(2):
        (photos / f"{scene}.jpg").write_bytes(frame(scene, 200 * scene))
    library = "--data", tmp_path / "data", "--encoder", "classic"
    ok("add", photos, *library)
    ok("rate", "1.jpg", 3, *library)
    ok("rate", "0.jpg", 5, "--user", "guest", *library)

    for command in ("best",), ("cull", photos, "--keep", 1):
        refused = run(*command, "--user", "guest", "--write-xmp", *library)
        assert (refused.returncode, refused.stdout) == (1, "")
        assert "belong to 'me'" in refused.stderr
    assert not list(photos.glob("*.xmp"))

    ok("add", photos, "--user", "guest", *library)
    ok("best", "--user", "guest", "--write-xmp", *library)
    assert stars_of(photos / "0.jpg.xmp").rating == 5


DESCRIBED = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
 xmlns:lr="http://ns.adobe.com/lightroom/1.0/" xmp:Label="Red">
<dc:title><rdf:Alt><rdf:li xml:lang="x-default">Vows</rdf:li></rdf:Alt></dc:title>
<dc:subject><rdf:Bag><rdf:li>Bride</rdf:li></rdf:Bag></dc:subject>
<lr:hierarchicalSubject><rdf:Bag><rdf:li>People|Bride</rdf:li></rdf:Bag></lr:hierarchicalSubject>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


def in_darktable(photo, place):
    """The keywords, texts, colour labels and stars with which darktable imports a photo. It saves its sidecar."""
    place.mkdir()
    core = "--configdir", place, "--cachedir", place, "--library", place / "library.db"
    command = [
        require("darktable-cli"),
        photo,
        place / "out.jpg",
        "--core",
        *core,
        "--conf",
        "write_sidecar_files=on import",
    ]
    subprocess.run(command, check=True, capture_output=True)
    with closing(sqlite3.connect(place / "library.db")) as library:
        library.execute("ATTACH ? AS data", [str(place / "data.db")])
        queries = "name FROM tagged_images JOIN data.tags ON id = tagid", "value FROM meta_data"
        queries += "color FROM color_labels", "flags & 7 FROM images"
        return [{row[0] for row in library.execute(f"SELECT {query}")} for query in queries]


def test_a_shoot_goes_to_darktable_and_back_under_the_photographers_own_name(tmp_path):
    (shoot := tmp_path / "photos").mkdir()
    for scene in range(3):
        (shoot / f"{scene}.jpg").write_bytes(frame(scene, 200 * scene, xmp=DESCRIBED))
    with Service(tmp_path, shoot, "--encoder", "classic") as service:
        service.settle()

        def mark(user, *picks):
            return service.http.post("culls/marks", json={"user": user, "picks": picks})

        service.rate([("Ann", "1.jpg", 4)])
        mark("Ann", "0.jpg", "1.jpg", "2.jpg").raise_for_status()
        keywords, texts, labels, stars = in_darktable(shoot / "0.jpg", tmp_path / "darktable")
        assert keywords >= {"Eyeful pick", "People|Bride"}
        assert ("Vows" in texts, labels) == (True, {0})
        assert stars == {stars_of(shoot / "0.jpg.xmp").rating}

        sidecar = shoot / "0.jpg.xmp"
        assert stars_of(sidecar).from_darktable
        eventually(lambda: not service.settle()["indexing"])
        sidecar.write_bytes(re.sub(rb'xmp:Rating="\d"', b'xmp:Rating="2"', sidecar.read_bytes()))
        assert eventually(lambda: service.ratings("Ann").get("0.jpg")) == 2
        assert service.ratings("me") == {}
        assert service.get("images", id="0.jpg")["images"][0]["tags"] == ["Bride", "People"]
        assert "belong to 'Ann'" in mark("Bo", "2.jpg").json()["detail"]

        service.rate([("Ann", "1.jpg", 5)])
        service.http.patch("images?wait=true", json={"images": [{"id": "2.jpg", "hidden": True}]})
        mark("Ann", "0.jpg", "1.jpg").raise_for_status()
        assert [stars_of(shoot / f"{each}.jpg.xmp").rating for each in (0, 1)] == [2, 5]
        assert b"Eyeful" not in (shoot / "2.jpg.xmp").read_bytes()


def test_times_in_sidecars_count_takeouts_bin_does_not_and_a_live_photo_is_copied_whole(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for number, name in enumerate(["edited", "takeout", "binned"]):
        (photos / f"{name}.jpg").write_bytes(frame(number, 0))
    Image.open(photos / "takeout.jpg").copy().save(photos / "takeout.jpg")
    (photos / "takeout.jpg.json").write_text('{"photoTakenTime": {"timestamp": "86400"}}')
    (photos / "binned.jpg.json").write_text('{"trashed": true}')
    (photos / "edited.MOV").write_bytes(b"clip")
    library = "--data", tmp_path / "data", "--encoder", "classic"
    ok("cull", photos, "--keep", 2, "--copy-to", tmp_path / "out", *library)
    assert (tmp_path / "out" / "edited.MOV").read_bytes() == b"clip"

    (photos / "edited.xmp").write_bytes(
        xmp(0).replace(b'xmp:Rating="0"', b'xmp:CreateDate="2020-02-03T04:05:06+09:00"')
    )
    ok("add", photos, *library)
    with Service(tmp_path) as service:
        taken = {each["id"]: each["taken"] for each in service.get("images")["images"]}
    assert taken == {"edited.jpg": "2020-02-03T04:05:06", "takeout.jpg": "1970-01-02T00:00:00"}
