"""The everyday commands, through the real program."""

import io
import json
import os
import pty
import subprocess
import sys

import pytest
from PIL import ExifTags, Image, ImageEnhance

from tests.photos import dng, frame, photo, reduced, xmp
from tests.service import EYEFUL, Service, environment, eventually, ok, run
from workers import cli


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for seed in range(6):
        (folder / f"{seed}.png").write_bytes(photo(seed))
    (folder / "0.xmp").write_bytes(xmp(5))
    return folder


@pytest.fixture(params=["folder", "served folder", "url"])
def place(request, tmp_path):
    """The variables that lead a command to a library."""
    variables = {"EYEFUL_DATA": str(tmp_path / "data"), "EYEFUL_ENCODER": "classic"}
    if request.param == "folder":
        yield variables
        return
    with Service(tmp_path, "--encoder", "classic") as service:
        yield {"EYEFUL_URL": service.url} if request.param == "url" else variables


def test_add_rate_score_top_search_and_forget(place, photos):
    remote = "EYEFUL_URL" in place
    assert ok("add", photos, **place) == "Added 6 new photos and 1 rating by me; the library has 6\n"
    ok("rate", photos / "1.png", 1, **place)
    liked, disliked = json.loads(ok("score", photos / "0.png", photos / "1.png", "--json", **place))
    assert liked["score"] > disliked["score"]
    named = "photos/{}.png" if remote else f"{photos}/{{}}.png"
    assert sorted(ok("top", **place).splitlines()) == [named.format(seed) for seed in range(2, 6)]

    (photos.parent / "outside.png").write_bytes(photo(3) + b"\0")
    assert ok("search", "--like", photos.parent / "outside.png", "-n", 1, "-0", **place) == named.format(3) + "\0"
    assert ok("forget", "me", **place) == "Erased me and 2 ratings\n"
    assert json.loads(ok("status", "--json", **place))["ratings"] == 0


def test_failures_have_a_message_and_an_exit_status(tmp_path, photos):
    place = {"EYEFUL_DATA": str(tmp_path / "data")}
    (photos / "broken.jpg").write_text("no image")
    for arguments, status, message in [
        (["top"], 1, "there is no library in"),
        (["status", "--url", "no address"], 1, "is not an address"),
        (["rate", "0.png"], 2, "give either a RATING or --delete"),
        (["add", photos, "--encoder", "classic"], 1, "1 file could not be read"),
        (["rate", "0.png", 9], 1, "outside the library's scale 1:5"),
        (["score", "absent.png"], 1, "absent.png is not in the library"),
    ]:
        result = run(*arguments, **place)
        assert (result.returncode, message in result.stderr, "Traceback" in result.stderr) == (status, True, False)


def test_a_terminal_gets_a_table_in_which_names_stay_text(tmp_path, photos):
    (photos / "[red]\x1b[2J.png").write_bytes(photo(9))
    ok("add", photos, "--encoder", "classic", "--data", tmp_path / "data")
    reader, terminal = pty.openpty()
    subprocess.run([EYEFUL, "top", "--data", tmp_path / "data"], stdout=terminal, env=environment(), check=True)
    printed = os.read(reader, 10_000).decode()
    os.close(reader)
    os.close(terminal)
    assert "score" in printed
    assert r"[red]\x1b[2J.png" in printed


def test_help_imports_nothing_heavy():
    probe = "import sys, workers.cli as cli; cli.main(['--help'], standalone_mode=False); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True).stdout.splitlines()
    assert not {"numpy", "httpx", "rich", "PIL", "litestar"} & set(printed[-1].split())
    assert any(line.startswith("  write-stars") for line in printed)


@pytest.mark.parametrize("name", cli.COMMANDS)
def test_each_command_in_the_help_is_found(name):
    assert cli.main.get_command(None, name).name == name


def test_a_served_folder_is_watched(tmp_path, photos):
    with Service(tmp_path, photos, "--encoder", "classic") as service:
        service.settle()
        (photos / "0.png").rename(photos / "moved.png")
        (photos / "0.xmp").unlink()
        (photos / "1.png").unlink()
        (photos / "new.png").write_bytes(photo(20))
        (photos / "2.xmp").write_bytes(xmp(2))
        wanted = {"moved.png", "new.png", *(f"{seed}.png" for seed in range(2, 6))}
        eventually(lambda: {image["id"] for image in service.pages("images")} == wanted)
        eventually(lambda: service.ratings("me") == {"moved.png": 5, "2.png": 2})


def test_cull_keeps_the_sharp_frame_of_each_burst_and_the_starred_and_changes_no_original(tmp_path):
    (shoot := tmp_path / "shoot").mkdir()
    for scene in range(5):
        for step in range(3):
            content = frame(scene, 200 * scene + step, blur=0 if step == scene % 3 else 1.2)
            (shoot / f"{scene}-{step}.jpg").write_bytes(content)
    for name, content in {"3-2.xmp": xmp(2), "4-1.xmp": xmp(-1), "0-0.dng": dng(0)}.items():
        (shoot / name).write_bytes(content)
    before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in shoot.iterdir()}
    command = (
        "cull",
        shoot,
        "--keep",
        5,
        "--encoder",
        "classic",
        "--data",
        tmp_path / "data",
        "--copy-to",
        tmp_path / "out",
    )

    picks = json.loads(ok(*command, "--json"))
    assert [pick["image"] for pick in picks[:4]] == ["0-0.jpg", "1-1.jpg", "2-2.jpg", "3-2.jpg"]
    assert sorted(picks[1]["alternates"]) == ["1-0.jpg", "1-2.jpg"]
    assert sorted([picks[4]["image"], *picks[4]["alternates"]]) == ["4-0.jpg", "4-2.jpg"]
    assert {path.name for path in (tmp_path / "out").iterdir()} == {*(p["image"] for p in picks), "0-0.dng", "3-2.xmp"}
    assert before == {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in shoot.iterdir()}
    assert "not empty" in run(*command).stderr


def test_cull_keeps_brackets_and_panoramas_of_raw_files_whole(tmp_path):
    (shoot := tmp_path / "shoot").mkdir()

    def shot(name, image, time, stops=0, bias=0):
        exif = {
            ExifTags.Base.DateTimeOriginal: f"2026:05:01 21:{time}",
            ExifTags.Base.ExposureTime: 2**stops / 100,
            ExifTags.Base.ExposureBiasValue: float(bias),
        }
        preview = ImageEnhance.Brightness(image).enhance(2 ** (stops / 2.2))
        (shoot / f"{name}.dng").write_bytes(dng(0, preview=preview, exif=exif))

    views = [Image.open(io.BytesIO(frame(scene, 0))) for scene in range(4)]
    for step, side in enumerate([0, -1, 1]):
        shot(f"manual{step}", views[0], f"00:0{step}", stops=2 * side)
        shot(f"narrow{step}", views[1], f"10:0{step}", stops=0.7 * side, bias=0.7 * side)
        shot(f"sweep{step}", views[2].crop((80 * step, 0, 80 * step + 160, 120)), f"20:0{2 * step}")
        shot(f"burst{step}", views[3].rotate(step / 4), f"30:0{step}")

    picks = json.loads(ok("cull", shoot, "--keep", 4, "--encoder", "classic", "--data", tmp_path / "data", "--json"))
    assert [(pick["image"].removesuffix(".dng")[:-1], pick["set"]) for pick in picks] == [
        *[("manual", "bracket")] * 3,
        *[("narrow", "bracket")] * 3,
        *[("sweep", "panorama")] * 3,
        ("burst", None),
    ]


def test_cull_keeps_a_bracket_whole_and_says_why_it_drops_the_rest(tmp_path):
    (shoot := tmp_path / "shoot").mkdir()
    for step, bias in enumerate([0, -2, 2]):
        image = Image.open(io.BytesIO(frame(0, step)))
        exif = image.getexif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.ExposureBiasValue] = bias
        ImageEnhance.Brightness(image).enhance(2 ** (bias / 2.2)).save(shoot / f"{step}.jpg", exif=exif)
    (shoot / "blur.jpg").write_bytes(frame(1, 200, blur=12))
    (shoot / "Screenshot 1.jpg").write_bytes(frame(2, 400))
    command = ("cull", shoot, "--keep", 3, "--encoder", "classic", "--data", tmp_path / "data", "--json")

    picks = {pick["image"]: pick["set"] for pick in json.loads(ok(*command))}
    assert picks == dict.fromkeys(["0.jpg", "1.jpg", "2.jpg"], "bracket")
    drops = {drop["image"]: drop["reason"] for drop in json.loads(ok(*command, "--dropped"))}
    assert drops == {"blur.jpg": "nothing in focus", "Screenshot 1.jpg": "screenshot"}


def test_serve_watches_what_was_added_without_copies_and_exclusions_until_it_is_removed(tmp_path, photos):
    place = {"EYEFUL_DATA": str(tmp_path / "data"), "EYEFUL_ENCODER": "classic"}
    (photos / "shoot").mkdir()
    for scene in range(3):
        (photos / f"shoot/{scene}.jpg").write_bytes(frame(scene, 100 * scene, xmp=xmp(4)))
    ok("add", photos, "--exclude", "[1-5].png", "--user", "ann", **place)
    ok("cull", photos / "shoot", "--keep", 3, "--copy-to", photos / "picks", "--write-xmp", "--user", "ann", **place)
    (photos / "new").write_bytes(photo(9))

    def counts():
        status = json.loads(ok("status", "--json", **place))
        return status["images"], status["ratings"], status["indexing"], status["owner"]

    with Service(tmp_path, "--encoder", "classic"):
        eventually(lambda: counts() == (5, 4, 0, "ann"))
        assert ok("remove", photos, **place) == "Removed 5 photos, and deleted no file; the library has 0\n"
        assert "had no photo from" in run("remove", photos, **place).stderr


def test_best_worst_and_duplicates_sort_a_library_out(tmp_path):
    place = {"EYEFUL_DATA": str(tmp_path / "data"), "EYEFUL_ENCODER": "classic"}
    (folder := tmp_path / "photos").mkdir()
    for scene in range(5):
        (folder / f"{scene}.jpg").write_bytes(frame(scene, 100 * scene))
    (folder / "3.xmp").write_bytes(xmp(5))
    (folder / "blurred.jpg").write_bytes(frame(1, 101, blur=3))
    (folder / "small.jpg").write_bytes(reduced(frame(0, 0)))
    ok("add", folder, **place)

    best = json.loads(ok("best", "-n", 9, "--from", "2026-05", "--copy-to", tmp_path / "best", "--json", **place))
    assert (best[0]["image"], best[0]["rating"]) == ("3.jpg", 5)
    assert sorted(file.name for file in (tmp_path / "best").glob("*.jpg")) == [f"{scene}.jpg" for scene in range(5)]
    assert ok("best", "--to", "2025", **place) == ""
    [worst] = json.loads(ok("worst", "-n", 1, "--json", **place))
    assert (worst["image"], worst["reasons"]) == ("blurred.jpg", ["out of focus, beside the best of its burst"])

    assert ok("duplicates", **place) == f"{folder / 'small.jpg'}\n"
    (folder / "4.jpg").write_bytes(frame(9, 900))
    assert "may be another photo" in run("rate", folder / "4.jpg", 5, **place).stderr
    for name in "0.jpg", "blurred.jpg":  # as on a card that was formatted
        (folder / name).write_bytes(frame(9, 900))
    assert ok("duplicates", **place) == ""
    for command in ("worst",), ("best", "--write-xmp"):
        refused = run(*command, **place)
        assert (refused.stdout, "changed after being indexed" in refused.stderr) == ("", True)
    (folder / "0.jpg").unlink()
    assert ok("duplicates", **place) == ""
