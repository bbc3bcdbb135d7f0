"""How a command reaches a library: at --url, through the service that has its data folder open, or by opening it."""

import logging
import os
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eyeful import Client, Status
from stream_app.core import disk
from stream_app.core.errors import SetupError, UnavailableError
from workers.cli.options import setting_from
from workers.cli.scratch_copy import is_cramped, scratch_copy
from workers.indexer.index_requests import IndexRequests
from workers.runtime.console import progress_bar, start_logging
from workers.runtime.lockfile import running_at

PATIENCE = 300

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Connection:
    """`index_requests` and `data` are there if the service shares our data folder. An `own` one is this process."""

    client: Client
    index_requests: IndexRequests | None
    own: bool = False
    data: Path | None = None

    def settle(self, title: str = "Learning", patience: float = float("inf")) -> Status:
        """Waits for all that was sent to be learned and, for up to `patience` seconds, for the M step too."""
        status, deadline = self.client.status(), time.monotonic() + patience
        with progress_bar(title, status.fitting) as bar:
            while status.lag or (status.fitting and time.monotonic() < deadline):
                if status.lag and status.failing and self.data and (fault := disk.write_fault(self.data)):
                    raise UnavailableError(f"events are waiting to be learned in {self.data}: {fault}")
                time.sleep(0.1)
                bar.left((status := self.client.status()).fitting)
        return status


@contextmanager
def connect(options: dict[str, Any], *, creates: bool = False, scratch: Path | None = None) -> Iterator[Connection]:
    """Only a command that `creates` may start a new library.

    One that only reads may name a `scratch` folder, in which it gets a copy of a library that cannot be written to.
    """
    os.environ["OMP_NUM_THREADS"] = "1"
    start_logging()
    url, key = options["url"], options["api_key"]
    with ExitStack() as stack:
        if scratch and not url and _needs_a_copy(options, scratch):
            logger.info("%s is full, read-only or failing, so this works on a copy in %s", options["data"], scratch)
            options = options | {"data": stack.enter_context(scratch_copy(options["data"], scratch))}
        data = None if url else options["data"]
        index_requests = None if url else IndexRequests(options["data"], options["namespace"])
        if not url:
            url = None if options["redis"] else running_at(options["data"])
        if url:
            connection = Connection(stack.enter_context(Client(url, key, timeout=PATIENCE)), index_requests, data=data)
            _check_settings(connection.client, options)
        else:
            url, key = stack.enter_context(_own_service(options, creates))
            connection = Connection(
                stack.enter_context(Client(url, key, timeout=PATIENCE, retries=8)), index_requests, own=True, data=data
            )
            connection.settle(patience=10)
        yield connection


def is_new(options: dict[str, Any]) -> bool:
    """Whether the library has yet to be made."""

    return not options["url"] and not setting_from(options)[0].holds_a_library()


def _needs_a_copy(options: dict[str, Any], scratch: Path) -> bool:
    if is_new(options):
        return False
    if is_cramped(options["data"], scratch):
        return True
    if options["redis"] or not (url := running_at(options["data"])):
        return False
    # The service may be under a quota or a limit that this process is not.
    with Client(url, options["api_key"], timeout=PATIENCE) as client:
        status = client.status()
    return bool(status.lag and status.failing)


def _check_settings(client: Client, options: dict[str, Any]) -> None:
    if asked := {name: str(options[name]) for name in ("encoder", "scale") if options[name]}:
        status = client.status()
        if asked.get("encoder", status.encoder) != status.encoder:
            from workers.runtime.encoders import encoder_for, name_of

            asked["encoder"] = name_of(encoder_for(asked["encoder"]))
        for name, value in asked.items():
            if value != getattr(status, name):
                raise SetupError(f"the library has --{name} {getattr(status, name)}, not {value}; leave --{name} out")


@contextmanager
def _own_service(options: dict[str, Any], creates: bool) -> Iterator[tuple[str, str]]:
    """The whole service, on a thread, behind a key that no other process knows."""
    from workers.service import Role, assembled

    setting, key = setting_from(options)[0], secrets.token_urlsafe()
    wanted = {"encoder": options["encoder"], "scale": options["scale"], "creates": creates}
    with assembled(setting, Role(learns=True, answers=True, port=0, api_key=key, brief=True, **wanted)) as service:
        thread = threading.Thread(target=service.stay, daemon=True)
        thread.start()
        try:
            yield service.address, key
        finally:
            service.leave()
            thread.join()
