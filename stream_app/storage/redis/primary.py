"""What the connections know of the primary, and the check that keeps each of them on it."""

import logging
import threading
import time
from contextlib import suppress
from typing import Any

import redis

CHECK_INTERVAL = 0.25  # seconds for which a connection trusts its server's role
LONGEST_LAG = 10  # seconds of silence after which a replica is missing
# A missing replica may be the new primary. Sentinel demotes the old one, or calls it down, within so many seconds.
FAILOVER_TIME = 30

logger = logging.getLogger(__name__)


class Primary:
    """The primary, as it was last seen.

    `epoch` counts its restarts and failovers. `replicas` is how many must have a write before it is acknowledged,
    and a server without an append-only file needs `least_replicas`, however long they are away.
    """

    def __init__(self) -> None:
        self.epoch = 0
        self.replicas = 0
        self.least_replicas = 0
        self._missed_since: float | None = None
        self._run: str | None = None
        self._history: str | None = None
        self._lock = threading.Lock()

    @property
    def misses_a_replica(self) -> bool:
        return self._missed_since is not None

    def observe(self, info: dict[str, str]) -> int:
        """Takes note of a server's INFO, and returns its epoch. Refuses any server but a primary."""
        if info.get("role") != "master":
            raise redis.ConnectionError("the server is a replica or a Sentinel, not the primary")
        with self._lock:
            # The replication id also changes when a first replica comes, but only a promotion keeps the one before.
            is_promoted = info.get("master_replid") != self._history and info.get("master_replid2", "").strip("0")
            run = info.get("run_id") or info.get("master_replid")
            if self._run and (run != self._run or is_promoted):
                self.epoch += 1
                self._missed_since = None
            if is_promoted:  # One that has only restarted still misses its replicas, of which one may be taking over.
                self.replicas = 0
            self._run = run
            self._history = info.get("master_replid")
            self._count_replicas(_replicas_online(info))
            return self.epoch

    def _count_replicas(self, online: int) -> None:
        if online < self.replicas:
            self._missed_since = self._missed_since or time.monotonic()
            if time.monotonic() - self._missed_since < FAILOVER_TIME:
                return
            logger.warning("A replica of Redis has gone, and writes now wait for %d", online)
        self.replicas = online
        self._missed_since = None


def checked(base: type, primary: Primary) -> type:
    """A class of redis-py's connections that leads only to the primary. A pool calls `connect` before each use."""

    class CheckedConnection(base):  # type: ignore[misc]
        def connect(self) -> None:
            if self._sock and self._leads_to_the_primary():
                return
            self.disconnect()
            super().connect()
            self._check()

        def _leads_to_the_primary(self) -> bool:
            if self._epoch != primary.epoch:
                return False
            if time.monotonic() < self._next_check:
                return True
            with suppress(redis.ConnectionError):
                self._check()
                # A primary that has been replaced need not know it. A new connection looks the address up again.
                return not primary.misses_a_replica
            return False

        def _check(self) -> None:
            try:
                self._epoch = primary.observe(_info(self, "server") | _info(self, "replication"))
            except BaseException:
                self.disconnect()
                raise
            self._next_check = time.monotonic() + CHECK_INTERVAL

    return CheckedConnection


def _info(connection: Any, section: str) -> dict[str, str]:
    connection.send_command("INFO", section)
    lines = connection.read_response().decode(errors="replace").splitlines()
    return dict(line.split(":", 1) for line in lines if ":" in line)


def _replicas_online(info: dict[str, str]) -> int:
    """How many replicas have their first copy, and keep up.

    >>> _replicas_online({"connected_slaves": "2", "slave0": "state=online,lag=1", "slave1": "state=online,lag=40"})
    1
    """
    lines = (info.get(f"slave{number}") for number in range(int(info.get("connected_slaves", 0))))
    replicas = (dict(field.split("=", 1) for field in line.split(",")) for line in lines if line)
    return sum(each.get("state") == "online" and int(each.get("lag", 0)) <= LONGEST_LAG for each in replicas)
