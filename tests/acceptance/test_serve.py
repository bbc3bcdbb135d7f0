import hashlib
import signal
import sys
import threading
from contextlib import suppress

import httpx
import numpy as np
import pytest

from tests.photos import photo
from tests.rig import clustered
from tests.service import Service, eventually, run


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for seed in range(5):
        (tmp_path / f"photos/{seed}.png").write_bytes(photo(seed))
    return tmp_path / "photos"


def refusal(tmp_path, *arguments):
    ended = run("serve", "--data", tmp_path / "data", "--port", 0, *arguments)
    assert ended.returncode != 0
    assert "Traceback" not in ended.stderr
    return ended.stderr


def answers(service):
    with suppress(httpx.TransportError):
        return httpx.get(service.url + "/livez", trust_env=False).is_success


def test_a_folder_is_served_and_the_library_remembers_its_settings(tmp_path, photos):
    (photos / "broken.jpg").write_bytes(b"no")
    with Service(tmp_path, photos, "--encoder", "classic", EYEFUL_SCALE="0:10") as service:
        assert service.settle().items() >= {"images": 5, "skipped": 1}.items()
        assert "broken.jpg" in service.output()
        service.rate([("ann", "1.png", 10)])
    with Service(tmp_path, photos) as service:
        assert service.settle().items() >= {"images": 5, "encoder": "classic", "scale": "0:10"}.items()
        assert service.ratings("ann") == {"1.png": 10}


def test_files_can_be_uploaded_and_searched_with(tmp_path):
    files = [("file", (name, photo(seed))) for seed, name in enumerate(["a.png", "../b.png", "東京.png"])]
    with Service(tmp_path, "--encoder", "classic") as service:
        bad = service.http.post("images", files=[*files, ("file", ("bad.jpg", b"no"))])
        twice = service.http.post("images", files=files + files)
        assert (bad.status_code, twice.status_code) == (400, 400)
        assert "'bad.jpg'" in bad.json()["detail"]
        assert not (tmp_path / "data/uploads").exists()

        assert service.http.post("images?wait=true", files=files).json() == {"accepted": 3}
        found = service.http.post("sessions", files={"file": ("query.png", photo(1))}, data={"n": 1}).json()
        assert found["results"] == [{"image": "../b.png", "aspect": 1.333, "relevance": 0.762}]
        assert [row["id"] for row in service.pages("images")] == ["a.png", "../b.png", "東京.png"]
        assert service.post("sessions", text="a horse")["results"] == []
    kept = {path.name: path.read_bytes() for path in (tmp_path / "data/uploads").glob("*/*")}
    assert kept == {hashlib.sha256(photo(seed)).hexdigest(): photo(seed) for seed in range(3)}


def test_a_library_is_not_opened_twice_or_with_other_settings(tmp_path):
    with Service(tmp_path, "--encoder", "none"):
        assert "open in another process; stop that one" in refusal(tmp_path)
    assert "made with --encoder none, not siglip; leave --encoder out" in refusal(tmp_path, "--encoder", "siglip")
    assert "made with --scale 1:5, not 1:7; leave --scale out" in refusal(tmp_path, "--scale", "1:7")


def test_other_mistakes_are_refused_with_the_remedy(tmp_path, photos):
    assert "cannot read photos" in refusal(tmp_path, photos, "--encoder", "none")
    assert "does not exist" in refusal(tmp_path, tmp_path / "nowhere")
    assert "such as 1:5" in refusal(tmp_path, "--scale", "stars")
    assert "set EYEFUL_API_KEY" in refusal(tmp_path, "--host", "0.0.0.0")
    assert "16 characters or more" in refusal(tmp_path, "--host", "0.0.0.0", "--api-key", "short")
    with Service(photos, "--encoder", "none") as other:
        assert "choose another --port" in refusal(tmp_path, "--port", other.url.rpartition(":")[2])


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_lets_a_request_in_flight_finish_and_stops_the_service_cleanly(tmp_path, number):
    with Service(tmp_path, "--encoder", "none") as service:
        service.add(clustered(1, 3))

        def body_with_a_signal_in_the_middle():
            yield b'{"ratings": [{"user": "ann", '
            service.get("status")
            service.process.send_signal(number)
            eventually(lambda: not answers(service))
            yield b'"image": 0, "rating": 4}]}'

        assert service.http.post("ratings?wait=true", content=body_with_a_signal_in_the_middle()).is_success
        assert service.process.wait(60) == 0
        assert "Traceback" not in service.output()
    assert not list((tmp_path / "data").glob("*-wal"))


@pytest.mark.faults
def test_no_acknowledged_rating_is_lost_or_learned_twice_when_the_service_is_killed(tmp_path):
    random, expected, batch = np.random.default_rng(0), {user: {} for user in range(20)}, []

    def send(service):
        service.rate(batch, wait=False)
        for user, image, rating in batch:
            expected[user][str(image)] = rating

    for delay in 0.1, 0.2, 0.3:
        with Service(tmp_path, "--encoder", "none") as service:
            service.add(clustered(5, 100))
            killer = threading.Timer(delay, service.kill)
            killer.start()
            try:
                while True:
                    send(service)
                    batch = random.integers([0, 0, 1], [20, 500, 6], (50, 3)).tolist()
            except httpx.TransportError:
                killer.join()
    with Service(tmp_path) as service:
        send(service)
        service.settle()
        for user, ratings in expected.items():
            assert service.ratings(user) == ratings
            assert sum(service.get("users", id=user)["topic_counts"]) == len(ratings)
