"""The process behind the client's `open`: a service that lasts as long as its standard input stays open.

It reads a request and writes an answer, each a line of JSON. If another service has the folder open, the answer names
that one, and this process ends. The system closes the pipe however the caller ends, so no service is left behind.
"""

import json
import os
import secrets
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import eyeful
from stream_app.core.errors import EyefulError, InvalidInputError
from stream_app.core.scale import Scale
from workers.cli.connection import check_settings
from workers.cli.options import ClientOptions
from workers.runtime.console import start_logging
from workers.runtime.location import Location
from workers.runtime.lockfile import announce, is_held, private_key, running_at, share_key, withdraw

PATIENCE = 30  # seconds for another process to start or to stop, and for this one to stop


def main() -> None:
    """Answers the request on standard input, and serves until that is closed."""
    os.environ["OMP_NUM_THREADS"] = "1"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    start_logging()
    request = json.loads(sys.stdin.readline())
    # On Windows, a library that is being loaded waits for any read of the standard input to end.
    pipe = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    threading.Thread(target=_end_with_the_caller, args=[pipe], daemon=True).start()
    with ExitStack() as stack:
        with _answering() as answer:
            library = _options(request)
            data = library.location.data
            url = _running_service(data)
            if url:
                key = private_key(data) or library.api_key
                with eyeful.Client(url, key) as client:
                    client.status()
                    check_settings(client, library)
                answer.update(url=url, key=key)
                return
            from workers.service import Role, assembled
            from workers.setting import Setting

            # Whoever opens a folder does not expect the machine's other users to reach it through a port.
            key = secrets.token_urlsafe()
            role = Role(learns=True, answers=True, port=0, api_key=key, encoder=library.encoder, scale=library.scale)
            service = stack.enter_context(assembled(Setting.at(library.location), role))
            stack.callback(withdraw, data)
            share_key(data, key)
            announce(data, service.address)
            answer.update(url=service.address, key=key)
        if "error" not in answer:
            service.run()


def _options(request: dict[str, Any]) -> ClientOptions:
    try:
        scale = None if request["scale"] is None else Scale.parse(str(request["scale"]))
    except ValueError as error:
        raise InvalidInputError(f"scale: {error}") from error
    location = Location(data=Path(request["data"]))
    return ClientOptions(location=location, encoder=request["encoder"], scale=scale, url=None, api_key=request["key"])


def _running_service(data: Path) -> str | None:
    """The address of the service that has the folder open. One that is starting or stopping is waited for."""
    deadline = time.monotonic() + PATIENCE
    while data.is_dir() and is_held(data) and time.monotonic() < deadline:
        url = running_at(data)
        if url and _answers(url, private_key(data)):
            return url
        time.sleep(0.1)
    return None


def _answers(url: str, key: str | None) -> bool:
    with eyeful.Client(url, key, retries=0) as client, suppress(eyeful.RefusedError):
        try:
            client.request("GET", "time")
        except eyeful.UnavailableError:
            return False
    return True


@contextmanager
def _answering() -> Iterator[dict[str, str | None]]:
    """The answer, to be filled in. It is written when the block ends, with the error if one has ended it."""
    answer: dict[str, str | None] = {}
    with os.fdopen(os.dup(1), "w") as output:
        os.dup2(2, 1)  # What a library prints must not be taken for the answer.
        try:
            yield answer
        except (EyefulError, eyeful.EyefulError, OSError) as error:
            answer.update(error=type(error).__name__, detail=str(error))
        print(json.dumps(answer), file=output)


def _end_with_the_caller(pipe: int) -> None:
    os.read(pipe, 1)
    signal.raise_signal(signal.SIGTERM)
    time.sleep(PATIENCE)
    os._exit(1)  # What was accepted is in the log, and is learned at the next start.


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, BrokenPipeError):
        main()
