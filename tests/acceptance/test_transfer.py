"""Import, export and reindex, through the real program."""

import csv
import json
import signal
import sqlite3
from contextlib import ExitStack, closing, suppress

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.deployment import Deployment
from tests.fixtures.library import everything, fill, photo_folder
from tests.photos import photo
from tests.rig import clustered
from tests.service import Process, Service, eventually, ok, run

NAMES = ["007", "=1+1", *map(str, range(8))]


@pytest.fixture
def vectors(tmp_path):
    np.savez(tmp_path / "vectors.npz", ids=NAMES, vectors=clustered(2, 5))
    return tmp_path / "vectors.npz"


@pytest.fixture
def service(tmp_path, vectors):
    with Service(tmp_path, "--encoder", "none") as service:
        ok("import", vectors, "--url", service.url)
        yield service


def test_a_developer_imports_vectors_and_a_table_into_a_new_folder(tmp_path, vectors):
    table, data = tmp_path / "r.csv", ("--data", tmp_path / "data")
    table.write_text("My export\n\nWho;movieId;Rating\nann;007;7\nann;5;2,5\nann;gone;4\n", "utf-8-sig")
    refused = run("import", vectors, table, "--columns", "user=Who", *data)
    assert "line 4: rating 7 is outside the scale 1:5; pass --from-scale" in refused.stderr
    assert not (tmp_path / "data").exists()

    printed = ok("import", vectors, table, "--columns", "user=Who", "--from-scale", "1:7", *data)
    assert "Imported 10 vectors and 3 ratings\nRatings that match no image: 1, such as 'gone'" in printed
    ok("export", tmp_path / "out.csv", *data)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert {row["image"]: float(row["rating"]) for row in csv.DictReader(file)} == {"007": 5, "5": 2, "gone": 3}


def test_only_the_top_quarter_of_the_stars_is_imported_as_likes(tmp_path, vectors):
    table, data = tmp_path / "r.csv", ("--data", tmp_path / "data")
    table.write_text("user,image,rating\nann,0,0.5\nann,1,3\nann,2,3.5\nann,3,4\nann,4,5\n")
    ok("import", vectors, table, "--scale", "likes", "--from-scale", "0.5:5", *data)
    ok("export", tmp_path / "out.csv", *data)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        ratings = {row["image"]: float(row["rating"]) for row in csv.DictReader(file)}
    assert ratings == {"0": 0, "1": 0, "2": 0, "3": 1, "4": 1}


def test_every_format_is_imported_and_importing_twice_changes_nothing(tmp_path, service):
    rows = {kind: {"user": "ann", "image": NAMES[place], "rating": 4} for place, kind in enumerate("tjpx", 2)}
    (tmp_path / "r.tsv").write_text("\t".join(rows["t"]) + "\nann\t0\t4\n")
    (tmp_path / "r.jsonl").write_text(json.dumps(rows["j"]))
    pq.write_table(pa.Table.from_pylist([rows["p"]]), tmp_path / "r.parquet")
    pq.write_table(pa.table({"id": ["new"], "vector": clustered(1, 1).tolist()}), tmp_path / "v.parquet")
    book = openpyxl.Workbook()
    for row in rows["x"], rows["x"].values():
        book.active.append(list(row))
    book.save(tmp_path / "r.xlsx")
    files = [*tmp_path.glob("r.*"), tmp_path / "v.parquet"]
    ok("import", *files, "--url", service.url)
    assert service.ratings("ann") == dict.fromkeys("0123", 4)

    service.rate([("ann", 0, 1)])
    service.delete("ratings", user="ann", image=1)
    service.delete("images", id="new")
    before = everything(service)
    for file in files:
        file.touch()
    ok("import", *files, "--url", service.url)
    assert everything(service) == before


def test_a_survey_finds_its_images_by_path_and_a_row_waits_for_the_one_to_come(tmp_path, service):
    def add(*ids):
        np.savez(tmp_path / "more.npz", ids=ids, vectors=clustered(1, len(ids)))
        return tmp_path / "more.npz"

    table, url = tmp_path / "r.csv", ("--url", service.url)
    table.write_text("user,C:\\p\\x\\a.jpg,b.jpg,C:\\p\\z\\a.jpg\nann,5,4,3\nbo,NA,,1\n")
    printed = ok("import", add("x/a.jpg", "y/a.jpg", "y/b.jpg"), table, "--wide", *url)
    assert "4 ratings\nEmpty ratings passed over: 2\nRows matched by path or file name: 2" in printed
    assert "match no image: 2, such as 'z/a.jpg'" in printed
    ok("import", add("z/a.jpg"), *url)
    assert (service.ratings("ann"), service.settle()["pending"]) == ({"x/a.jpg": 5, "y/b.jpg": 4, "z/a.jpg": 3}, 0)

    table.write_text("cy,b.jpg,1\ncy,a.jpg,2\n")
    refused = run("import", table, "--header", "user,image,rating", *url)
    assert "line 2: image 'a.jpg' could be 'x/a.jpg' or 'y/a.jpg'" in refused.stderr
    assert service.ratings("cy") == {}


def test_a_bad_row_at_the_end_keeps_every_row_out(tmp_path, service):
    (tmp_path / "r.csv").write_text("user,image,rating\n" + "".join(f"{u},0,3\n" for u in range(12_000)) + "x,0,good\n")
    result = run("import", tmp_path / "r.csv", "--url", service.url)
    assert (result.returncode, "line 12002" in result.stderr, service.settle()["ratings"]) == (1, True, 0)


@pytest.mark.parametrize("user", ["ann", "me", "nobody"])
def test_a_csv_for_one_user_has_their_rows_of_the_whole_csv(tmp_path, service, user):
    service.rate([("ann", f"pending {number}", 4) for number in range(1500)] + [("me", "=1+1", 2.5), ("bo", "0", 1)])
    service.interact([("ann", "1", "purchase"), ("ann", "2", "click")])
    ok("export", tmp_path / "all.csv", "--url", service.url, EYEFUL_USER=user)
    ok("export", tmp_path / "own.csv", "--user", user, "--url", service.url)
    header, *rows = (tmp_path / "all.csv").read_text().splitlines()
    own = (tmp_path / "own.csv").read_text().splitlines()
    assert len(rows) == 1503
    assert own[0] == header
    assert sorted(own[1:]) == sorted(row for row in rows if row.startswith(f"{user},"))


@pytest.mark.parametrize("user", ["ann", "me"])
def test_a_json_file_has_all_that_is_held_on_one_user(tmp_path, service, user):
    service.rate([(user, "0", 5), ("bo", "1", 1)])
    ok("export", tmp_path / "own.json", "--user", user, "--url", service.url)
    held = json.loads((tmp_path / "own.json").read_bytes())
    assert held == service.get("users/export", id=user)
    assert held["user"] == user
    assert [each["image"] for each in held["ratings"]] == ["0"]


def test_an_archive_is_not_restored_under_another_scale(tmp_path, service):
    ok("export", tmp_path / "all.zip", "--url", service.url)
    refused = run("import", tmp_path / "all.zip", "--scale", "likes", "--data", tmp_path / "new")
    assert "has the scale 1:5, not likes; leave --scale out" in refused.stderr
    assert not (tmp_path / "new").exists()


def test_exported_tables_hold_no_formula_and_import_back(tmp_path, service):
    service.rate([("@ann", "=1+1", 5)])
    ok("export", tmp_path / "r.csv", "--url", service.url)
    ok("export", tmp_path / "s.csv", "--scores", "--user", "@ann", "--url", service.url)
    assert (tmp_path / "r.csv").read_text().splitlines()[1].startswith("'@ann,'=1+1,")
    assert (tmp_path / "s.csv").read_text().splitlines()[1].startswith("'=1+1,")
    assert run("import", tmp_path / "s.csv", "--url", service.url).returncode == 1, "scores are no ratings"
    assert "pass --force" in run("export", tmp_path / "r.csv", "--url", service.url).stderr
    ok("import", tmp_path / "r.csv", "--encoder", "none", "--data", tmp_path / "other")
    ok("export", tmp_path / "again.csv", "--data", tmp_path / "other")
    assert (tmp_path / "again.csv").read_text() == (tmp_path / "r.csv").read_text()


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """An archive of a library with one of everything, what that library answered, and its photo folder."""
    folder = tmp_path_factory.mktemp("exported")
    photos = photo_folder(folder)
    with Service(folder, photos, "--encoder", "classic", "--scale", "0:10") as service:
        fill(service)
        ok("export", folder / "backup.zip", "--url", service.url)
        return folder / "backup.zip", everything(service), photos


@pytest.mark.parametrize("setting", ["embedded", "redis", "kafka"])
def test_an_archive_restores_whole_into_any_setting(exported, tmp_path, setting):
    archive, expected, photos = exported
    with ExitStack() as stack:
        if setting == "embedded":
            ok("import", archive, "--data", tmp_path / "data")
            service = stack.enter_context(Service(tmp_path, photos))
        else:
            deployment = stack.enter_context(Deployment(tmp_path))
            deployment = deployment.with_kafka() if setting == "kafka" else deployment
            service = deployment.start("serve", "--scale", "0:10", encoder="classic")
            for _ in range(2):
                ok("import", archive, "--url", service.url)
        assert everything(service) == expected
        assert service.http.get("thumbnails", params={"id": "up.png"}).is_success
        assert service.http.get("thumbnails", params={"id": "0.png"}).is_success == (setting == "embedded")
        service.post("ratings", ratings=[{"user": "ann", "image": "1.png", "rating": 2, "time": 1}])
        assert "1.png" not in service.ratings("ann")


@pytest.mark.faults
def test_a_damaged_or_mismatched_archive_restores_nothing(exported, tmp_path, service):
    content = bytearray(exported[0].read_bytes())
    content[200] ^= 1
    (tmp_path / "bad.zip").write_bytes(content)
    assert "it is damaged" in run("import", tmp_path / "bad.zip", "--url", service.url).stderr
    assert (
        "has the encoder classic and the scale 0:10, and this library none"
        in run("import", exported[0], "--url", service.url).stderr
    )
    assert service.settle()["images"] == 10


@pytest.mark.faults
def test_reindexing_can_be_interrupted_and_keeps_ratings_and_codes(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for seed in range(300):
        (photos / f"{seed}.png").write_bytes(photo(seed))
    with Service(tmp_path, photos, "--encoder", "classic") as service:
        service.settle()
        service.rate([("ann", "0.png", 5), ("ann", "1.png", 1)])
        service.post("selections", session=service.post("sessions", image="0.png")["session"], selected=["2.png"])
        before = everything(service)
        assert "open in another process" in run("reindex", "--encoder", "none", "--data", tmp_path / "data").stderr

    data = "--data", tmp_path / "data"
    assert "300 images could not be encoded" in run("reindex", "--encoder", "none", *data).stderr
    ok("reindex", "--encoder", "none", "--hide-missing", *data)
    assert json.loads(ok("status", "--json", *data))["images"] == 0
    with Process(tmp_path, "reindex", "--encoder", "classic", *data) as reindexing:
        eventually(lambda: encoded(tmp_path))
        reindexing.process.send_signal(signal.SIGKILL)
    assert 0 < encoded(tmp_path) < 300
    ok("reindex", "--encoder", "classic", *data)
    with Service(tmp_path, photos) as service:
        assert everything(service) == before
        liked, disliked = service.post("scores", user="ann", images=["0.png", "1.png"])["scores"]
        assert liked["score"] > disliked["score"]


def encoded(folder):
    with closing(sqlite3.connect(folder / "data" / "store.db")) as store, suppress(sqlite3.OperationalError):
        return store.execute("SELECT count(*) FROM encoded_classic").fetchone()[0]
    return 0
