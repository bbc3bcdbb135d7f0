"""The listener's limits on real sockets, with a timeout of one second."""

import asyncio
import http.client
import socket
import threading
import time
from contextlib import ExitStack, suppress

import pytest
from litestar import Litestar, Request, get, post
from litestar.response import Stream

from tests.service import eventually
from workers.query import problems
from workers.query.connections import ConnectionLimits, limit_unsent_bytes
from workers.query.middleware import BodyBudget
from workers.service import Service

LIMITS = ConnectionLimits(connections=4, timeout=1, evictable_stall=0.2)
MEGABYTE = 2**20


@post("/length", status_code=200)
async def length(request: Request) -> int:
    return len(await request.body())


@get("/slow")
async def slow() -> str:
    await asyncio.sleep(2)
    return "done"


@get("/whole")
async def whole() -> bytes:
    return bytes(4 * MEGABYTE)


@get("/stream")
async def stream() -> Stream:
    return Stream(bytes(MEGABYTE // 16) for _ in range(64))


@pytest.fixture
def connect(caplog):
    app = Litestar([length, slow, whole, stream], exception_handlers={Exception: problems.answer}, logging_config=None)
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        limit_unsent_bytes(listener)
        address = listener.getsockname()
        service = Service(BodyBudget(app, 4 * MEGABYTE), listener, LIMITS)
        thread = threading.Thread(target=service.run)
        thread.start()
        stack.callback(thread.join)
        stack.callback(service.stop)

        def connected(first_bytes=b""):
            client = stack.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
            client.settimeout(20)
            client.connect(address)
            client.sendall(first_bytes)
            return client

        yield connected
    assert not [record for record in caplog.get_records("call") if record.levelname == "ERROR"]


def asking(path):
    return b"GET %b HTTP/1.1\r\nHost: a\r\n\r\n" % path


def posting(size):
    return b"POST /length HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n" % size


def answer(client):
    with http.client.HTTPResponse(client) as response:
        response.begin()
        return response.status, response.read()


def until_closed(client):
    received = bytearray()
    with suppress(ConnectionResetError):
        while chunk := client.recv(MEGABYTE):
            received += chunk
    return received


def test_silent_and_half_sent_connections_are_closed(connect):
    silent, head, body = connect(), connect(b"GET /slow HTTP/1.1\r\nHo"), connect(posting(10) + b"half")
    assert until_closed(silent) == b""
    assert until_closed(head).startswith(b"HTTP/1.1 408")
    assert until_closed(body).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize(
    ("start", "drop"),
    [
        (b"", b"\r\n"),
        (b"GET /slow HTTP/1.1\r\nX: ", 100 * b"x"),
        (posting(1000), b"x"),
        (posting(10**9), 1000 * b"x"),
        (posting(0), b"\r\n"),
    ],
    ids=["empty lines", "a header", "a body", "a refused body", "after an answer"],
)
def test_a_trickle_does_not_keep_a_connection_open(connect, start, drop):
    client = connect(start)

    def trickle():
        for _ in range(200):
            client.sendall(drop)
            time.sleep(0.05)

    with pytest.raises(ConnectionError):
        trickle()


def test_a_steady_upload_and_a_slow_handler_outlast_the_timeout(connect):
    waiting, uploading = connect(asking(b"/slow")), connect(posting(4000))
    for _ in range(40):
        uploading.sendall(100 * b"x")
        time.sleep(0.05)
    assert answer(uploading) == (200, b"4000")
    assert answer(waiting) == (200, b"done")


@pytest.mark.parametrize("path", [b"/whole", b"/stream"])
def test_a_steady_reader_gets_its_answer_and_a_stalled_one_is_dropped(connect, path):
    stalled, steady = connect(2 * asking(path)), connect(asking(path))
    received = 0
    with http.client.HTTPResponse(steady) as response:
        response.begin()
        while chunk := response.read(MEGABYTE // 16):
            received += len(chunk)
            time.sleep(0.04)
    assert received == 4 * MEGABYTE
    assert len(until_closed(stalled)) < 4 * MEGABYTE


def test_pipelined_requests_are_answered_in_order_up_to_a_limit(connect):
    few = connect(posting(1) + b"a" + posting(2).replace(b"Host: a", b"Connection: close") + b"ab")
    assert [each[-1:] for each in until_closed(few).split(b"HTTP/1.1 200")[1:]] == [b"1", b"2"]
    assert until_closed(connect(200 * asking(b"/slow"))) == b""


def test_a_new_connection_takes_the_place_of_a_stalled_one(connect):
    stalled = [connect(posting(10)) for _ in range(LIMITS.connections)]
    time.sleep(0.5)
    assert answer(connect(posting(0))) == (200, b"0")
    assert sorted(until_closed(each)[:12] for each in stalled) == [b""] + 3 * [b"HTTP/1.1 408"]


def test_busy_connections_are_kept_and_a_new_one_is_told_to_retry(connect):
    busy = [connect(asking(b"/slow")) for _ in range(LIMITS.connections)]
    time.sleep(0.5)
    assert answer(connect())[0] == 503
    assert [answer(each) for each in busy] == LIMITS.connections * [(200, b"done")]


def test_large_bodies_share_a_budget_that_small_ones_pass(connect):
    def status(size):
        with connect(posting(size) + bytes(size)) as client:
            return answer(client)[0]

    holder = connect(posting(4 * MEGABYTE) + bytes(7 * MEGABYTE // 2))
    time.sleep(0.2)
    assert (status(2 * MEGABYTE), status(MEGABYTE)) == (503, 200)
    holder.close()
    assert eventually(lambda: status(4 * MEGABYTE) == 200)


@pytest.mark.parametrize("ending", ["a shutdown", "a malformed request"])
def test_the_answer_to_head_is_sent_though_the_connection_ends_in_the_same_round(ending):
    async def app(scope, receive, send):
        if scope["type"] == "http":
            await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"5")]})
            await send({"type": "http.response.body"})
            [connection] = service._server.server_state.connections
            if ending == "a shutdown":
                connection.shutdown()
            else:
                connection.data_received(b"nonsense\r\n\r\n")

    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        client = stack.enter_context(socket.create_connection(listener.getsockname(), timeout=20))
        service = Service(app, listener)
        thread = threading.Thread(target=service.run)
        thread.start()
        stack.callback(thread.join)
        stack.callback(service.stop)
        client.sendall(b"HEAD / HTTP/1.1\r\nHost: a\r\n\r\n")
        assert until_closed(client).startswith(b"HTTP/1.1 200")
