"""Culling through the service. Each test has a user of its own."""

import io
import json

import pytest
from PIL import Image

from stream_app.photos.statements import stars_of
from tests.photos import frame, xmp
from tests.service import Service, ok

KEY = "the-operators-own-secret"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Five bursts of three frames, of which one is sharp, and another shoot."""
    place = tmp_path_factory.mktemp("culling")
    (shoot := place / "photos/shoot").mkdir(parents=True)
    for scene in range(5):
        for step in range(3):
            content = frame(scene, 200 * scene + step, blur=0 if step == scene % 3 else 1.2)
            (shoot / f"{scene}-{step}.jpg").write_bytes(content)
    (shoot / "3-2.xmp").write_bytes(xmp(2))
    (shoot / "4-1.xmp").write_bytes(xmp(-1))
    (shoot.parent / "other.jpg").write_bytes(frame(1, 3000))
    with Service(place, shoot.parent, "--encoder", "classic", "--user", "owner", EYEFUL_API_KEY=KEY) as service:
        service.http.headers["Authorization"] = f"Bearer {KEY}"
        service.shoot = shoot
        service.settle()
        yield service


def picks(service, user, keep=4):
    bursts = service.post("culls", user=user, folder="shoot", keep=keep)["bursts"]
    return [each["image"] for burst in bursts for each in burst["frames"] if each["kept"]]


def swap(service, user, **frames):
    return service.http.post("culls/swaps", json={"user": user, **frames})


def score(service, user):
    return service.post("scores", user=user, images=["other.jpg"])["scores"][0]["score"]


def test_the_shoots_are_the_folders(service):
    assert service.get("shoots")["shoots"] == [{"folder": "", "photos": 16}, {"folder": "shoot", "photos": 15}]
    assert service.http.post("culls", json={"user": "a", "keep": 1, "folder": str(service.shoot)}).status_code == 404


def test_the_command_gives_the_same_picks_with_ratings_and_swaps(service):
    service.rate([("ann", "shoot/0-1.jpg", 5), ("ann", "other.jpg", 1)])
    swap(service, "ann", kept=["shoot/2-0.jpg"]).raise_for_status()
    command = "cull", service.shoot, "--keep", 7, "--user", "ann", "--data", service.data, "--json"
    listed = [f"shoot/{pick['image']}" for pick in json.loads(ok(*command, EYEFUL_API_KEY=KEY))]
    assert listed == picks(service, "ann", keep=7)
    assert {"shoot/0-1.jpg", "shoot/2-0.jpg", "shoot/3-2.jpg"} < set(listed)


def test_a_swap_moves_one_pick_teaches_stores_no_rating_and_can_be_undone(service):
    before, usual = picks(service, "bo", keep=5), score(service, "bo")
    swap(service, "bo", kept=["shoot/1-0.jpg"]).raise_for_status()
    assert picks(service, "bo", keep=5) == [each.replace("1-1", "1-0") for each in before] != before
    assert score(service, "bo") > usual == score(service, "stranger")
    assert service.ratings("bo") == {}
    assert service.get("questions", user="bo")["ratings"] == 0
    [cited] = service.get("explanation", user="bo", image="other.jpg")["because"]
    assert (cited["image"], cited["interaction"]) == ("shoot/1-0.jpg", "keep")

    swap(service, "bo", kept=["shoot/1-2.jpg"], withdrawn=["shoot/1-0.jpg"]).raise_for_status()
    assert picks(service, "bo", keep=5) == [each.replace("1-1", "1-2") for each in before]
    swap(service, "bo", withdrawn=["shoot/1-2.jpg"]).raise_for_status()
    assert (picks(service, "bo", keep=5), score(service, "bo")) == (before, usual)
    swap(service, "bo", kept=["shoot/1-2.jpg"]).raise_for_status()
    assert service.interactions("bo") == {"shoot/1-2.jpg": "keep"}


def test_a_stored_cull_changes_only_by_decisions_until_new_picks_are_asked_for(service, tmp_path):
    service.post("culls", user="di", folder="shoot", keep=4, store=True)
    first = picks(service, "di")
    service.rate([("di", first[0], 1), ("di", "shoot/2-0.jpg", 5)])
    assert picks(service, "di") == first
    swap(service, "di", dropped=[first[1]]).raise_for_status()
    command = "cull", service.shoot, "--keep", 4, "--user", "di", "--data", service.data, "--json"
    assert [f"shoot/{each['image']}" for each in json.loads(ok(*command, EYEFUL_API_KEY=KEY))] == [first[0], *first[2:]]

    service.post("culls", user="di", folder="shoot", keep=4, store=True, again=True)
    fresh = picks(service, "di")
    assert "shoot/2-0.jpg" in fresh
    assert not {*first[:2]} & {*fresh}
    ok("export", tmp_path / "all.zip", "--data", service.data, EYEFUL_API_KEY=KEY)
    ok("import", tmp_path / "all.zip", "--data", tmp_path / "data")
    with Service(tmp_path) as restored:
        assert restored.get("users/export", id="di")["culls"] == service.get("users/export", id="di")["culls"] != []
    service.delete("users", id="di")
    assert service.get("shoots", user="di")["culls"] == service.get("users/export", id="di")["culls"] == []


def test_neither_a_swap_nor_its_undoing_changes_a_rating(service):
    swap(service, "cy", kept=["shoot/1-0.jpg"]).raise_for_status()
    service.rate([("cy", "shoot/1-0.jpg", 2)])
    swap(service, "cy", withdrawn=["shoot/1-0.jpg"]).raise_for_status()
    assert "shoot/1-0.jpg" not in picks(service, "cy", keep=15)
    swap(service, "cy", kept=["shoot/1-0.jpg"]).raise_for_status()
    assert "shoot/1-0.jpg" in picks(service, "cy")
    assert service.ratings("cy") == {"shoot/1-0.jpg": 2}


def test_only_the_owner_marks_picks_and_no_rating_comes_of_it(service):
    def mark(user, images, **options):
        return service.http.post("culls/marks", json={"user": user, "folder": "shoot", "picks": images}, **options)

    token = {"Authorization": "Bearer " + service.post("tokens", user="owner")["token"]}
    assert mark("owner", ["shoot/0-0.jpg"], headers=token).status_code == 403
    assert "only their owner" in mark("guest", ["shoot/0-0.jpg"]).json()["detail"]
    assert "not in this shoot" in mark("owner", ["other.jpg"]).json()["detail"]
    sidecar = service.shoot / "0-0.jpg.xmp"
    assert not sidecar.exists()

    assert mark("owner", ["shoot/0-0.jpg", "shoot/3-2.jpg"]).json() == {"marked": 2, "failures": []}
    assert stars_of(sidecar).is_prediction
    assert stars_of(service.shoot / "3-2.xmp").rating == 2
    assert mark("owner", ["shoot/3-2.jpg"]).json()["marked"] == 1
    assert b"Eyeful pick" not in sidecar.read_bytes()
    assert service.ratings("owner") == {"shoot/3-2.jpg": 2, "shoot/4-1.jpg": 1}


def test_the_default_owner_keeps_others_from_marking_once_it_has_a_rating(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    (photos / "0.jpg").write_bytes(frame(0, 0))
    with Service(tmp_path, photos, "--encoder", "classic") as service:
        service.settle()
        service.post("ratings?wait=true", ratings=[{"user": "me", "image": "0.jpg", "rating": 2}])
        refused = service.http.post("culls/marks", json={"user": "ann", "picks": ["0.jpg"]})
        assert "belong to 'me'" in refused.json()["detail"]


def test_a_crop_has_the_pictures_own_pixels(service):
    answer = service.http.get("crops", params={"id": "shoot/0-0.jpg", "x": 1, "y": 0.5, "side": 100})
    with Image.open(service.shoot / "0-0.jpg") as whole:
        assert Image.open(io.BytesIO(answer.content)).tobytes() == whole.crop((220, 70, 320, 170)).tobytes()
