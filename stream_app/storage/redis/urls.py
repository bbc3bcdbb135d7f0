"""The URLs that --redis takes: of one server, or of the Sentinels that know the primary."""

from typing import Any
from urllib.parse import SplitResult, parse_qs, unquote, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry
from redis.sentinel import Sentinel, SentinelConnectionPool

from stream_app.core.errors import SetupError

SENTINEL_PORT = 26379
SENTINEL_TIMEOUT = 1  # seconds, after which the next Sentinel is asked

# The client's own retries would send an append twice, and hide an outage from the learners.
_OPTIONS: dict[str, Any] = {
    "retry": Retry(NoBackoff(), 0),
    "socket_connect_timeout": 3,
    "socket_timeout": 15,
    "protocol": 2,
}


def connection_pool(url: str) -> redis.ConnectionPool:
    """A pool of connections to the primary that a URL names. None is open yet."""
    try:
        parts = urlsplit(url)
        _check_password_is_whole(parts)
        if parts.scheme in ("redis+sentinel", "rediss+sentinel"):
            return _through_sentinels(parts)
        if parts.scheme != "unix" and not (parts.path.strip("/") or "0").isdecimal():
            raise ValueError("redis-py would take database 0 for one that is not a number")
        return redis.ConnectionPool.from_url(url, **_OPTIONS)
    except (ValueError, TypeError):  # Its message may quote the password.
        raise SetupError(
            "--redis is not a Redis URL; write it as redis://:PASSWORD@HOST:6379/0, "
            "or as redis+sentinel://:PASSWORD@HOST:26379,HOST:26379/NAME/0, "
            "with %2F, %3F and %23 for a password's /, ? and #"
        ) from None


def _check_password_is_whole(parts: SplitResult) -> None:
    """A bare /, ? or # cuts a password short. What came before would be connected to, and named in the error."""
    path = "" if parts.scheme == "unix" else parts.path
    option_names = "".join(parse_qs(parts.query, keep_blank_values=True))
    if "@" in path + option_names + parts.fragment:
        raise ValueError("the password is not escaped")


def _through_sentinels(parts: SplitResult) -> redis.ConnectionPool:
    credentials, _, hosts = parts.netloc.rpartition("@")
    name, _, database = parts.path.strip("/").partition("/")
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    if not (name and all(address.hostname for address in addresses)):
        raise ValueError("a host or the primary's name is missing")

    options = _OPTIONS | parse_url(f"redis://{credentials}@/{int(database or 0)}?{parts.query}")
    options["ssl"] = parts.scheme == "rediss+sentinel"
    for_sentinels = {key: value for key, value in options.items() if key.startswith("ssl")} | _OPTIONS
    for_sentinels |= {
        "username": options.pop("sentinel_username", None),
        "password": options.pop("sentinel_password", None),
        "socket_connect_timeout": SENTINEL_TIMEOUT,
        "socket_timeout": SENTINEL_TIMEOUT,
    }
    sentinels = Sentinel(
        [(str(address.hostname), address.port or SENTINEL_PORT) for address in addresses], sentinel_kwargs=for_sentinels
    )
    return SentinelConnectionPool(unquote(name), sentinels, **options)
