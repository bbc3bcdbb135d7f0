"""A Redis Cluster. Each rating partition has a hash tag of its own, and all the other partitions share one.

A call that meets a failover or a moving slot fails as any outage does, and the next goes by a fresh map of the slots.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from stream_app.core.errors import SetupError, UnavailableError
from stream_app.storage.partitions import is_rating
from stream_app.storage.redis.server import Home, RedisServer

SCHEMES = ("redis+cluster", "rediss+cluster")
RATING_PARTITIONS = 8  # of a new library, unless Kafka's topic has another number


class RedisCluster:
    """The primaries that hold a library's hash tags. `connect` opens and checks the one at a URL.

    `partitions` gives the library's number of rating partitions, or 0 while there is no library.
    """

    def __init__(self, url: str, namespace: str, connect: Callable[[str], RedisServer]) -> None:
        self._url = urlsplit(url.replace("+cluster", "", 1))
        self._namespace = namespace
        self._connect = connect
        self._addresses = self._url.netloc.rpartition("@")[2].split(",")
        self._servers: dict[str, RedisServer] = {}
        self._ranges: list[tuple[int, int, str]] = []
        self._owners: dict[int, str] = {}  # by slot, for those in use
        self._moves = 0
        self._lock = threading.RLock()
        self._find_slots(starting=True)
        for address in {address for *_, address in self._ranges}:
            self._server(address)
        self.partitions: Callable[[], int] = lambda: 0

    @property
    def epoch(self) -> int:
        return self._moves + sum(server.primary.epoch for server in [*self._servers.values()])

    def home(self, partition: int) -> Home:
        partitions = self.partitions() if is_rating(partition) else 0
        return Slot(self, _tag(self._namespace, partition, partitions) if partitions else f"{{{self._namespace}}}")

    def homes(self) -> list[Home]:
        return [self.home(partition) for partition in range(-1, self.partitions())]

    def server_of(self, slot: int) -> RedisServer:
        with self._lock:
            if slot not in self._owners:
                self._owners[slot] = self._owner(slot)
            address = self._owners[slot]
        try:
            return self._servers.get(address) or self._server(address)
        except SetupError as error:
            self.refresh()
            raise UnavailableError(f"a shard of Redis, {address}: {error}") from None

    def refresh(self) -> None:
        """Asks where the slots are now. One that has moved may have gone back, so that starts a new epoch."""
        with suppress(UnavailableError):
            self._find_slots(starting=False)
            with self._lock:
                owners = {slot: self._owner(slot) for slot in self._owners}
                self._moves += owners != self._owners
                self._owners = owners

    def close(self) -> None:
        for server in self._servers.values():
            server.close()

    def _owner(self, slot: int) -> str:
        for first, last, address in self._ranges:
            if first <= slot <= last:
                return address
        raise UnavailableError(f"no shard of Redis serves the slot {slot}; run `redis-cli --cluster check`")

    def _find_slots(self, *, starting: bool) -> None:
        causes = []
        for address in [*self._addresses]:
            try:
                ranges = _slots_at(self._url_of(address))
            except UnavailableError as error:
                causes.append(str(error).removeprefix("Redis: ").partition(";")[0])
                continue
            host = address.rpartition(":")[0] or address
            nodes = [[_address(node, host) for node in each[2:]] for each in ranges]
            self._ranges = [(each[0], each[1], own[0]) for each, own in zip(ranges, nodes, strict=True)]
            # The one that has answered is asked first the next time.
            self._addresses = [*dict.fromkeys([address, *(node for own in nodes for node in own), *self._addresses])]
            return
        fault = f"no node of the Redis Cluster tells its slots ({causes[0]}); check --redis"
        raise SetupError(fault) if starting else UnavailableError(fault)

    def _server(self, address: str) -> RedisServer:
        server = self._connect(self._url_of(address))
        if self._servers.setdefault(address, server) is not server:
            server.close()
        return self._servers[address]

    def _url_of(self, address: str) -> str:
        login, at, _ = self._url.netloc.rpartition("@")
        return self._url._replace(netloc=login + at + address).geturl()


class Slot:
    """The `Home` of the keys with one hash tag, on whichever primary has it now."""

    def __init__(self, cluster: RedisCluster, tag: str) -> None:
        self._cluster = cluster
        self._tag = tag
        self._number = key_slot(tag.encode())

    @property
    def server(self) -> RedisServer:
        return self._cluster.server_of(self._number)

    def key(self, *parts: object) -> str:
        return ":".join([self._tag, *map(str, parts)])

    @contextmanager
    def client(self) -> Iterator[Any]:
        with self._following(), self.server.client() as client:
            yield client

    @contextmanager
    def pipeline(self) -> Iterator[Any]:
        with self._following(), self.server.pipeline() as calls:
            yield calls

    @contextmanager
    def _following(self) -> Iterator[None]:
        try:
            yield
        except UnavailableError:
            self._cluster.refresh()
            raise


@cache
def _tag(namespace: str, partition: int, partitions: int) -> str:
    """A tag whose slot lies in the partition's own share of all the slots, so that even shards get even loads."""
    tags = (f"{{{namespace}:{partition}.{attempt}}}" for attempt in count())
    return next(tag for tag in tags if key_slot(tag.encode()) * partitions // REDIS_CLUSTER_HASH_SLOTS == partition)


def _slots_at(url: str) -> Sequence[Any]:
    server = RedisServer.unchecked(url)
    try:
        with server.client() as client:
            ranges: Sequence[Any] = client.execute_command("CLUSTER", "SLOTS")
        return ranges
    finally:
        server.close()


def _address(node: Sequence[Any], usual_host: str) -> str:
    host = node[0].decode() if node[0] else usual_host
    return f"[{host}]:{node[1]}" if ":" in host and not host.startswith("[") else f"{host}:{node[1]}"
