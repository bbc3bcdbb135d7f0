"""Listings, uploads that replace nothing, and downloads. The tests share a service, and each has its own folder."""

import csv
import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.photos import frame, photo
from tests.service import Service

KEY = "the-operators-own-secret"
TRIP = {"trip/early.jpg": frame(1, 0), "trip/day/late.jpg": frame(2, 1200), "trip/day/cat_1.png": photo(3)}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    for name, content in TRIP.items():
        (folder / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "photos" / name).write_bytes(content)
    with Service(folder, folder / "photos", "--encoder", "classic", EYEFUL_API_KEY=KEY) as service:
        service.http.headers["Authorization"] = f"Bearer {KEY}"
        service.settle()
        yield service


def listed(service, **asked):
    return [each["image"] for each in service.post("listings", **asked)["results"]]


def send(service, name, content):
    return service.http.post("photos", params={"name": name}, files={"file": content}).raise_for_status().json()


def hide(service, id_):
    service.http.patch("images?wait=true", json={"images": [{"id": id_, "hidden": True}]}).raise_for_status()


def unzipped(service, ids):
    download = service.post("downloads", images=ids)
    answer = httpx.get(f"{service.url}/v1/downloads", params={"ticket": download["ticket"]}, trust_env=False)
    with zipfile.ZipFile(io.BytesIO(answer.content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}, download["missing"]


def test_a_listing_is_sorted_narrowed_and_entered_anywhere(service):
    early, late, undated = TRIP
    assert listed(service, folder="trip") == [late, early, undated]
    assert listed(service, folder="trip", order="oldest") == [early, late, undated]
    page = service.post("listings", folder="trip", offset=1, n=1)
    assert (page["results"], page["total"]) == ([{"image": early, "aspect": 1.333}], 3)
    assert page["months"] == [{"month": "2026-05", "offset": 0}, {"month": None, "offset": 2}]
    assert page["folders"].count({"folder": "trip", "images": 3}) == 1
    assert page["folders"].count({"folder": "trip/day", "images": 2}) == 1
    service.rate([("ann", undated, 5), ("ann", late, 1)])
    assert listed(service, folder="trip", order="best", user="ann") == [undated, early, late]
    assert listed(service, user="ann", where={"rating": {"$gte": 4}}) == [undated]
    assert listed(service, text="CAT day") == [undated]
    assert listed(service, text="at") == listed(service, folder="nowhere", order="best") == []


def test_an_upload_doubles_nothing_and_replaces_nothing(service):
    assert send(service, "sent/x.jpg", TRIP["trip/early.jpg"]) == {
        "image": "trip/early.jpg",
        "added": False,
        "hidden": False,
    }
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda seed: send(service, "sent/a.png", photo(seed)), [10, 10, 11, 11]))
    assert sum(each["added"] for each in answers) == 2
    assert sorted(listed(service, folder="sent")) == ["sent/a (2).png", "sent/a.png"]
    assert unzipped(service, [answers[2]["image"]])[0].popitem()[1] == photo(11)


def test_a_removed_uploads_ratings_go_to_no_other_photo(service):
    send(service, "removed/a.png", photo(20))
    service.rate([("bob", "removed/a.png", 5)])
    service.delete("images", id="removed/a.png")
    assert send(service, "removed/a.png", photo(21))["image"] == "removed/a (2).png"
    assert send(service, "removed/a.png", photo(20))["image"] == "removed/a.png"
    assert listed(service, user="bob", where={"rating": 5}) == ["removed/a.png"]
    found = service.post("lookups", images=["removed/a.png", "trip/early.jpg"])["images"]
    assert [each.get("uploaded") for each in found] == [True, None]


def test_the_originals_come_whole_and_no_id_is_a_path(service):
    send(service, "../../etc/a?.png", photo(30))
    files, missing = unzipped(service, [*TRIP, "../../etc/a?.png", str(service.data / "uploads.lock")])
    assert (files, missing) == (TRIP | {"etc/a_.png": photo(30)}, 1)
    assert service.http.post("downloads", json={"images": [__file__]}).status_code == 404
    session = service.post("sessions", image="trip/early.jpg")["session"]
    assert service.http.get("downloads", params={"ticket": session}).status_code == 404


def test_a_list_stays_text_and_a_token_gets_no_path_and_nothing_hidden(service):
    send(service, "=1+1.png", photo(40))
    send(service, "secret/a.png", photo(41))
    hide(service, "secret/a.png")
    service.rate([("cy", "=1+1.png", 4)])
    token = {"Authorization": f"Bearer {service.post('tokens', user='cy')['token']}"}

    def rows(headers=None):
        asked = {"user": "cy", "images": ["=1+1.png", "secret/a.png", "trip/early.jpg"]}
        text = service.http.post("lists", json=asked, headers=headers).content.decode("utf-8-sig")
        return [(row["image"], bool(row["path"]), row["rating"]) for row in csv.DictReader(io.StringIO(text))]

    assert rows() == [("'=1+1.png", False, "4.0"), ("secret/a.png", False, ""), ("trip/early.jpg", True, "")]
    assert rows(token) == [("'=1+1.png", False, "4.0"), ("trip/early.jpg", False, "")]
    assert "secret" not in service.http.post("listings", json={}, headers=token).text
    assert listed(service, hidden=True) == ["secret/a.png"]
    assert send(service, "again.png", photo(41)) == {"image": "secret/a.png", "added": False, "hidden": True}
    assert service.http.get("thumbnails", params={"id": "secret/a.png", "hidden": True}).status_code == 200
