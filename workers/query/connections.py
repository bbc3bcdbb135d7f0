"""Limits on HTTP connections: their number, the size of a request's head, and how long a client may stall."""

import asyncio
import socket
import sys
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, cast

import msgspec
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from workers.query.problems import MEDIA_TYPE, Problem


class HeadWithBody:
    """The transport of one answer. Its first write waits for the second, or else for the loop's next round."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self.is_closing = transport.is_closing
        self._transport = transport
        self._loop = loop
        self._head: bytes | None = None

    def write(self, data: bytes) -> None:
        if self._head is None:
            self._head = data
            self._loop.call_soon(self.flush)
        else:
            self._transport.write(self._head + data)
            self._head = b""

    def close(self) -> None:
        self.flush()
        self._transport.close()

    def flush(self) -> None:
        """Sends a head that is still waiting."""
        if self._head and not self.is_closing():
            self.write(b"")


LONGEST_URL = 64 * 2**10
LONGEST_HEADERS = 64 * 2**10
MOST_HEADERS = 100
LONGEST_HEAD = LONGEST_URL + LONGEST_HEADERS + 2**10  # with the method, the version and the separators
MOST_PIPELINED = 128
MOST_CONNECTIONS = 4096
CHECKS_PER_TIMEOUT = 60

LONG_URL = 414, f"the URL is over {LONGEST_URL // 2**10} KB; send long lists as JSON, with POST"
LONG_HEADERS = 431, f"a request may have {MOST_HEADERS} headers, of {LONGEST_HEADERS // 2**10} KB in all; send fewer"
MALFORMED = 400, "the request is not valid HTTP/1.1"
TOO_SLOW = 408, "the request came too slowly; send it again"
FULL = 503, "every connection is busy; send this again"


def connection_limit() -> int:
    """The most connections: half of the file descriptors. The rest are for the log, the store and the images."""
    if sys.platform == "win32":
        return 500  # Its select() takes 512 sockets.
    import resource

    descriptors, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return MOST_CONNECTIONS if descriptors == resource.RLIM_INFINITY else min(descriptors // 2, MOST_CONNECTIONS)


@dataclass(frozen=True, kw_only=True)
class ConnectionLimits:
    """The limits of one listener. The time that the service itself takes over a request never counts."""

    connections: int = field(default_factory=connection_limit)
    timeout: float = 60
    """The seconds for a request's head, and the longest stall in its body or in the reading of its answer."""
    slowest_body: float = 500
    """In bytes a second. A body may fall `timeout` seconds behind this rate."""
    evictable_stall: float = 2
    """The seconds of stall after which a body or an answer gives way to a new connection, when all are taken."""


class LimitedProtocol(HttpToolsProtocol):
    """Uvicorn's HTTP protocol with `ConnectionLimits`. By itself it limits only the idle time after an answer."""

    def __init__(self, *arguments: Any, limits: ConnectionLimits, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._limits = limits
        self._app = self.app
        self.app = self._run_app
        self._unanswered: deque[RequestResponseCycle] = deque()
        self._last_progress = self.loop.time()
        self._in_head = False
        self._in_body = False
        self._head_bytes = 0  # Chunk headers and trailers count too, as the parser buffers them alike.
        self._unsent_bytes = 0
        self._parser_fault = MALFORMED
        self._refused = False

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._timer = self.loop.call_later(self._limits.timeout / CHECKS_PER_TIMEOUT, self._check_progress)
        if len(self.connections) > self._limits.connections and not self._evict_another():
            self._refuse(*FULL)
            self.transport.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        self._unset_keepalive_if_required()
        self._disconnect_requests()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._refused:
            return
        if self.timeout_keep_alive_task and not self._in_body:
            self._note_progress()
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > LONGEST_HEAD and not self._refused:
            url_is_long = self._in_head and len(self.url) > LONGEST_URL
            status, detail = LONG_URL if url_is_long else LONG_HEADERS
            self._refuse(status, detail)

    def on_message_begin(self) -> None:
        self._in_head = True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        fault = self._fault_in_head()
        if fault:
            self._parser_fault = fault
            raise ValueError(fault)  # This stops the parser, and Uvicorn then calls `send_400_response`.
        # The URL parser stops short of 64 KB, so the query goes around it.
        self.url, _, query = self.url.partition(b"#")[0].partition(b"?")
        super().on_headers_complete()
        self.scope["query_string"] = query
        self.cycle.transport = cast("asyncio.Transport", HeadWithBody(self.transport, self.loop))
        self._unanswered.append(self.cycle)
        self._in_head = False
        self._in_body = True
        self._head_bytes = 0
        self._note_progress()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        if not self.cycle.response_complete:  # The rest of a refused body earns no time.
            earned = len(body) / self._limits.slowest_body
            self._last_progress = min(self._last_progress + earned, self.loop.time())
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._in_body = False
        self._head_bytes = 0
        super().on_message_complete()

    def on_response_complete(self) -> None:
        answered = self._unanswered.popleft()
        cast("HeadWithBody", answered.transport).flush()  # No body follows the head of an answer to HEAD.
        self._note_progress()
        super().on_response_complete()

    def resume_writing(self) -> None:
        self._last_progress = self.loop.time()
        super().resume_writing()

    def send_400_response(self, msg: str) -> None:
        self._refuse(*self._parser_fault)

    async def _run_app(self, scope: Any, receive: Any, send: Any) -> None:
        async def send_if_open(message: Any) -> None:
            # A reset closes the transport a moment before `connection_lost`, and a write in between would raise.
            if self.transport.is_closing():
                self._disconnect_requests()
            await send(message)

        await self._app(scope, receive, send_if_open)

    def _fault_in_head(self) -> tuple[int, str] | None:
        if len(self.url) > LONGEST_URL:
            return LONG_URL
        if len(self.headers) > MOST_HEADERS:
            return LONG_HEADERS
        if self._head_bytes > LONGEST_HEADERS and sum(len(b"".join(each)) for each in self.headers) > LONGEST_HEADERS:
            return LONG_HEADERS
        if len(self._unanswered) >= MOST_PIPELINED:
            return 429, f"{MOST_PIPELINED} requests wait on this connection; read their answers first"
        return None

    def _note_progress(self) -> None:
        """Restarts the timeout, unless the client has an answer that it is not reading."""
        if not self.transport.get_write_buffer_size():
            self._last_progress = self.loop.time()

    def _waits_for_client(self) -> bool:
        if self._refused or not self._unanswered or self.transport.get_write_buffer_size():
            return True
        return self._in_body and not (self.flow.read_paused or self.cycle.waiting_for_100_continue)

    def _check_progress(self) -> None:
        self._timer = self.loop.call_later(self._limits.timeout / CHECKS_PER_TIMEOUT, self._check_progress)
        unsent = self.transport.get_write_buffer_size()
        if unsent < self._unsent_bytes or not self._waits_for_client():
            self._last_progress = self.loop.time()
        self._unsent_bytes = unsent
        if self.loop.time() - self._last_progress < self._limits.timeout:
            return
        if unsent or self._refused:
            self._abort()
        elif self._in_head or (self._in_body and self._unanswered):
            self._refuse(*TOO_SLOW)
        elif not self.timeout_keep_alive_task:  # or else Uvicorn's own timer closes it
            self._abort()

    def _is_evictable(self) -> bool:
        if not self._waits_for_client():
            return False
        transferring = self._unanswered or self.transport.get_write_buffer_size()
        return not transferring or self.loop.time() - self._last_progress > self._limits.evictable_stall

    def _evict_another(self) -> bool:
        """Closes the connection that has waited longest for its client, if any is waiting."""
        others = cast("set[LimitedProtocol]", self.connections - {self})
        for other in sorted(others, key=lambda each: each._last_progress):
            if other._is_evictable():
                other._abort()
                return True
        return False

    def _refuse(self, status: int, detail: str) -> None:
        """Answers and stops writing. Closing with input unread would reset the connection, and lose the answer."""
        self._refused = True
        # The client would take a refusal for the answer to an earlier request, or for a part of one.
        being_read = 1 if self._in_body else 0
        earlier = len(self._unanswered) > being_read or any(each.response_started for each in self._unanswered)
        if earlier or self.transport.is_closing():
            self._abort()
            return
        self._disconnect_requests()
        self.flow.resume_reading()
        self.transport.write(_response(status, detail))
        self.transport.write_eof()

    def _abort(self) -> None:
        self._disconnect_requests()
        self.connections.discard(self)
        self.transport.abort()

    def _disconnect_requests(self) -> None:
        """Tells every unanswered request that the client has gone. Uvicorn tells only the last of them."""
        for cycle in self._unanswered:
            cycle.disconnected = True
            cycle.message_event.set()

    def shutdown(self) -> None:
        if self._refused:
            self._abort()
        else:
            super().shutdown()


def limit_unsent_bytes(listener: socket.socket) -> None:
    """Keeps the kernel from buffering megabytes of an answer, behind which a slow reader would look stalled."""
    # Conda's Python is built with headers that lack the name, and on Linux its number is 25.
    if option := getattr(socket, "TCP_NOTSENT_LOWAT", 25 if sys.platform == "linux" else None):
        with suppress(OSError):  # Some sandboxed kernels lack the option.
            listener.setsockopt(socket.IPPROTO_TCP, option, 128 * 2**10)


def _response(status: int, detail: str) -> bytes:
    phrase = HTTPStatus(status).phrase
    body = msgspec.json.encode(Problem(phrase, status, detail))
    lines = [f"HTTP/1.1 {status} {phrase}", f"content-type: {MEDIA_TYPE}", f"content-length: {len(body)}"]
    if status == HTTPStatus.SERVICE_UNAVAILABLE:
        lines.append("retry-after: 1")
    return "\r\n".join([*lines, "connection: close", "", ""]).encode() + body
