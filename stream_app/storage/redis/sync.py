"""The checks that a write to Redis is on its disk, and on its replicas, before it is acknowledged."""

import time
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

import redis

from stream_app.core.errors import SetupError, UnavailableError
from stream_app.storage.redis.primary import FAILOVER_TIME, Primary

LONGEST_WAIT = 10  # seconds; below the socket's timeout
LONGEST_REPLICATION = 3  # seconds
_SYNC_SETTINGS = "*appendfsync*"  # Before Redis 7, CONFIG GET takes a single pattern.
_ALWAYS = {"appendfsync": "always", "no-appendfsync-on-rewrite": "no"}
_REMEDY = "set `appendfsync always` and `no-appendfsync-on-rewrite no`"


class SyncCheck(Protocol):
    """A command that follows a write on its connection, and whose answer tells whether the write is synced."""

    def send(self, pipeline: Any) -> None: ...

    def confirm(self, answer: Any) -> None:
        """Raises `UnavailableError` unless the write is synced."""


class WaitAof:
    """A `SyncCheck` that waits for the server's next sync."""

    def send(self, pipeline: Any) -> None:
        pipeline.execute_command("WAITAOF", 1, 0, LONGEST_WAIT * 1000)

    def confirm(self, answer: Any) -> None:
        if not answer[0]:
            raise UnavailableError(f"Redis has not synced a write in {LONGEST_WAIT} seconds; {_REMEDY}")


class AlwaysSynced:
    """A `SyncCheck` that the server is still set to sync before it answers."""

    def send(self, pipeline: Any) -> None:
        pipeline.config_get(_SYNC_SETTINGS)

    def confirm(self, answer: Any) -> None:
        if not _syncs_always(answer):
            raise UnavailableError(f"Redis no longer syncs each write; {_REMEDY}")


class Replicated(NamedTuple):
    """A `SyncCheck` that so many replicas have the write."""

    replicas: int

    def send(self, pipeline: Any) -> None:
        pipeline.wait(self.replicas, LONGEST_REPLICATION * 1000)

    def confirm(self, answer: Any) -> None:
        if answer < self.replicas:
            raise UnavailableError(
                f"a replica of Redis has not taken a write in {LONGEST_REPLICATION} seconds; try again shortly"
            )


def replica_checks(primary: Primary) -> list[SyncCheck]:
    """The check for the next write, if there are replicas. It waits for all, since any may be the next primary."""
    replicas = max(primary.replicas, primary.least_replicas)
    if primary.misses_a_replica:
        raise UnavailableError(
            "Redis has lost a replica, which may be taking over from it; "
            f"try again after the failover, or in {FAILOVER_TIME} seconds"
        )
    return [Replicated(replicas)] if replicas else []


def sync_check(client: Any, test_key: str, version: tuple[int, ...]) -> SyncCheck:
    """The check that suits a server. Refuses one on which an acknowledged event could be lost."""
    settings = _settings(client)
    policy = settings.get("appendfsync")
    if _syncs_always(settings):
        return AlwaysSynced()  # Even then, Redis 7.2 leaves WAITAOF unanswered for up to a tenth of a second.
    if not _has_waitaof(client):
        if not settings:
            raise _refusal("allows neither WAITAOF nor CONFIG GET", "allow CONFIG GET or use Redis 7.2 or later")
        raise _refusal("answers before it syncs, and has no WAITAOF")
    if policy == "no":
        raise _refusal("never syncs")
    with suppress(redis.OutOfMemoryError):  # A full server must still be readable, and each write is checked anyway.
        if policy is None and not _write_is_synced(client, test_key):
            raise _refusal(f"did not sync a write in {LONGEST_WAIT} seconds")
        if policy == "everysec" and version < (8,) and _answers_early(client, test_key):
            raise _refusal("answers WAITAOF before it has synced", f"use Redis 8, or {_REMEDY}")
    return WaitAof()


def _settings(client: Any) -> dict[str, str]:
    """The server's sync settings, or none where CONFIG is forbidden, as on many hosted servers."""
    try:
        return dict(client.config_get(_SYNC_SETTINGS))
    except redis.ResponseError:
        return {}


def _syncs_always(settings: dict[str, str]) -> bool:
    return settings.items() >= _ALWAYS.items()


def _has_waitaof(client: Any) -> bool:
    try:
        client.execute_command("WAITAOF", 0, 0, 1)
    except redis.ResponseError:
        return False
    return True


def _write_is_synced(client: Any, key: str) -> bool:
    """Writes a key, and tells whether WAITAOF reports it synced in time."""
    with client.pipeline(transaction=False) as calls:
        calls.set(key, b"", px=1000)
        WaitAof().send(calls)
        return bool(calls.execute()[-1][0])


def _answers_early(client: Any, key: str) -> bool:
    """Whether WAITAOF answers before the sync, as in some releases (redis/redis#13793).

    At one sync a second, three in a row cannot take less than a second.
    """
    start = time.monotonic()
    for _ in range(3):
        _write_is_synced(client, key)
        if time.monotonic() - start > 0.9:
            return False
    return True


def _refusal(fault: str, remedy: str = _REMEDY) -> SetupError:
    return SetupError(
        f"this Redis {fault}, so acknowledged events could be lost; {remedy}, "
        "or pass --disposable if the library may be lost"
    )
