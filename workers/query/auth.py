"""Authentication: who may call what.

Without an API key, only this machine may. With one, whoever has the key may, the read key may call the rankings,
and a token may act for its own user.
"""

import hmac
import ipaddress
import re
from functools import lru_cache
from typing import Any, NamedTuple

from litestar import Request
from litestar.concurrency import sync_to_thread
from litestar.datastructures import Headers
from litestar.exceptions import HTTPException, PermissionDeniedException
from litestar.types import ASGIApp, Receive, ReceiveMessage, Scope, Send

from workers.query.budgets import BYTES_PER_POINT, Budget, Budgets, payer
from workers.query.tokens import Grant, Tokens

# A route's `opt`. One that has none of these is the operator's alone. A token's call costs so many `points`, and its
# processor time unless the work `is_kept` for everyone.
OPEN = {"open": True}
FOR_THE_READ_KEY = {"read_key": True}
WRITE_FOR_TOKENS = {"points": 1}
READ_FOR_TOKENS = {"points": 1, "read_only": True}
FOR_ALL_READERS = READ_FOR_TOKENS | FOR_THE_READ_KEY
SEARCH_FOR_ALL_READERS = FOR_ALL_READERS | {"points": 10, "takes_a_file": True}
THUMBNAIL_FOR_TOKENS = READ_FOR_TOKENS | {"is_kept": True}

LARGEST_TOKEN_JSON = 2**20
LARGEST_TOKEN_FILE = 64 * 2**20
POINTS_FOR_A_FILE = 100


class Keys(NamedTuple):
    """The operator's key, and the one that only reads."""

    api_key: str | None = None
    read_key: str | None = None


@lru_cache
def is_loopback(host: str) -> bool:
    """Whether a host name or address means this machine alone.

    >>> [is_loopback(host) for host in ("localhost", "127.0.0.1", "::1", "0.0.0.0", "127.0.0.1.example")]
    [True, True, True, False, False]
    """
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def grant(request: Request[Any, Any, Any]) -> Grant | None:
    """What the request's token stands for, or `None` for the operator."""
    granted: Grant | None = request.state.get("grant")
    return granted


def principal(request: Request[Any, Any, Any]) -> str | None:
    """The user whose token the request carries, or `None` for the operator."""
    granted = grant(request)
    return granted.user if granted else None


def check_user(request: Request[Any, Any, Any], user: str | int | None) -> None:
    """Refuses a request that names another user than its token's."""
    if user is not None and principal(request) not in (None, str(user)):
        raise PermissionDeniedException("user: this token is another user's; name its own")


def check_operator(request: Request[Any, Any, Any], what: str) -> None:
    """Refuses a request that carries a token. `what` names the action in the error."""
    if principal(request) is not None:
        raise PermissionDeniedException(f"{what} needs the operator's key, not a user's token")


class Authentication:
    """Middleware that checks each request's key or token, and applies a token's limits."""

    def __init__(self, app: ASGIApp, keys: Keys, tokens: Tokens | None, budgets: Budgets) -> None:
        self._app = app
        self._keys = keys
        self._tokens = tokens
        self._budgets = budgets

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        options = scope["route_handler"].opt
        granted = None if options.get("open") else await self._authenticate(scope)
        if not granted:
            await self._app(scope, receive, send)
            return
        scope["state"]["grant"] = granted
        request: Request[Any, Any, Any] = Request(scope)
        if "points" not in options:
            check_operator(request, _route(scope))
        if granted.read_only and not options.get("read_only"):
            raise PermissionDeniedException(f"{_route(scope)} writes, and this token only reads; ask for another")
        budget = self._budgets.of(granted.user)
        async with budget.turn():
            paying = payer.set(None if options.get("is_kept") else budget)
            try:
                await self._app(scope, _metered(request, budget, receive), send)
            finally:
                payer.reset(paying)

    async def _authenticate(self, scope: Scope) -> Grant | None:
        """What the request's token stands for, or `None` if it has a key or needs none."""
        headers = Headers.from_scope(scope)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        given = given if scheme.lower() == "bearer" else ""
        is_operator, is_reader = (
            key and hmac.compare_digest(given.encode("latin-1"), key.encode()) for key in self._keys
        )
        if self._tokens and not (is_operator or is_reader):
            return await sync_to_thread(self._tokens.grant_of, given)
        _check_site(headers)
        if not self._tokens:
            _check_host(headers.get("host", ""))
        elif not (is_operator or scope["route_handler"].opt.get("read_key")):
            raise PermissionDeniedException(f"{_route(scope)} needs the operator's key, not the one that only reads")
        return None


def _route(scope: Scope) -> str:
    return f"{scope.get('method')} {scope['path']}"


def _metered(request: Request[Any, Any, Any], budget: Budget, receive: Receive) -> Receive:
    """A `receive` that charges for the body as it arrives, since a body need not state its length."""
    options = request.route_handler.opt
    received = 0
    is_file = options.get("takes_a_file") and request.content_type[0] == "multipart/form-data"
    largest = LARGEST_TOKEN_FILE if is_file else LARGEST_TOKEN_JSON
    budget.spend(POINTS_FOR_A_FILE if is_file else options["points"])

    async def metered() -> ReceiveMessage:
        nonlocal received
        message = await receive()
        if message["type"] == "http.request":
            size = len(message.get("body", b""))
            received += size
            budget.spend(size / (LARGEST_TOKEN_JSON if is_file else BYTES_PER_POINT))
            if received > largest:
                raise HTTPException(f"a token may send {largest // 2**20} MB here; send less", status_code=413)
        return message

    return metered


def _check_site(headers: Headers) -> None:
    """Refuses a request that a browser says is from another site. Another port of this machine counts as one."""
    host = headers.get("host", "")
    origin = headers.get("origin")
    foreign = origin is not None and origin not in (f"http://{host}", f"https://{host}")
    if foreign or headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise PermissionDeniedException("a page on another site can call this service only with a user's token")


def _check_host(host: str) -> None:
    """Refuses another host name, as a site can point its own at 127.0.0.1 and so share this service's origin."""
    if not is_loopback(re.sub(r":\d+$", "", host).strip("[]")):
        raise PermissionDeniedException(
            f"Host: {host!r} is not this machine; use localhost, or set EYEFUL_API_KEY to serve other names"
        )
