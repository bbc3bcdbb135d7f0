"""How a command reaches a library: at --url, through the service that has its data folder open, or by opening it."""

import os
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from stream_app.client import Client, Status
from stream_app.errors import SetupError
from workers.cli.options import setting_from
from workers.console import progress_bar, start_logging
from workers.errands import Errands
from workers.presence import running_at

PATIENCE = 300


@dataclass(frozen=True)
class Connection:
    """`errands` reach the service only if it shares this machine's data folder. `own` is this process."""

    client: Client
    errands: Errands | None
    own: bool = False

    def settle(self, title: str = "Learning", patience: float = float("inf")) -> Status:
        """Waits for all that was sent to be learned and, for up to `patience` seconds, for the M step too."""
        status, deadline = self.client.status(), time.monotonic() + patience
        with progress_bar(title, status.fitting) as bar:
            while status.lag or (status.fitting and time.monotonic() < deadline):
                time.sleep(0.1)
                bar.left((status := self.client.status()).fitting)
        return status


@contextmanager
def connect(options: dict[str, Any], *, creates: bool = False) -> Iterator[Connection]:
    """Only a command that `creates` may start a new library."""
    os.environ["OMP_NUM_THREADS"] = "1"
    start_logging()
    url, key = options["url"], options["api_key"]
    with ExitStack() as stack:
        errands = None if url else Errands(options["data"], options["namespace"])
        if not url:
            url = None if options["redis"] else running_at(options["data"])
        if url:
            connection = Connection(stack.enter_context(Client(url, key, timeout=PATIENCE)), errands)
            _check_settings(connection.client, options)
        else:
            url, key = stack.enter_context(_own_service(options, creates))
            connection = Connection(
                stack.enter_context(Client(url, key, timeout=PATIENCE, retries=8)), errands, own=True
            )
            connection.settle(patience=10)
        yield connection


def is_new(options: dict[str, Any]) -> bool:
    """Whether the library has yet to be made."""

    return not options["url"] and not setting_from(options)[0].holds_a_library()


def _check_settings(client: Client, options: dict[str, Any]) -> None:
    if asked := {name: str(options[name]) for name in ("encoder", "scale") if options[name]}:
        status = client.status()
        if asked.get("encoder", status.encoder) != status.encoder:
            from workers.encoders import encoder_for, name_of

            asked["encoder"] = name_of(encoder_for(asked["encoder"]))
        for name, value in asked.items():
            if value != getattr(status, name):
                raise SetupError(f"the library has --{name} {getattr(status, name)}, not {value}; leave --{name} out")


@contextmanager
def _own_service(options: dict[str, Any], creates: bool) -> Iterator[tuple[str, str]]:
    """The whole service, on a thread, behind a key that no other process knows."""
    from workers.serve import Role, assembled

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
