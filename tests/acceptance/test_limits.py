"""What is past a limit is refused, by a service whose memory and processor time are capped."""

import http.client
import io
import re
import struct
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image

from tests.photos import photo
from tests.service import Service

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can cap another process")

SPARE_MEMORY, SPARE_SECONDS = 2 * 2**30, 60
RATING = b'{"user":1,"image":1,"rating":1}'


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    import resource

    with Service(tmp_path_factory.mktemp("limits"), "--encoder", "classic", "--sessions", 3) as service:
        service.http.post("images?wait=true", files={"file": ("a.png", photo(0))})
        used = 1024 * int(re.findall(r"VmData:\s+(\d+)", Path(f"/proc/{service.process.pid}/status").read_text())[0])
        resource.prlimit(service.process.pid, resource.RLIMIT_DATA, 2 * (used + SPARE_MEMORY,))
        resource.prlimit(service.process.pid, resource.RLIMIT_CPU, 2 * (SPARE_SECONDS,))
        yield service
        assert service.settle()["ratings"] == 0


def listed(item, count, before=b"", after=b""):
    return before + b"[" + (item + b",") * (count - 1) + item + b"]" + after


def white_png(width, height):
    """It is small on disk, whatever its size in memory."""

    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header, rows = struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0), (b"\0" + b"\xff" * (width // 8)) * height
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows, 1)) + chunk(b"IEND", b"")


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("ratings", lambda: listed(RATING, 100_001, b'{"ratings":', b"}"), "length <= 100000"),
        ("events", lambda: listed(b"0", 100_001), "over 100,000 events"),
        ("events", lambda: listed(b"0", 100_000_000), "over 10,000,000 values"),
        ("events", lambda: 1_000_000 * b"[", "Expected `object`"),
        ("sessions", lambda: listed(b"1", 100_000_000, b'{"vector":', b"}"), "over 10,000,000 values"),
        ("sessions", lambda: listed(b"1", 9_000_000, b'{"vector":', b"}"), "it has 9000000 numbers"),
        ("sessions", lambda: b'{"image":"a.png","n":1001}', "n: Expected `int` <= 1000"),
        ("sessions", lambda: listed(b'"%b"' % (4000 * b"x"), 600, b'{"image":"a.png","exclude":', b"}"), "over 2 MB"),
        ("scores", lambda: b'{"user":"%b","images":[]}' % (4097 * b"x"), "length <= 4096"),
    ],
)
def test_a_body_past_a_limit_is_refused_with_the_limit(service, path, body, cause):
    answer = service.http.post(path, content=body())
    assert answer.status_code == 400
    assert cause in answer.json()["detail"]


def test_a_body_that_is_too_large_is_refused_before_it_is_sent(service):
    connection = http.client.HTTPConnection(service.url.removeprefix("http://"))
    connection.request("POST", "/v1/ratings", headers={"Content-Length": str(2**40)})
    answer = connection.getresponse()
    assert (answer.status, b"over 256 MB" in answer.read()) == (413, True)
    connection.close()


def test_too_many_pixels_are_refused_and_200_million_are_not(service):
    def upload(content):
        return service.http.post("images", files={"file": ("large", content)})

    assert "more than 300 megapixels" in upload(white_png(40_000, 40_000)).json()["detail"]
    Image.linear_gradient("L").resize((16_320, 12_240)).save(phone := io.BytesIO(), "JPEG")
    assert upload(phone.getvalue()).is_success
    with ThreadPoolExecutor(8) as pool:
        assert all(answer.is_success for answer in pool.map(upload, 8 * [white_png(16_320, 12_240)]))


def test_no_more_sessions_open_than_the_limit_and_the_open_ones_go_on(service):
    opened = [service.http.post("sessions", json={"image": "a.png"}) for _ in range(4)]
    assert [each.status_code for each in opened] == [200, 200, 200, 503]
    assert "3 sessions are open" in opened[-1].json()["detail"]
    assert "results" in service.post("selections", session=opened[0].json()["session"], selected=[])
