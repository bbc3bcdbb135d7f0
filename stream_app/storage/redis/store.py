"""The store in Redis hashes, and its sessions."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, cast

import msgpack

from stream_app.core.errors import FencedError, WentBackError
from stream_app.storage.partitions import STAGING
from stream_app.storage.redis.server import RedisServer
from stream_app.storage.redis.sync import replica_checks
from stream_app.storage.store import Checkpoint, Key, Writes

# KEYS: the value's, and the sorted set of all their expiries, which only counts them.
_PUT = """
local value, replacing, milliseconds, now = unpack(ARGV)
if replacing ~= "" and redis.call("GET", KEYS[1]) ~= replacing then return false end
redis.call("SET", KEYS[1], value, "PX", milliseconds)
redis.call("ZREMRANGEBYSCORE", KEYS[2], 0, now)
return redis.call("ZADD", KEYS[2], now + milliseconds / 1000, KEYS[1]) >= 0
"""


class RedisSessionStore:
    """A `SessionStore` with an expiring key for each session."""

    def __init__(self, server: RedisServer) -> None:
        self._server = server
        self._expiries = server.key("expiries")

    def put(self, id_: str, value: bytes, seconds: float, replacing: bytes | None = None) -> bool:
        keys = [self._key(id_), self._expiries]
        milliseconds = max(1, round(seconds * 1000))
        with self._server.client() as client:
            return bool(client.eval(_PUT, len(keys), *keys, value, replacing or b"", milliseconds, time.time()))

    def get(self, id_: str) -> bytes | None:
        with self._server.client() as client:
            value: bytes | None = client.get(self._key(id_))
        return value

    def count(self) -> int:
        with self._server.client() as client:
            return int(client.zcount(self._expiries, time.time(), "+inf"))

    def _key(self, id_: str) -> str:
        return self._server.key("kept", id_)


ROWS_PER_SCAN = 10_000
ROWS_PER_CALL = 2000  # Lua unpacks 8,000 values at most.

# A commit touches a hash for each user. The client would take far longer over so many commands than a script does.
# ARGV: the packed commands.
_READ = """
local answers = {}
for number, command in ipairs(cmsgpack.unpack(ARGV[1])) do answers[number] = redis.call(unpack(command)) end
return answers
"""

# KEYS: the partition's number of commits, the checkpoints, and the notices. ARGV: the partition, its checkpoint, and
# the packed commands.
# Redis does not undo a script that fails. A full server refuses only the first write, and a user without the right to
# a command is refused at its first use, so the first three writes change no row.
_COMMIT = """
local partition, commits, offset, commands = ARGV[1], ARGV[2], ARGV[3], cmsgpack.unpack(ARGV[4])
if (redis.call("GET", KEYS[1]) or 0) + 1 ~= tonumber(commits) then return 0 end
redis.call("XADD", KEYS[3], "MAXLEN", 1, "*", "", partition)
redis.call("SET", KEYS[1], string.format("%d", commits - 1))
redis.call("HDEL", KEYS[2], "")
redis.call("HSET", KEYS[2], partition, commits .. " " .. offset)
redis.call("SET", KEYS[1], commits)
for _, command in ipairs(commands) do redis.call(unpack(command)) end
return 1
"""


class RedisStore:
    """A `Store` in Redis hashes."""

    def __init__(self, server: RedisServer) -> None:
        self._server = server
        self._checkpoints = server.key("checkpoints")
        self._notices = server.key("notices")  # a stream with the last commit's partition
        self.sessions = RedisSessionStore(server)

    @property
    def epoch(self) -> int:
        return self._server.primary.epoch

    def read(self, table: str, keys: Sequence[Key]) -> dict[Key, bytes]:
        if not keys:
            return {}
        calls = list(self._calls(table, keys))
        commands = [(b"HMGET", name, *map(_field, own)) for name, own in calls]
        with self._server.client() as client:
            if len(commands) == 1:
                values = client.hmget(commands[0][1], commands[0][2:])
            else:
                values = chain.from_iterable(client.eval(_READ, 0, _packed(commands)))
        rows = zip(chain.from_iterable(own for _, own in calls), values, strict=True)
        return {key: value for key, value in rows if value is not None}

    def scan(self, table: str, groups: Sequence[int] | None = None) -> dict[Key, bytes]:
        with self._server.client() as client, client.pipeline(transaction=False) as calls:
            if groups is None:
                rows = client.hscan_iter(self._hash(table, None), count=ROWS_PER_SCAN)
                return {_key(field): value for field, value in rows}
            for group in groups:
                calls.hgetall(self._hash(table, group))
            answers = zip(groups, calls.execute(), strict=True)
        found: dict[Any, bytes] = {
            (group, _key(field)): value for group, rows in answers for field, value in rows.items()
        }
        return found

    def checkpoints(self) -> dict[int, Checkpoint]:
        with self._server.client() as client:
            rows = client.hgetall(self._checkpoints)
        return {int(partition): Checkpoint(*map(int, value.split())) for partition, value in rows.items()}

    def commit(self, partition: int, checkpoint: Checkpoint, writes: Writes) -> None:
        commands: list[Sequence[bytes]] = []
        for table, rows in writes.items():
            for name, own in self._calls(table, [key for key, value in rows.items() if value is not None]):
                command = [b"HSET", name]
                for key in own:
                    command += _field(key), cast("bytes", rows[key])
                commands.append(command)
            for name, own in self._calls(table, [key for key, value in rows.items() if value is None]):
                commands.append((b"HDEL", name, *map(_field, own)))
        keys = self._server.key("commits", partition), self._checkpoints, self._notices
        with self._server.pipeline() as calls:
            if checkpoint.epoch != self.epoch:
                raise WentBackError
            # Other commits can be learned again from the log, which an archive does not go through.
            checks = replica_checks(self._server.primary) if partition == STAGING else []
            calls.eval(_COMMIT, len(keys), *keys, partition, checkpoint.commits, checkpoint.offset, _packed(commands))
            for check in checks:
                check.send(calls)
            is_committed, *answers = calls.execute()
        if not is_committed:
            raise FencedError(partition)
        for check, answer in zip(checks, answers, strict=True):
            check.confirm(answer)

    def newest_commit(self, seen: bytes, timeout: float) -> bytes:
        """A mark of the newest commit. It waits so many seconds for another than `seen`."""
        with self._server.client() as client:
            found = client.xread({self._notices: seen}, block=round(timeout * 1000))
            # After a restart, the stream may be behind what was seen.
            notices = found[0][1] if found else client.xrange(self._notices)
        return notices[-1][0] if notices else b"0"

    def close(self) -> None:
        self._server.close()

    def _hash(self, table: str, group: int | None) -> str:
        return self._server.key("rows", table) if group is None else self._server.key("rows", table, group)

    def _calls(self, table: str, keys: Sequence[Key]) -> Iterator[tuple[bytes, Sequence[Key]]]:
        """The hashes of these rows, each with as many of its keys as one call in a script can take."""
        groups: dict[int | None, Any] = {None: keys}
        if keys and isinstance(keys[0], tuple):
            groups = defaultdict(list)
            for pair in cast("Sequence[tuple[int, int]]", keys):
                groups[pair[0]].append(pair)
        name = self._hash(table, None).encode()
        for group, own in groups.items():
            for start in range(0, len(own), ROWS_PER_CALL):
                yield name if group is None else b"%b:%d" % (name, group), own[start : start + ROWS_PER_CALL]


def _packed(commands: Sequence[Sequence[bytes]]) -> bytes:
    """Commands as one argument of a script, since the client is slow over many. Redis's Lua has no binary type."""
    packed: bytes = msgpack.packb(commands, use_bin_type=False)
    return packed


def _field(key: Key) -> bytes:
    """A number stays bare, which Redis stores compactly. Text starts with a quote."""
    last = key[1] if isinstance(key, tuple) else key
    return b"'" + last.encode() if isinstance(last, str) else b"%d" % last


def _key(field: bytes) -> int | str:
    return field[1:].decode() if field.startswith(b"'") else int(field)
