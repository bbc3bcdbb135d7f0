"""Middleware around every request: the budget for bodies in memory, an id, and a record of its route, status and time.

The query and the body are never recorded, as they name users.
"""

import logging
import random
import re
import time

from litestar.types import ASGIApp, Message, Receive, ReceiveMessage, Scope, Send

from stream_app.core.errors import UnavailableError
from workers.query.metrics import Metrics
from workers.runtime.console import request_id

ALL_BODIES = 2**30
SMALL_BODY = 2**20  # It is never refused, so large uploads cannot shut ratings and queries out.


def client_left(scope: Scope) -> bool:
    """Whether the client disconnected while its body was being read."""
    return "client_left" in scope["state"]


class BodyBudget:
    """Middleware that counts the body bytes of the requests in progress. A large body over the budget gets a 503."""

    def __init__(self, app: ASGIApp, budget: int = ALL_BODIES) -> None:
        self._app = app
        self._free = budget

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def counted() -> ReceiveMessage:
            nonlocal received
            message = await receive()
            if message["type"] == "http.disconnect":
                scope["state"]["client_left"] = True
            elif message["type"] == "http.request":
                received += len(message["body"])
                self._free -= len(message["body"])
                if self._free < 0 and received > SMALL_BODY:
                    raise UnavailableError("too many large bodies are arriving at once; send this again")
            return message

        try:
            await self._app(scope, counted, send)
        finally:
            self._free += received


HEADER = b"x-request-id"
_ID = re.compile(rb"[\w.=-]{1,128}")

logger = logging.getLogger("eyeful.requests")


def traced(app: ASGIApp, metrics: Metrics) -> ASGIApp:
    """The application, with each request given an id, counted and logged."""

    async def trace(scope: Scope, receive: Receive, send: Send) -> None:
        given = dict(scope.get("headers", ())).get(HEADER, b"")
        id_ = given.decode() if given and _ID.fullmatch(given) else random.randbytes(8).hex()
        start = time.perf_counter()

        async def answer(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (HEADER, id_.encode())]
                route = f"{scope.get('method')} {scope['path_template']}" if "route_handler" in scope else "other"
                status = message["status"]
                seconds = time.perf_counter() - start
                metrics.answered(route, status, seconds)
                fields = {"route": route, "status": status, "seconds": round(seconds, 6)}
                logger.info("answered", extra={"fields": fields})
            await send(message)

        request_id.set(id_ if "headers" in scope else None)
        await app(scope, receive, answer)

    return trace
