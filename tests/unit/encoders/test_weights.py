import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import Mock

import pytest

from stream_app.core.errors import SetupError
from stream_app.encoders import weights
from stream_app.encoders.weights import PretrainedWeights

MODEL = PretrainedWeights("maker/model", "0123456789abcdef")


def test_a_file_is_built_once(tmp_path: Path) -> None:
    assert MODEL.cached(tmp_path, "graph", lambda: b"first").read_bytes() == b"first"
    assert MODEL.cached(tmp_path, "graph", lambda: b"second").read_bytes() == b"first"


def test_a_new_revision_or_graph_version_builds_again(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    MODEL.cached(tmp_path, "graph", lambda: b"old")
    assert PretrainedWeights("maker/model", "fedcba98").cached(tmp_path, "graph", lambda: b"new").read_bytes() == b"new"
    monkeypatch.setattr(weights, "GRAPH_VERSION", weights.GRAPH_VERSION + 1)
    assert MODEL.cached(tmp_path, "graph", lambda: b"newer").read_bytes() == b"newer"


def test_callers_that_start_together_share_one_build(tmp_path: Path) -> None:
    build = Mock(side_effect=lambda: time.sleep(0.1) or b"whole")
    with ThreadPoolExecutor(4) as pool:
        contents = set(pool.map(lambda _: MODEL.cached(tmp_path, "graph", build).read_bytes(), range(4)))
    assert (contents, build.call_count) == ({b"whole"}, 1)


def test_a_process_that_dies_while_writing_leaves_nothing_in_the_way(tmp_path: Path) -> None:
    script = f"""
import os, pathlib, sys
from stream_app.encoders.weights import PretrainedWeights
os.fsync = lambda _: os._exit(9)
{MODEL!r}.cached(pathlib.Path(sys.argv[1]), "graph", lambda: b"unsynced")
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 9
    assert MODEL.cached(tmp_path, "graph", lambda: b"whole").read_bytes() == b"whole"


def test_a_download_that_was_cut_off_is_whole_after_the_next_start(tmp_path: Path) -> None:
    content, cutting, credentials = bytes(range(256)) * 100_000, threading.Event(), []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self) -> None:
            credentials.append(self.headers["Authorization"])
            self.send_response(200)
            for name, value in ("Content-Length", len(content)), ("ETag", "tag"), ("X-Repo-Commit", 40 * "a"):
                self.send_header(name, str(value))
            self.end_headers()

        def do_GET(self) -> None:
            self.do_HEAD()
            self.wfile.write(content if cutting.is_set() else content[: len(content) // 2])
            if not cutting.is_set():
                first.kill()
                cutting.set()

    script = f"""
from stream_app.encoders.weights import PretrainedWeights
print(PretrainedWeights("maker/model", {40 * "a"!r}).download("weights"))
"""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_TOKEN": "private",
        }
        first = subprocess.Popen([sys.executable, "-c", script], env=variables)
        assert first.wait() != 0
        path = subprocess.check_output([sys.executable, "-c", script], env=variables, text=True).strip()
        hub.shutdown()
    assert Path(path).read_bytes() == content
    assert set(credentials) == {None}


def test_a_cache_that_cannot_be_written_is_named(tmp_path: Path) -> None:
    (tmp_path / "taken").touch()
    with pytest.raises(SetupError, match=r"cannot write the encoder to .*taken"):
        MODEL.cached(tmp_path / "taken", "graph", lambda: b"")


@pytest.mark.parametrize("name", ["siglip", "dinov2"])
def test_first_use_without_a_network_names_the_remedy(name: str, tmp_path: Path) -> None:
    script = f"""
import pathlib, sys
from stream_app.encoders.encoder import load_encoder
load_encoder({name!r}, pathlib.Path(sys.argv[1]))
"""
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    result = subprocess.run([sys.executable, "-c", script, tmp_path], env=offline, capture_output=True, text=True)
    message = result.stderr.splitlines()[-1]
    assert "SetupError: cannot download" in message
    assert "--encoder classic" in message
