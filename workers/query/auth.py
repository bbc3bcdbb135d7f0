"""Authentication: who may call, and how often.

Without an API key, only this machine may. With one, whoever has the key may, and a token may act for its own user.
"""

import hmac
import ipaddress
import math
import re
import time
from functools import lru_cache
from typing import Any

from litestar import Request
from litestar.concurrency import sync_to_thread
from litestar.datastructures import Headers
from litestar.exceptions import HTTPException, PermissionDeniedException, TooManyRequestsException
from litestar.types import ASGIApp, Receive, ReceiveMessage, Scope, Send

from workers.query.tokens import Grant, Tokens

POINTS_PER_SECOND = 100
BURST = 2000
BYTES_PER_POINT = 1024


class RateLimiter:
    """A budget of points for each user, which refills at a steady rate. Only one thread may use it.

    For each user it keeps only the time at which all that they have spent is paid off.
    """

    def __init__(self) -> None:
        self._paid_off: dict[str, float] = {}
        self._swept = time.monotonic()

    def admit(self, user: str) -> None:
        """Refuses a user who has spent more than `BURST` points ahead of the rate."""
        now = time.monotonic()
        if now - self._swept > 60:
            self._paid_off = {each: due for each, due in self._paid_off.items() if due > now}
            self._swept = now
        wait = self._paid_off.get(user, now) - now - BURST / POINTS_PER_SECOND
        if wait > 0:
            raise TooManyRequestsException(
                f"this token has used up its {POINTS_PER_SECOND} points a second; wait, and send this again",
                headers={"Retry-After": str(math.ceil(wait))},
            )

    def spend(self, user: str, points: float) -> None:
        """Charges points to a user."""
        now = time.monotonic()
        self._paid_off[user] = max(now, self._paid_off.get(user, now)) + points / POINTS_PER_SECOND


# A route's `opt`. One that has none of these is the operator's alone.
OPEN = {"open": True}
FOR_TOKENS = {"points": 1}
SEARCH_FOR_TOKENS = {"points": 10, "takes_a_file": True}

LARGEST_TOKEN_JSON = 2**20
LARGEST_TOKEN_FILE = 64 * 2**20
POINTS_FOR_A_FILE = 100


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

    def __init__(self, app: ASGIApp, api_key: str | None, tokens: Tokens | None, rate_limiter: RateLimiter) -> None:
        self._app = app
        self._api_key = (api_key or "").encode()
        self._tokens = tokens
        self._rate_limiter = rate_limiter

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not scope["route_handler"].opt.get("open"):
            receive = await self._authenticate(scope, receive)
        await self._app(scope, receive, send)

    async def _authenticate(self, scope: Scope, receive: Receive) -> Receive:
        headers = Headers.from_scope(scope)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        given = given if scheme.lower() == "bearer" else ""
        if not self._tokens:
            _check_site(headers)
            _check_host(headers.get("host", ""))
        elif hmac.compare_digest(given.encode("latin-1"), self._api_key):
            _check_site(headers)
        else:
            granted = await sync_to_thread(self._tokens.grant_of, given)
            scope["state"]["grant"] = granted
            return self._metered(Request(scope), granted.user, receive)
        return receive

    def _metered(self, request: Request[Any, Any, Any], user: str, receive: Receive) -> Receive:
        """A `receive` that charges the user for the body as it arrives, since a body need not state its length."""
        route_options = request.route_handler.opt
        received = 0
        if "points" not in route_options:
            check_operator(request, f"{request.method} {request.scope['path']}")
        is_file = route_options.get("takes_a_file") and request.content_type[0] == "multipart/form-data"
        largest = LARGEST_TOKEN_FILE if is_file else LARGEST_TOKEN_JSON
        self._rate_limiter.admit(user)
        self._rate_limiter.spend(user, POINTS_FOR_A_FILE if is_file else route_options["points"])

        async def metered() -> ReceiveMessage:
            nonlocal received
            message = await receive()
            if message["type"] == "http.request":
                size = len(message.get("body", b""))
                received += size
                self._rate_limiter.spend(user, 0 if is_file else size / BYTES_PER_POINT)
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
