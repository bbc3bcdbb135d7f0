"""The Python client and `embed`, against the real service."""

import asyncio
import http.server
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import httpx
import pyarrow.parquet as pq
import pytest
from PIL import Image

from eyeful import AsyncClient, Client, InvalidInputError, NotFoundError, RefusedError, UnavailableError
from tests.photos import photo
from tests.rig import clustered
from tests.service import Service, eventually, ok, run


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("client"), "--encoder", "none", EYEFUL_API_KEY="key") as service:
        with Client(service.url, "key") as client:
            assert client.add_vectors(enumerate(clustered(25, 100)), wait=True) == 2500
        yield service


@contextmanager
def own_server(answer):
    """A loopback server whose `answer(handler)` gives a status and a body, or None to hang up."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def respond(self):
            if answered := answer(self):
                self.send_response(answered[0])
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(answered[1])

        do_GET = do_POST = respond  # noqa: N815

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_importing_the_client_loads_no_model_code():
    probe = "import sys, eyeful; print(*{'numpy', 'scipy', 'faiss', 'PIL', 'litestar'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True).stdout == "\n"


def test_the_two_clients_have_the_same_calls_and_answers(service):
    async def ask():
        async with AsyncClient(service.url, "key") as client:
            assert (
                await client.add_ratings((("many", image, 1 + image // 500) for image in range(2500)), wait=True)
                == 2500
            )
            return await client.ratings("many"), await client.similar(0, n=3)

    ratings, page = asyncio.run(ask())
    with Client(service.url, "key") as client:
        assert (client.ratings("many"), client.similar(0, n=3)) == (ratings, page)
    assert len(ratings) == 2500
    assert {name for name in vars(Client) if name[0] != "_"} - set(vars(AsyncClient)) == {"download"}


def test_errors_have_a_kind_and_the_services_words(service):
    with Client(service.url, "key") as client, Client(service.url, "wrong") as stranger:
        with pytest.raises(InvalidInputError, match="outside the library's scale"):
            client.rate("ann", 0, 9)
        with pytest.raises(NotFoundError):
            client.similar("absent")
        with pytest.raises(TypeError, match="put it in a list"):
            client.recommendations("ann", tags="sea")
        with pytest.raises(RefusedError):
            stranger.status()


def test_a_retry_of_a_write_whose_answer_was_lost_does_not_undo_a_later_one(service):
    outcomes = iter(["lost", "busy", "passed"])

    def relay(handler):
        body = handler.rfile.read(int(handler.headers.get("content-length", 0)))
        outcome = next(outcomes) if body else "passed"
        if outcome == "busy":
            return 503, b"{}"
        answer = httpx.request(
            handler.command, service.url + handler.path, content=body, headers=handler.headers.items()
        )
        if outcome == "lost":
            direct.rate("retried", 0, 2, wait=True)
            return None
        return answer.status_code, answer.content

    with own_server(relay) as url, Client(url, "key") as client, Client(service.url, "key") as direct:
        client.rate("retried", 0, 5, wait=True)
        assert [each.rating for each in direct.ratings("retried")] == [2]


def test_a_silent_server_times_out():
    silent, timing_out = own_server(lambda _: time.sleep(1)), pytest.raises(UnavailableError, match="does not answer")
    with silent as url, Client(url, timeout=0.1, retries=1) as client, timing_out:
        client.status()


def test_embed_reads_paths_and_urls_goes_on_where_it_stopped_and_names_its_encoder(tmp_path):
    fetched, broken = [], {"/2.png"}

    def files(handler):
        fetched.append(path := handler.path.partition("?")[0])
        return (404, b"") if path in broken else (200, photo(int(path[1])))

    (tmp_path / "local.png").write_bytes(photo(0))
    command = "embed", tmp_path / "list.csv", tmp_path / "out.parquet", "--encoder", "classic"
    with own_server(files) as url:
        (tmp_path / "list.csv").write_text(f"ID,Path,URL\n007,local.png,\na,,{url}/1.png\nb,,{url}/2.png?s3cret\n")
        first = run(*command)
        assert (first.returncode, "'b': the server answered 404" in first.stderr, "s3cret" in first.stderr) == (
            1,
            True,
            False,
        )
        broken.clear()
        assert ok(*command).endswith("has 3 vectors\n")
    assert sorted(fetched) == ["/1.png", "/2.png", "/2.png"]
    assert sorted(pq.read_table(tmp_path / "out.parquet")["id"].to_pylist()) == ["007", "a", "b"]
    refused = run("import", tmp_path / "out.parquet", "--encoder", "dinov2", "--data", tmp_path / "data")
    assert "the vectors are from classic, and the library's from dinov2" in refused.stderr


def test_embed_adds_to_its_file_and_replaces_only_what_has_changed(tmp_path):
    def embed(*names):
        (tmp_path / "list.csv").write_text("id,path\n" + "".join(f"{name},{name}.png\n" for name in names))
        ok("embed", tmp_path / "list.csv", tmp_path / "out.parquet", "--encoder", "classic")
        return sorted((row["id"], row["vector"]) for row in pq.read_table(tmp_path / "out.parquet").to_pylist())

    for name, seed in ("a", 0), ("b", 1):
        (tmp_path / f"{name}.png").write_bytes(photo(seed))
    (_, first), (_, second) = embed("a", "b")
    (tmp_path / "b.png").write_bytes(photo(0) + b"\0")
    (tmp_path / "c.png").write_bytes(photo(1))
    assert embed("b", "c") == [("a", first), ("b", first), ("c", second)]


@pytest.mark.models
def test_a_siglip_library_of_embedded_vectors_keeps_text_search(tmp_path):
    (tmp_path / "photos").mkdir()
    for colour in "red", "green", "blue":
        Image.new("RGB", (64, 48), colour).save(tmp_path / "photos" / f"{colour}.png")
    ok("embed", tmp_path / "photos", tmp_path / "v.parquet")
    ok("import", tmp_path / "v.parquet", "--data", tmp_path / "data")
    assert ok("search", "plain green", "-n", 1, "--data", tmp_path / "data") == "green.png\n"


def test_the_client_withdraws_a_pick_and_lists_and_edits_codes(tmp_path):
    with Service(tmp_path, "--encoder", "none", EYEFUL_API_KEY="key") as service, Client(service.url, "key") as client:
        client.add_vectors(enumerate(clustered(2, 10)), wait=True)
        asked = {"text": "my dog", "user": "ann", "candidates": [{"image": 1}]}
        session = client.request("POST", "sessions", asked)["session"]
        client.select(session, [1, 2, 3])
        client.select(session, [], withdrawn=[3], wait=True)
        [code] = client.codes()
        assert (code.name, code.named) == ("my dog", False)
        client.remove_from_code(code.code, 2, wait=True)
        with pytest.raises(NotFoundError):
            client.remove_from_code(code.code, "unknown")
        with Client(service.url, client.token("bo").token) as guest:
            assert guest.codes() == []
            with pytest.raises(RefusedError):
                guest.remove_from_code(code.code, 1)
        client.name_code(code.code, "Rex", wait=True)
        assert [each.image for each in client.code_images(code.code)] == ["1"]
        assert client.codes()[0].name == "Rex"


def test_idle_users_expire_when_the_operator_says_so(tmp_path):
    with Service(tmp_path, "--encoder", "none", "--expire-after", "1s", "--expire-prefix", "anon-") as service:
        service.rate([("anon-1", 0, 5), ("ann", 0, 5)])
        eventually(lambda: not service.ratings("anon-1"))
        assert service.ratings("ann") == {"0": 5}
