"""How a command on this machine asks the service to index a folder.

No route takes a path. An index request is a file in the data folder, so only someone who can write there can leave one.
"""

import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from stream_app.core.disk import write_atomically


class IndexRequest(NamedTuple):
    """A request to index a folder or, with `only`, just those of its files. No `user` means its owner.

    Unless it `sets_owner`, a folder that the library remembers keeps the owner that it has.
    """

    folder: bytes
    user: str | None
    unstarred_low: bool | None
    only: list[bytes]
    excluded: tuple[bytes, ...] = ()
    sets_owner: bool = False


class RemoveRequest(NamedTuple):
    """A request to take files and folders out of the library."""

    paths: list[bytes]


class CopyRequest(NamedTuple):
    """A request to know the files that are about to be put in a folder as copies of the images with these ids."""

    folder: bytes
    ids: list[str]


Request = IndexRequest | RemoveRequest | CopyRequest
_SUFFIXES: dict[type[Request], str] = {IndexRequest: ".json", RemoveRequest: ".remove", CopyRequest: ".copy"}


class IndexRequests:
    """The queue of index requests: a folder with a file for each."""

    def __init__(self, data: Path, namespace: str) -> None:
        self._folder = data / "errands" / namespace

    def submit(self, request: Request) -> Path:
        """Queues a request, and returns its file. The indexer deletes the file when the work is done."""
        self._folder.mkdir(parents=True, exist_ok=True)
        file = self._folder / f"{uuid.uuid4().hex}{_SUFFIXES[type(request)]}"
        write_atomically(file, msgspec.json.encode(request), sync=False)
        return file

    def waiting(self) -> Iterator[tuple[Path, Request]]:
        """The requests that are not yet done, each with its file."""
        for kind, suffix in _SUFFIXES.items():
            for file in self._folder.glob(f"*{suffix}"):
                with suppress(FileNotFoundError):
                    yield file, msgspec.json.decode(file.read_bytes(), type=kind)
