"""One Redis primary, and a library's namespace in it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from stream_app.core.errors import SetupError, UnavailableError
from stream_app.storage.redis.sync import SyncCheck, sync_check

OLDEST = (6, 2)

logger = logging.getLogger(__name__)


class RedisServer:
    """The connections to a Redis primary, and the names of a library's keys in it.

    `restarts` counts the times that a new connection has found another run of the server.

    `sync` confirms that an append is on the disk. There is none if the server is disposable or does not hold the log.
    """

    def __init__(self, client: Any, namespace: str) -> None:
        self.restarts = 0
        self.sync: SyncCheck | None = None
        self._client = client
        self._namespace = namespace
        self._run: str | None = None

    @classmethod
    def connect(cls, url: str, namespace: str, *, disposable: bool = False, holds_log: bool = True) -> Self:
        def greet(connection: Any) -> None:
            connection.on_connect()
            server._recognise(connection)

        try:
            # The client's own retries would send an append twice, and hide an outage from the learners.
            client = redis.Redis.from_url(
                url,
                retry=Retry(NoBackoff(), 0),
                socket_connect_timeout=3,
                socket_timeout=15,
                protocol=2,
                redis_connect_func=greet,
            )
        except ValueError:  # Its message may quote the password.
            raise SetupError("--redis is not a Redis URL; write it as redis://:PASSWORD@HOST:6379/0") from None
        server = cls(client, namespace)
        try:
            info = client.info()
            check(info, disposable)
            if holds_log and not disposable:
                server.sync = sync_check(client, server.key("probe"), _version(info))
        except redis.RedisError as error:
            raise SetupError(f"Redis cannot be used: {str(error).rstrip('.')}; check --redis") from error
        return server

    def key(self, *parts: object) -> str:
        return ":".join([self._namespace, *map(str, parts)])

    @contextmanager
    def client(self) -> Iterator[Any]:
        try:
            yield self._client
        except redis.RedisError as error:
            # A failed pipeline quotes its command, and so users' data, before the cause.
            cause = str(error).rpartition("caused error: ")[2].rstrip(".")
            raise UnavailableError(f"Redis: {cause}; try again shortly") from error

    def close(self) -> None:
        self._client.close()

    def _recognise(self, connection: Any) -> None:
        connection.send_command("INFO", "server")
        run = connection.read_response().partition(b"run_id:")[2].split(b"\r")[0]
        self.restarts += self._run not in (None, run)
        self._run = run


def _version(info: dict[str, Any]) -> tuple[int, ...]:
    return tuple(map(int, str(info["redis_version"]).split(".")[:2]))


def check(info: dict[str, Any], disposable: bool) -> None:
    """Refuses a server that would lose a library. It reads INFO, since hosted servers often forbid CONFIG."""
    if _version(info) < OLDEST:
        raise SetupError(f"Redis {info['redis_version']} is too old; use {'.'.join(map(str, OLDEST))} or later")
    if info.get("cluster_enabled") or info.get("role") != "master":
        raise SetupError("this Redis is a replica or part of a cluster; give --redis the address of one primary")
    risks = []
    if info.get("maxmemory_policy") != "noeviction":
        risks.append(("may evict keys", "maxmemory-policy noeviction"))
    if not info.get("aof_enabled"):
        risks.append(("has no append-only file, so a restart would lose ratings", "appendonly yes"))
    if risks and not disposable:
        faults, settings = zip(*risks, strict=True)
        raise SetupError(
            f"this Redis {' and '.join(faults)}; set `{'` and `'.join(settings)}`, "
            "or pass --disposable if the library may be lost"
        )
