"""Middleware that bounds the request bodies in memory, and notes a client that leaves before its answer."""

from litestar.types import ASGIApp, Receive, ReceiveMessage, Scope, Send

from stream_app.core.errors import UnavailableError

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
