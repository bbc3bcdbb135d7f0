"""What the two clients share: turning a call into HTTP requests, with retries. It does no I/O either."""

import os
import random
import re
import threading
import time
from collections.abc import Generator
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

import httpx
import msgspec

from eyeful.calls import Call, Now, Request
from eyeful.errors import InvalidInputError, NotFoundError, RefusedError, UnavailableError

DEFAULT_URL = "http://127.0.0.1:8000"
LONGEST_PAUSE = 10.0
CLOCK_AGE = 1.0
TICK = 2e-6  # the least step that Unix seconds in a float keep apart in whole microseconds

T = TypeVar("T")
Steps = Generator[httpx.Request | float, httpx.Response | httpx.TransportError | None, T]
"""Yields a request to send or seconds to sleep, and is sent the outcome."""


class _Reading(NamedTuple):
    """The `service`'s time, and when it was asked. The monotonic clock may stop in sleep, unlike the `wall`'s."""

    service: float
    asked: float
    wall: float


class Conversation:
    def __init__(self, url: str | None, key: str | None, timeout: float, retries: int) -> None:
        self.url = (url or os.environ.get("EYEFUL_URL") or DEFAULT_URL).rstrip("/")
        if not self.url.startswith(("http://", "https://")):
            raise InvalidInputError(f"{self.url!r} is not an address; write it as {DEFAULT_URL}")
        key = key or os.environ.get("EYEFUL_API_KEY")
        self._headers = {b"Authorization": f"Bearer {check_key(key)}".encode()} if key else {}
        self._timeout, self._retries = httpx.Timeout(timeout, connect=min(timeout, 5)), retries
        self._clock: _Reading | None = None
        self._latest, self._stamping = 0.0, threading.Lock()

    def steps(self, call: Call[T]) -> Steps[T]:
        answer = None
        while True:
            try:
                wanted = call.send(answer)
            except StopIteration as end:
                result: T = end.value
                return result
            answer = yield from self._now() if isinstance(wanted, Now) else self._exchange(wanted)

    def build(self, request: Request) -> httpx.Request:
        method, path, query, body, files = request
        content: dict[str, Any] = {"content": body if isinstance(body, bytes | None) else _encode(body)}
        if files:
            content = {"files": [("file", file) for file in files], "data": {"options": _encode(body or {})}}
        return httpx.Request(
            method,
            f"{self.url}/v1/{path}",
            params={name: _in_a_url(value) for name, value in query.items() if value is not None},
            headers=self._headers,
            extensions={"timeout": self._timeout.as_dict()},
            **content,
        )

    def unreachable(self, error: httpx.TransportError) -> UnavailableError:
        address = httpx.URL(self.url).copy_with(userinfo=b"")
        return UnavailableError(f"{address} does not answer ({error or type(error).__name__}); is Eyeful running?")

    def _exchange(self, request: Request) -> Steps[Any]:
        attempt = 0
        while True:
            outcome = yield self.build(request)
            pause = random.uniform(0.1, 0.3) * 2**attempt
            try:
                if not isinstance(outcome, httpx.Response):
                    raise self.unreachable(outcome or httpx.TransportError("")) from outcome
                with suppress(ValueError):
                    pause = max(pause, float(outcome.headers.get("retry-after", 0)))
                return decoded(outcome)
            except UnavailableError:
                if (attempt := attempt + 1) > self._retries:
                    raise
            yield min(pause, LONGEST_PAUSE)

    def _now(self) -> Steps[float]:
        """A time of its own for a write, by the service's clock.

        It is carried forward from when that clock was asked, so it is never early, and the service takes a time that is
        ahead for that of arrival. Asking again each second keeps up with a clock that is set.
        """
        asked = time.monotonic()
        if (
            not self._clock
            or not 0 <= time.time() - self._clock.wall <= CLOCK_AGE
            or asked - self._clock.asked > CLOCK_AGE
        ):
            wall, answer = time.time(), (yield from self._exchange(Request("GET", "time")))
            self._clock = _Reading(datetime.fromisoformat(answer["time"]).timestamp(), asked, wall)
        with self._stamping:
            now = self._clock.service + time.monotonic() - self._clock.asked
            self._latest = self._latest + TICK if self._latest - CLOCK_AGE < now < self._latest + TICK else now
            return self._latest


def check_key(key: str) -> str:
    """An HTTP library would refuse it too, but would quote it in doing so."""
    if not re.fullmatch(r"[!-~]+", key):
        raise InvalidInputError("the key has a space, a line break or a character that is not ASCII; remove it")
    return key


def decoded(answer: httpx.Response) -> Any:
    """The answer's JSON, or its bytes if it is not JSON. Raises the error that it reports."""
    is_json = "json" in answer.headers.get("content-type", "") and answer.content
    content = msgspec.json.decode(answer.content) if is_json else answer.content
    if answer.is_success:
        return content
    kinds = {401: RefusedError, 403: RefusedError, 404: NotFoundError, 429: UnavailableError}
    kind = kinds.get(answer.status_code, UnavailableError if answer.is_server_error else InvalidInputError)
    detail = content.get("detail") if isinstance(content, dict) else None
    raise kind(detail or f"HTTP {answer.status_code} from {answer.url.host}; check that it is an Eyeful service")


def _in_a_url(value: Any) -> Any:
    return _encode(value).decode() if isinstance(value, dict) else value


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays, and the subclasses that data frames hold."""
    if isinstance(value, datetime):
        return value.isoformat()
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


_encode = msgspec.json.Encoder(enc_hook=_plain).encode
