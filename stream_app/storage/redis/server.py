"""One Redis primary, the URLs that lead to it, and a library's namespace in it."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import count
from typing import Any, Protocol, Self
from urllib.parse import SplitResult, parse_qs, unquote, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.crc import key_slot
from redis.retry import Retry
from redis.sentinel import MasterNotFoundError, Sentinel, SentinelConnectionPool

from stream_app.core.errors import SetupError, UnavailableError
from stream_app.storage.redis.primary import Primary, checked
from stream_app.storage.redis.sync import SyncCheck, replica_checks, sync_check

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
            "as redis+cluster://:PASSWORD@HOST:6379,HOST:6379, "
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


OLDEST = (6, 2)


class Home(Protocol):
    """Where a partition's keys are. One script may use any of the keys of one home."""

    @property
    def server(self) -> "RedisServer": ...
    def key(self, *parts: object) -> str: ...
    def client(self) -> AbstractContextManager[Any]: ...
    def pipeline(self) -> AbstractContextManager[Any]: ...


class Homes(Protocol):
    """One server, or a cluster. Of all its `homes`, the first is that of every partition but the rating ones."""

    @property
    def epoch(self) -> int: ...
    def home(self, partition: int) -> Home: ...
    def homes(self) -> list[Home]: ...
    def close(self) -> None: ...


def hashes_named(homes: list[Home], *name: str) -> dict[bytes, bytes]:
    """The fields of every home's hash with this name, in one call for each server."""
    fields: dict[bytes, bytes] = {}
    for own in by_server(homes):
        with own[0].client() as client, client.pipeline(transaction=False) as calls:
            for home in own:
                calls.hgetall(home.key(*name))
            for found in calls.execute():
                fields |= found
    return fields


def by_server(homes: list[Home]) -> list[list[Home]]:
    grouped: dict[RedisServer, list[Home]] = {}
    for home in homes:
        grouped.setdefault(home.server, []).append(home)
    return list(grouped.values())


class RedisServer:
    """The connections to a Redis primary, and the names of a library's keys in it. It is the home of them all.

    `sync` confirms that an append is on the disk. There is none if the server is disposable, does not hold the log, or
    relies on its replicas.
    """

    def __init__(self, client: Any, namespace: str) -> None:
        self.primary = Primary()
        self.sync: SyncCheck | None = None
        self.is_disposable = False
        self._client = client
        self._namespace = namespace

    @classmethod
    def connect(
        cls, url: str, namespace: str, *, disposable: bool = False, holds_log: bool = True, is_shard: bool = False
    ) -> Self:
        pool = connection_pool(url)
        client = redis.Redis.from_pool(pool)
        server = cls(client, namespace)
        pool.connection_class = checked(pool.connection_class, server.primary)
        try:
            info = client.info()
            check(info, disposable, is_shard)
            if not is_shard:
                _try_a_script(client, [server.key("checkpoints"), server.key("notices"), server.key("log", "ends")])
            server.is_disposable = disposable
            if not (disposable or info.get("aof_enabled")):
                server.primary.least_replicas = 1
            elif holds_log and not disposable:
                server.sync = sync_check(client, _probe_key(client, namespace, is_shard), _version(info))
        except TypeError:  # redis-py passes a URL's options to each new connection.
            raise SetupError("--redis has an unknown option after its `?`, or one for TLS without rediss") from None
        except redis.RedisError as error:
            raise SetupError(f"Redis cannot be used: {_cause(error)}; check --redis") from None
        return server

    @classmethod
    def unchecked(cls, url: str) -> Self:
        """Any node of a cluster, to ask where the others are."""
        return cls(redis.Redis.from_pool(connection_pool(url)), "")

    @property
    def server(self) -> Self:
        return self

    @property
    def epoch(self) -> int:
        return self.primary.epoch

    def home(self, partition: int) -> Home:
        return self

    def homes(self) -> list[Home]:
        return [self]

    def replica_checks(self) -> list[SyncCheck]:
        return [] if self.is_disposable else replica_checks(self.primary)

    def key(self, *parts: object) -> str:
        return ":".join([self._namespace, *map(str, parts)])

    @contextmanager
    def client(self) -> Iterator[Any]:
        try:
            yield self._client
        except redis.RedisError as error:
            raise UnavailableError(f"Redis: {_cause(error)}; try again shortly") from None

    @contextmanager
    def pipeline(self) -> Iterator[Any]:
        """A pipeline that has its connection already, so that `primary` tells of the server that it goes to."""
        with self.client() as client, client.pipeline(transaction=False) as calls:
            calls.connection = client.connection_pool.get_connection()
            yield calls

    def close(self) -> None:
        self._client.close()


def _cause(error: redis.RedisError) -> str:
    """What went wrong, without the users' data of a failed command or the passwords of the Sentinels."""
    if isinstance(error, MasterNotFoundError):
        if "AuthenticationError" in str(error):
            return "a Sentinel refuses the URL's sentinel_password"
        faults = sorted(set(re.findall(r"CERTIFICATE_VERIFY_FAILED|(?:Connection|Response|Timeout)Error", str(error))))
        return f"no Sentinel knows a working primary of that name ({', '.join(faults) or 'all answer'})"
    return str(error).rpartition("caused error: ")[2].rstrip(".")


def _version(info: dict[str, Any]) -> tuple[int, ...]:
    return tuple(map(int, str(info["redis_version"]).split(".")[:2]))


def _try_a_script(client: Any, keys: list[str]) -> None:
    """Refuses a server that cannot run a commit. One that is sharded behind a proxy looks like any other."""
    try:
        client.eval("return cmsgpack.pack(redis.call('EXISTS', unpack(KEYS)))", len(keys), *keys)
    except redis.ResponseError as error:
        raise SetupError(
            f"this Redis cannot run a Lua script with cmsgpack on several keys ({_cause(error)}); "
            "allow scripts, or if it is sharded, turn on its OSS Cluster API and use redis+cluster://"
        ) from None


def _probe_key(client: Any, namespace: str, is_shard: bool) -> str:
    """A key that this server may write."""
    keys = (f"{namespace}:probe{number or ''}" for number in count())
    if not is_shard:
        return next(keys)
    own = client.execute_command("CLUSTER", "MYID")
    ranges = [range(each[0], each[1] + 1) for each in client.execute_command("CLUSTER", "SLOTS") if each[2][2] == own]
    return next(key for key in keys if not ranges or any(key_slot(key.encode()) in each for each in ranges))


def check(info: dict[str, Any], disposable: bool, is_shard: bool = False) -> None:
    """Refuses a server that would lose a library. It reads INFO, since hosted servers often forbid CONFIG."""
    if "redis_version" not in info or not (info.get("run_id") or info.get("master_replid")):
        raise SetupError(
            "this Redis has no redis_version, or neither run_id nor master_replid, in its INFO; use another"
        )
    if _version(info) < OLDEST:
        raise SetupError(f"Redis {info['redis_version']} is too old; use {'.'.join(map(str, OLDEST))} or later")
    if info.get("cluster_enabled") and not is_shard:
        raise SetupError("this Redis is part of a cluster; write --redis as redis+cluster://HOST:PORT")
    risks = []
    # Only sessions and the lease expire, and those may be lost.
    if not str(info.get("maxmemory_policy")).startswith(("noeviction", "volatile-")):
        risks.append(("may evict keys", "`maxmemory-policy noeviction`"))
    if not (info.get("aof_enabled") or info.get("connected_slaves")):
        risks.append(("has no append-only file or replica, so a restart would lose ratings", "`appendonly yes`"))
    if risks and not disposable:
        faults, settings = zip(*risks, strict=True)
        raise SetupError(
            f"this Redis {' and '.join(faults)}; set {' and '.join(settings)}, "
            "or pass --disposable if the library may be lost"
        )
