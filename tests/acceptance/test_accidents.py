"""Ordinary accidents, through the real program: refused writes, bad backups, and what must not leak or linger."""

import json
import shutil
import zipfile

import httpx
import pytest

from eyeful import Client, InvalidInputError, NotFoundError
from tests.fixtures.library import everything
from tests.photos import photo
from tests.rig import clustered
from tests.service import Service, eventually, ok, run

KEY = "the-operators-own-secret"


@pytest.fixture
def service(tmp_path):
    with Service(tmp_path, "--encoder", "classic") as service:
        yield service


def upload(service, **files):
    parts = [("file", (name, photo(seed))) for name, seed in files.items()]
    service.http.post("images?wait=true", files=parts).raise_for_status()


def picks(service):
    return {each["image"]: each["confidence"] for code in service.get("codes")["codes"] for each in code["images"]}


@pytest.mark.faults
def test_a_selection_that_was_refused_is_in_neither_its_session_nor_the_codes(on_redis):
    with on_redis.start("learn"):
        service = on_redis.start("query", "--backlog", 1)
        service.add(clustered(2, 10))
    session = service.post("sessions", image=0)["session"]
    service.post("selections", wait=False, session=session, selected=[1])
    assert service.http.post("selections", json={"session": session, "selected": [2]}).status_code == 503
    on_redis.start("learn")
    service.settle("lag")
    final = service.post("selections", session=session, selected=[3], time=1e9)["results"]
    assert ({each["image"] for each in final} & {*"123"}, picks(service)) == ({"2"}, {"1": 1, "3": 1})

    service.post("selections", session=session, selected=[], rejected=[3])
    service.post("selections", session=session, selected=[3, 4], time=1e9)
    assert picks(service) == {"1": 1, "4": 1}


def test_a_selection_that_overtakes_its_images_is_learned_when_they_come(service):
    selection = {"type": "selection", "session": "s", "image": "query", "selected": ["a", "b"]}
    service.http.post("events?wait=true", json=selection).raise_for_status()
    upload(service, a=1)
    assert picks(service) == {"a": 1}
    upload(service, b=2, query=3)
    assert (picks(service), service.get("status")["dead_letters"]) == ({"a": 1, "b": 1}, 0)


def test_an_uploads_files_go_with_the_last_image_that_has_them(service):
    def files():
        return [*service.data.glob("uploads/??/*"), *service.data.glob("thumbnails/??/*")]

    upload(service, a=1, twin=1)
    service.http.get("thumbnails", params={"id": "a"}).raise_for_status()
    service.delete("images", id="a")
    assert len(files()) == 2
    service.delete("images", id="twin")
    assert files() == []
    upload(service, a=1)
    upload(service, a=2)
    eventually(lambda: [path.read_bytes() for path in files()] == [photo(2)])


def test_to_a_token_a_hidden_photo_and_its_copy_are_not_in_the_library(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for seed in range(3):
        (photos / f"{seed}.png").write_bytes(photo(seed))
    with Service(tmp_path, photos, "--encoder", "classic", EYEFUL_API_KEY=KEY) as service:
        service.http.headers["Authorization"] = f"Bearer {KEY}"
        service.settle()
        with Client(service.url, KEY) as operator, Client(service.url, operator.token("ann").token) as ann:
            operator.hide(["0.png"], wait=True)
            for call in (
                lambda: ann.rate("ann", "0.png", 5),
                lambda: ann.request("POST", "ratings", {"ratings": [{"user": "ann", "image": "0.png", "rating": 5}]}),
                lambda: ann.similar("0.png"),
                lambda: ann.search(image="0.png"),
                lambda: ann.request("GET", "explanation", user="ann", image="0.png"),
            ):
                with pytest.raises(NotFoundError):
                    call()
            with pytest.raises(InvalidInputError, match="is not in the library"):
                ann.select(ann.search(image="1.png").session, ["0.png"])
            assert ann.scores("ann", ["0.png"])[0].score is None
            assert ann.scores(None, ["1.png"], liked=["0.png"]) == ann.scores(None, ["1.png"], liked=["unknown"])
            with pytest.raises(InvalidInputError, match="one or the other"):
                ann.request("POST", "scores", {"user": "ann", "images": ["1.png"], "liked": ["0.png"]})
            assert operator.scores("ann", ["0.png"])[0].score is not None

        shutil.copy(photos / "0.png", photos / "copy.png")
        eventually(lambda: service.get("status")["images"] == 4)
        (photos / "0.png").unlink()
        eventually(lambda: service.get("status")["images"] == 3)
        assert {each["id"] for each in service.pages("images")} == {"1.png", "2.png"}


def test_an_id_of_too_many_digits_is_refused(service):
    answer = service.http.post("ratings", content='{"ratings": [{"user": 1, "image": %s, "rating": 3}]}' % ("9" * 4097))
    assert (answer.status_code, "4,097 digits" in answer.text) == (400, True)


@pytest.mark.parametrize("harm", [lambda file: file.unlink(), lambda file: file.write_bytes(b"rot")])
@pytest.mark.faults
def test_an_export_without_every_upload_fails_and_leaves_no_file(tmp_path, service, harm):
    upload(service, a=1)
    harm(next(service.data.glob("uploads/*/*")))
    result = run("export", tmp_path / "backup.zip", "--url", service.url)
    assert (result.returncode, "that of 'a'" in result.stderr, (tmp_path / "backup.zip").exists()) == (1, True, False)


def test_a_session_that_has_outgrown_a_message_restores(tmp_path):
    ids = [f"{number:04096}" for number in range(600)]
    with Service(tmp_path, "--encoder", "none") as service, Client(service.url) as client:
        client.add_vectors(zip(ids, clustered(1, 600, width=4), strict=True))
        for start in range(0, 600, 100):
            client.publish([{"type": "selection", "session": "s", "text": "a", "selected": ids[start : start + 100]}])
        before = everything(service)
        ok("export", tmp_path / "backup.zip", "--url", service.url)
    (other := tmp_path / "other").mkdir()
    with Service(other, "--encoder", "none") as service:
        ok("import", tmp_path / "backup.zip", "--url", service.url)
        assert everything(service) == before
        assert before["codes"][0]["confidence"] == 600


def rewritten(archive, change):
    with zipfile.ZipFile(archive) as file:
        entries = change({name: file.read(name) for name in file.namelist()})
    with zipfile.ZipFile(target := archive.with_name("changed.zip"), "w") as file:
        for name, content in entries.items():
            file.writestr(name, content)
    return target


@pytest.mark.faults
def test_an_archive_that_clashes_is_not_whole_or_is_broken_off_restores_nothing(tmp_path, service):
    (other := tmp_path / "other").mkdir()
    with Service(other, "--encoder", "classic") as theirs:
        upload(theirs, new=5, same=1, clash=2)
        theirs.rate([("ann", "new", 5), *((f"user {number}", "same", 3) for number in range(6000))])
        ok("export", archive := tmp_path / "theirs.zip", "--url", theirs.url)

    def with_a_bad_last_rating(entries):
        start, _, end = entries["facts.jsonl"].rpartition(b'"rating":3.0')
        return entries | {"facts.jsonl": start + b'"rating":9.0' + end}

    def assert_refused(file, cause):
        before, files = everything(service), sorted(service.data.glob("uploads/*/*"))
        result = run("import", file, "--url", service.url)
        assert (result.returncode, cause in result.stderr) == (1, True), result.stderr
        assert (everything(service), sorted(service.data.glob("uploads/*/*"))) == (before, files)
        assert service.get("status")["ratings"] == 0

    assert_refused(rewritten(archive, with_a_bad_last_rating), "nothing was restored")
    assert_refused(rewritten(archive, lambda entries: {n: c for n, c in entries.items() if "/" not in n}), "damaged")
    upload(service, same=1, clash=3)
    assert_refused(archive, "different images under the id 'clash';")

    rating = {"type": "rating", "user": "ann", "image": "same", "rating": 5, "time": 1}
    service.http.post("archive", params={"restore": 1}, content=json.dumps([rating])).raise_for_status()
    assert service.settle()["ratings"] == 0
    with pytest.raises(httpx.HTTPStatusError):
        service.post("restores", restore=1, parts=2)
    service.http.post("restores", json={"restore": 1, "parts": 1}).raise_for_status()
    service.kill()
    with Service(tmp_path) as restarted:
        assert restarted.settle()["ratings"] == 1
