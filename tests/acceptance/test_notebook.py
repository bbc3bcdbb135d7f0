"""`Client.open`, in this process and in a real Jupyter kernel."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import msgspec
import pytest
from jupyter_client.manager import start_new_kernel

from eyeful import Client, InvalidInputError, RefusedError
from tests.service import PATIENCE, Service, environment, eventually, ok
from workers.runtime.lockfile import is_held, running_at

ROOT = Path(__file__).parents[2]


class Notebook:
    def __init__(self, folder):
        variables = environment(IPYTHONDIR=str(folder / "ipython"))
        self.kernel, self.client = start_new_kernel(PATIENCE, cwd=folder, env=variables)

    def run(self, cell):
        """What the cell prints."""
        printed = []

        def collect(message):
            if message["content"].get("name") == "stdout":
                printed.append(message["content"]["text"])

        reply = self.client.execute_interactive(cell, timeout=PATIENCE, output_hook=collect)["content"]
        assert reply["status"] == "ok", reply
        return "".join(printed).strip()


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_PLATFORM_DIRS", "1")
    notebook = Notebook(tmp_path)
    yield notebook
    notebook.client.stop_channels()
    notebook.kernel.shutdown_kernel(now=True)


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_a_notebook_keeps_one_service_through_reruns_and_interrupts_and_leaves_none_behind(notebook, tmp_path):
    data = tmp_path / "library"
    (tmp_path / "workers.py").write_text("raise SystemExit('a file beside the notebook was imported')")
    [cell] = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / "notebooks.md").read_text("utf-8"))
    first = notebook.run(cell)
    url = running_at(data)
    assert notebook.run(cell) == first
    assert running_at(data) == url

    notebook.client.execute("import time; open('asleep', 'w').close(); time.sleep(600)", stop_on_error=False)
    eventually((tmp_path / "asleep").exists)
    notebook.kernel.interrupt_kernel()
    awaited = """
from eyeful import AsyncClient
async with await AsyncClient.open("library") as other:
    print((await other.status()).images)
"""
    assert notebook.run(awaited) == notebook.run("print(eyeful.status().images)") == "200"
    assert running_at(data) == url

    forking = """
import os
if not (fork := os.fork()):
    time.sleep(600)
    os._exit(0)
print(os.getpid(), fork, eyeful._library._process.pid)
"""
    kernel, fork, service = map(int, notebook.run(forking).split())
    try:
        os.kill(kernel, signal.SIGKILL)
        eventually(lambda: has_ended(service))
    finally:
        os.kill(fork, signal.SIGKILL)
    with Client.open(data) as again:
        assert len(again.interactions("ann")) == 3


def test_only_the_folders_user_reaches_it_and_the_last_client_to_close_frees_it(tmp_path, monkeypatch):
    for name, value in {"HOST": "0.0.0.0", "URL": "not an address", "API_KEY": "another-service's-key"}.items():
        monkeypatch.setenv(f"EYEFUL_{name}", value)
    data = tmp_path / "library"
    with Client.open(data, encoder="none", scale="likes") as first:
        first.add_vectors([("a", [1, 0])], wait=True)
        assert running_at(data).startswith("http://127.0.0.1:")
        assert httpx.get(f"{running_at(data)}/v1/status", trust_env=False).status_code == 401
        assert [each.stat().st_mode & 0o077 for each in (data, data / "key")] == [0, 0]
        assert json.loads(ok("status", "--data", data, "--json"))["images"] == 1
        with pytest.raises(InvalidInputError, match="scale likes, not 1:5"):
            Client.open(data, scale="1:5")
        second = Client.open(data)
    assert second.status().images == 1
    second.close()
    assert not is_held(data)
    assert not (data / "key").exists()


def test_a_folder_that_was_deleted_while_open_starts_afresh(tmp_path):
    data = tmp_path / "library"
    with Client.open(data, encoder="none") as old:
        old.add_vectors([("a", [1, 0])], wait=True)
        shutil.rmtree(data)
        new = Client.open(data, encoder="none", scale="likes")
    with new:
        assert (new.status().images, new.status().scale) == (0, "likes")
        assert running_at(data)


def test_a_running_service_is_shared_with_its_key_and_left_running(tmp_path):
    with Service(tmp_path, "--encoder", "none", EYEFUL_API_KEY="key") as service:
        with pytest.raises(RefusedError):
            Client.open(service.data)
        with Client.open(service.data, key="key") as client:
            client.add_vectors([("a", [1, 0])], wait=True)
        with Client(service.url, "key") as client:
            assert client.status().images == 1


@pytest.mark.parametrize(
    ("folder", "settings", "cause"),
    [
        ("library", {"scale": "stars"}, "'stars' is not a scale"),
        ("library", {"encoder": "sigilp"}, "there is no encoder 'sigilp'"),
        ("file", {"encoder": "none"}, "cannot hold a library"),
        ("", {}, "path is empty"),
    ],
)
def test_what_cannot_be_opened_is_an_error_with_the_cause(tmp_path, monkeypatch, folder, settings, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(InvalidInputError, match=cause):
        Client.open(folder, **settings)


def test_the_client_alone_says_what_to_install(tmp_path):
    shutil.copytree(ROOT / "clients" / "python" / "eyeful", tmp_path / "eyeful")
    packages = Path(msgspec.__file__).parents[1]
    for name in "httpx", "msgspec", "idna", "typing_extensions.py":
        (tmp_path / name).symlink_to(packages / name)
    command = [sys.executable, "-S", "-E", "-c", "import eyeful; eyeful.Client.open('library')"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "EyefulError: opening a folder needs Eyeful's server" in result.stderr
    assert "pip install ." in result.stderr
    assert not (tmp_path / "library").exists()
