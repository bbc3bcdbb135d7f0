"""Who may call: this machine alone, or whoever has the API key; and never a page from another site."""

import hmac
import ipaddress
import re

from litestar.datastructures import Headers
from litestar.exceptions import NotAuthorizedException, PermissionDeniedException
from litestar.types import ASGIApp, Receive, Scope, Send


def is_loopback(host: str) -> bool:
    """
    >>> [is_loopback(host) for host in ("localhost", "127.0.0.1", "::1", "0.0.0.0", "127.0.0.1.example")]
    [True, True, True, False, False]
    """
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, api_key: str | None) -> None:
        self._app, self._api_key = app, api_key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not scope["route_handler"].opt.get("open"):
            self._check(Headers.from_scope(scope))
        await self._app(scope, receive, send)

    def _check(self, headers: Headers) -> None:
        _check_site(headers)
        if self._api_key:
            _check_key(headers.get("authorization", ""), self._api_key)
        else:
            _check_host(headers.get("host", ""))


def _check_site(headers: Headers) -> None:
    """Browsers say where a request comes from. Another port of this machine is another site too."""
    host, origin = headers.get("host", ""), headers.get("origin")
    foreign = origin is not None and origin not in (f"http://{host}", f"https://{host}")
    if foreign or headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise PermissionDeniedException("a page on another site cannot call this service; call it from a server")


def _check_host(host: str) -> None:
    """A site can point its own name at 127.0.0.1, and so become the same origin as this service."""
    if not is_loopback(re.sub(r":\d+$", "", host).strip("[]")):
        raise PermissionDeniedException(
            f"Host: {host!r} is not this machine; use localhost, or set EYEFUL_API_KEY to serve other names"
        )


def _check_key(authorization: str, api_key: str) -> None:
    scheme, _, given = authorization.partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode("latin-1"), api_key.encode()):
        raise NotAuthorizedException(
            "the API key is missing or wrong; send it as `Authorization: Bearer KEY`",
            headers={"WWW-Authenticate": "Bearer"},
        )
