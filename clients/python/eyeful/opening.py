"""Opening a library in a folder. The server runs in a process of its own, so nothing here imports it.

That also keeps its thread limits and its event loop out of the caller's process.
"""

import json
import os
import subprocess
import sys
import threading
import weakref
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from eyeful import errors

# With -P, a file in the current folder cannot stand in for one of the server's modules.
COMMAND = [sys.executable, "-P", "-m", "workers.cli.attached"]

Folder = str | os.PathLike[str]


class OpenLibrary:
    """A library that answers at `url`. A service that was started for it ends when the last reference to this goes."""

    def __init__(self, data: Path, encoder: str | None, scale: str | None, key: str | None) -> None:
        self.data = data
        # In a session of its own, the service is not hit when a notebook's cell is interrupted.
        self._process = subprocess.Popen(
            COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, start_new_session=True
        )
        self.stop = weakref.finalize(self, _stop, self._process)
        try:
            answer = self._ask({"data": str(data), "encoder": encoder, "scale": scale, "key": key})
        except BaseException:
            self.stop()
            raise
        self.url = answer["url"]
        self.key = answer["key"]

    def let_go(self) -> None:
        """Closes this process's end of the pipe that keeps the service running."""
        assert self._process.stdin
        self._process.stdin.close()

    def _ask(self, request: dict[str, str | None]) -> dict[str, str]:
        assert self._process.stdin
        assert self._process.stdout
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
        with self._process.stdout as output:
            line = output.readline()
        if not line:
            raise errors.UnavailableError(f"the service for {self.data} did not start; its output has the cause")
        answer: dict[str, str] = json.loads(line)
        if "error" in answer:
            raise getattr(errors, answer["error"], errors.InvalidInputError)(answer["detail"])
        return answer


_libraries = weakref.WeakValueDictionary[Path, OpenLibrary]()
_opening = threading.Lock()


def open_library(folder: Folder, encoder: str | None, scale: str | None, key: str | None) -> OpenLibrary:
    """The library in the folder, through the service that has it open or else a new one."""
    _check_server()
    if not os.fspath(folder):
        raise errors.InvalidInputError("the folder's path is empty; name a folder for the library")
    data = Path(folder).expanduser().resolve()
    with _opening:
        earlier = _libraries.get(data)
        if earlier and not (data / "address").exists():  # A cell has deleted the folder, to start afresh.
            earlier.stop()
        library = OpenLibrary(data, encoder, scale, key)
        if earlier and (earlier.url, earlier.key) == (library.url, library.key):
            return earlier
        _libraries[data] = library
        return library


def _check_server() -> None:
    try:
        distribution("eyeful")
    except PackageNotFoundError:
        raise errors.EyefulError(
            "opening a folder needs Eyeful's server, and only the client is installed; run `pip uninstall "
            "eyeful-client` and `pip install .` in Eyeful's source folder, or reach a running service with Client(url)"
        ) from None


def _stop(process: "subprocess.Popen[bytes]") -> None:
    assert process.stdin
    process.stdin.close()
    process.wait()


def _let_go_of_all() -> None:
    for library in _libraries.values():
        library.let_go()


if sys.platform != "win32":
    # A forked worker would otherwise keep the service running after the process that opened it.
    os.register_at_fork(after_in_child=_let_go_of_all)
