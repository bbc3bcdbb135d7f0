"""How a command reaches a library: at --url, through the service that has its data folder open, or by opening it."""

import logging
import os
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from eyeful import Client, Status
from stream_app.core import disk
from stream_app.core.errors import SetupError, UnavailableError
from workers.cli.options import ClientOptions
from workers.cli.scratch_copy import is_cramped, scratch_copy
from workers.cli.unused_options import unused
from workers.indexer.index_requests import IndexRequests
from workers.runtime.console import progress_bar, start_logging
from workers.runtime.lockfile import private_key, running_at

TIMEOUT = 300  # seconds for one request

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Connection:
    """A command's client of a library.

    `index_requests` and `data` are set if the service shares the command's data folder.
    """

    client: Client
    index_requests: IndexRequests | None
    in_process: bool = False
    data: Path | None = None

    def settle(self, title: str = "Learning", patience: float = float("inf")) -> Status:
        """Waits for all that was sent to be learned and, for up to `patience` seconds, for the M step too."""
        status = self.client.status()
        deadline = time.monotonic() + patience
        with progress_bar(title, status.fitting) as bar:
            while status.lag or (status.fitting and time.monotonic() < deadline):
                if status.lag and status.failing:
                    self._check_disk()
                time.sleep(0.1)
                status = self.client.status()
                bar.set_remaining(status.fitting)
        return status

    def _check_disk(self) -> None:
        fault = disk.write_fault(self.data) if self.data else None
        if fault:
            raise UnavailableError(f"events are waiting to be learned in {self.data}: {fault}")


@contextmanager
def connect(library: ClientOptions, *, creates: bool = False, scratch: Path | None = None) -> Iterator[Connection]:
    """A connection to the library. Only a command that `creates` may start a new one.

    A command that only reads may name a `scratch` folder, where a library that cannot be written to is copied.
    """
    os.environ["OMP_NUM_THREADS"] = "1"
    start_logging()
    with ExitStack() as stack:
        if scratch and not library.url and _needs_a_copy(library, scratch):
            original = library.location.data
            logger.info("%s is full, read-only or failing, so this works on a copy in %s", original, scratch)
            copy = stack.enter_context(scratch_copy(original, scratch))
            library = replace(library, location=replace(library.location, data=copy))
        data = None if library.url else library.location.data
        index_requests = IndexRequests(data, library.location.namespace) if data else None
        url = library.url or _local_service(library)
        if not url or _key(library) != library.api_key:
            # Whether a service is running is not for a script to know.
            unused(["api_key"], "while no `eyeful serve` has this library open", harmless=True)
        if url:
            client = stack.enter_context(Client(url, _key(library), timeout=TIMEOUT))
            check_settings(client, library)
            connection = Connection(client, index_requests, data=data)
        else:
            url, key = stack.enter_context(_in_process_service(library, creates))
            client = stack.enter_context(Client(url, key, timeout=TIMEOUT, retries=8))
            connection = Connection(client, index_requests, in_process=True, data=data)
            connection.settle(patience=10)
        yield connection


def is_new(library: ClientOptions) -> bool:
    """Whether the library has yet to be made."""

    if library.url:
        return False
    from workers.setting import Setting

    return not Setting.at(library.location).holds_a_library()


def _local_service(library: ClientOptions) -> str | None:
    """The address of the service that has the data folder open, if there is one."""
    return None if library.location.redis else running_at(library.location.data)


def _key(library: ClientOptions) -> str | None:
    """The key for a running service. One that a notebook has started keeps its own in the data folder."""
    if library.url or library.location.redis:
        return library.api_key
    return private_key(library.location.data) or library.api_key


def _needs_a_copy(library: ClientOptions, scratch: Path) -> bool:
    if is_new(library):
        return False
    if is_cramped(library.location.data, scratch):
        return True
    url = _local_service(library)
    if not url:
        return False
    # The service may be under a quota or a limit that this process is not.
    with Client(url, _key(library), timeout=TIMEOUT) as client:
        status = client.status()
    return bool(status.lag and status.failing)


def check_settings(client: Client, library: ClientOptions) -> None:
    """Refuses an encoder or a scale that is not the served library's."""
    if not (library.encoder or library.scale):
        return
    status = client.status()
    if library.encoder and library.encoder != status.encoder:
        from workers.runtime.encoders import encoder_for, name_of

        _check_setting("encoder", name_of(encoder_for(library.encoder)), status.encoder)
    if library.scale:
        _check_setting("scale", str(library.scale), status.scale)


def _check_setting(name: str, asked: str, actual: str) -> None:
    if asked != actual:
        raise SetupError(f"the library has --{name} {actual}, not {asked}; leave --{name} out")


@contextmanager
def _in_process_service(library: ClientOptions, creates: bool) -> Iterator[tuple[str, str]]:
    """The whole service, on a thread, behind a key that no other process knows."""
    from workers.service import Role, assembled
    from workers.setting import Setting

    key = secrets.token_urlsafe()
    role = Role(
        learns=True,
        answers=True,
        port=0,
        api_key=key,
        encoder=library.encoder,
        scale=library.scale,
        brief=True,
        creates=creates,
    )
    with assembled(Setting.at(library.location), role) as service:
        thread = threading.Thread(target=service.run, daemon=True)
        thread.start()
        try:
            yield service.address, key
        finally:
            service.stop()
            thread.join()
