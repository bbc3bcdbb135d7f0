"""Requests that are mistaken, oversized or abandoned, sent to a real service."""

import http.client
import socket
import struct
import sys
from contextlib import ExitStack

import httpx
import pytest

from tests.photos import photo
from tests.service import EYEFUL, Service, eventually

FILE = ("file", ("a.png", photo(0)))


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    program = [EYEFUL] if sys.platform == "win32" else ["sh", "-c", 'ulimit -n 256; exec "$0" "$@"', EYEFUL]
    with Service(tmp_path_factory.mktemp("requests"), "--encoder", "classic", program=program) as service:
        service.http.post("images?wait=true", files=[FILE, ("file", ("b.png", photo(1)))]).raise_for_status()
        yield service
        assert "Traceback" not in service.output()


def connect(service):
    url = httpx.URL(service.url)
    return socket.create_connection((url.host, url.port), timeout=30)


def status_of(service, request):
    with connect(service) as client, http.client.HTTPResponse(client) as response:
        client.sendall(request)
        response.begin()
        return response.status


def refusal(answer):
    assert answer.status_code == 400
    return answer.json()["detail"]


def test_every_route_refuses_an_unknown_parameter_and_names_its_own(service):
    paths = service.http.get(service.url + "/openapi.json").json()["paths"]
    routes = [(path, *each) for path in paths if path.startswith("/v1/") for each in paths[path].items()]
    assert len(routes) > 30
    for path, method, operation in routes:
        known = {each["name"] for each in operation.get("parameters", [])} | ({"wait"} if method != "get" else set())
        detail = refusal(service.http.request(method, service.url + path + "?tags=x"))
        assert detail.startswith("tags: ")
        assert detail.endswith("it takes " + (", ".join(sorted(known)) or "none"))


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("recommendations?tag[]=x", "tag[]: "),
        ("recommendations?tags", "tags: "),
        ("recommendations?tag=", "tag: it is empty"),
        ("recommendations?folder=", "folder: it is empty"),
        ("recommendations?user=", "user: it is empty"),
        ("images?id=", "id: it is empty"),
        ("recommendations?n=1&n=", "n: it is given 2 times"),
    ],
)
def test_a_filter_that_would_be_ignored_is_refused(service, url, cause):
    assert refusal(service.http.get(url)).startswith(cause)


def test_lists_an_empty_cursor_wait_and_the_page_s_parameters_pass(service):
    assert service.get("recommendations", exclude=["a.png", "c.png"], cursor="")["results"][0]["image"] == "b.png"
    assert len(service.post("scores", user="ann", images=["a.png"])["scores"]) == 1
    for path in "/", "/docs", "/livez":
        assert service.http.get(f"{service.url}{path}?from=mail").is_success


def test_what_a_kind_of_body_would_ignore_is_refused(service):
    post = service.http.post
    assert refusal(post("recommendations", json={"folder": ""})).startswith("folder: ")
    assert refusal(post("images?folder=f", json={"images": []})).startswith("folder: ")
    assert refusal(post("images?id=i", json={"images": []})).startswith("id: ")
    assert refusal(post("images", files=[FILE], data={"hide": "true"})).startswith("hide: ")
    assert refusal(post("images", files=[FILE], data={"options": '{"tag": ["x"]}'})).startswith("tag: ")
    assert refusal(post("sessions", files=[FILE], data={"folder": ["x", "y"]})).startswith("folder: ")
    assert refusal(post("sessions", files=[FILE], data={"n": 1, "options": '{"n": 2}'})).startswith("n: ")
    assert refusal(post("images", files=[FILE, ("more", (None, photo(2)))])).startswith("more: it is not text")
    assert "`tag`" in refusal(post("sessions", files=[FILE], data={"tag": "x"}))


@pytest.mark.parametrize("kind", ["multipart/form-data", "multipart/form-data; boundary=X"])
@pytest.mark.parametrize("body", [b"", b'--X\r\nContent-Disposition: form-data; name="f"; filename="a"\r\n\r\ncut'])
def test_a_broken_form_is_refused(service, kind, body):
    assert refusal(service.http.post("images", content=body, headers={"Content-Type": kind})).startswith("body: ")


@pytest.mark.parametrize(
    ("url_length", "headers", "status"),
    [
        (2**16, b"Cookie: " + 60_000 * b"x" + b"\r\n", 200),
        (2**16 + 1, b"", 414),
        (2**22, b"", 414),
        (100, 99 * b"A: b\r\n", 200),
        (100, 100 * b"A: b\r\n", 431),
        (100, b"Cookie: " + 2**16 * b"x" + b"\r\n", 431),
        (100, b"Cookie: " + 2**22 * b"x", 431),
        (100, b"no colon\r\n", 400),
    ],
    ids=range(8),
)
def test_a_request_s_head_is_bounded(service, url_length, headers, status):
    url = (b"/v1/recommendations?n=1" + url_length // 1000 * (b"&exclude=" + 991 * b"x"))[: url_length - 10]
    url = (url + b"&exclude=x").ljust(url_length, b"x")
    assert status_of(service, b"GET %b HTTP/1.1\r\nHost: localhost\r\n%b\r\n" % (url, headers)) == status


@pytest.mark.faults
def test_more_silent_connections_than_descriptors_shut_nobody_out(service):
    with ExitStack() as stack:
        for _ in range(400):
            stack.enter_context(connect(service))
        with httpx.Client(trust_env=False) as client:
            assert client.post(service.url + "/v1/images?wait=true", files=[FILE]).json() == {"accepted": 1}
    assert "Too many open files" not in service.output()


def test_a_client_that_leaves_is_no_fault_of_the_service(service):
    def metrics():
        with httpx.Client(trust_env=False) as client:
            return client.get(service.url + "/metrics").text

    routes = [b"POST /v1/ratings", b"POST /v1/images", b"PUT /v1/uploads"]
    for route in routes:
        kind = b"multipart/form-data; boundary=X" if b"images" in route else b"application/json"
        with connect(service) as client:
            head = b"%b HTTP/1.1\r\nHost: localhost\r\nContent-Type: %b\r\nContent-Length: 99\r\n\r\n" % (route, kind)
            client.sendall(head + b"--X\r\n")
    for _ in range(20):
        with connect(service) as client:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            client.sendall(3 * b"GET /v1/archive HTTP/1.1\r\nHost: localhost\r\n\r\n")
            client.recv(1)
    eventually(lambda: metrics().count('status="499"} 1.0') == len(routes))
    assert 'status="5' not in metrics()
    assert "Traceback" not in service.output()
