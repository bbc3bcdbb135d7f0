"""The store in Redis hashes, and its sessions."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, cast

import msgpack

from stream_app.core.errors import FencedError, SetupError, WentBackError
from stream_app.storage.partitions import LIBRARY, STAGING, is_rating
from stream_app.storage.redis.server import Home, Homes, by_server, hashes_named
from stream_app.storage.store import FORMAT, OWNERS, Checkpoint, Key, Writes, owner_of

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

    def __init__(self, server: Home) -> None:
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
# KEYS: the hashes. ARGV: the packed commands.
_READ = """
local answers = {}
for number, command in ipairs(cmsgpack.unpack(ARGV[1])) do answers[number] = redis.call(unpack(command)) end
return answers
"""

# KEYS: the partition's fence, the checkpoints, the notices, and the hashes. ARGV: the partition, its checkpoint, the
# format, and the packed commands.
# The fence names the newest format that has been written. Earlier releases kept the number of commits there, and fail
# on anything else, so none of their workers writes after a migration.
# Redis does not undo a script that fails. A full server refuses only the first write, and a user without the right to
# a command is refused at its first use, so the first three writes change no row.
_COMMIT = """
local partition, commits, offset, format, commands = ARGV[1], ARGV[2], ARGV[3], ARGV[4], cmsgpack.unpack(ARGV[5])
if tonumber(string.match(redis.call("GET", KEYS[1]) or "", "^format (%d+)") or 0) > tonumber(format) then return -1 end
if string.match(redis.call("HGET", KEYS[2], partition) or "0", "%d+") + 1 ~= tonumber(commits) then return 0 end
redis.call("XADD", KEYS[3], "MAXLEN", 1, "*", "", partition)
redis.call("SET", KEYS[1], "format " .. format)
redis.call("HDEL", KEYS[2], "")
redis.call("HSET", KEYS[2], partition, commits .. " " .. offset)
for _, command in ipairs(commands) do redis.call(unpack(command)) end
return 1
"""


class RedisStore:
    """A `Store` in Redis hashes. Each row is in the home of the partition that writes it."""

    def __init__(self, homes: Homes) -> None:
        self._homes = homes
        self._main = homes.home(LIBRARY)
        self._notices = self._main.key("notices")  # a stream with the last commit's partition
        self.sessions = RedisSessionStore(self._main)

    @property
    def epoch(self) -> int:
        return self._homes.epoch

    def read(self, table: str, keys: Sequence[Key]) -> dict[Key, bytes]:
        found: dict[Key, bytes] = {}
        for home, wanted in self._placed(table, keys):
            calls = list(_calls(home, table, wanted))
            commands = [(b"HMGET", name, *map(_field, own)) for name, own in calls]
            with home.client() as client:
                if len(commands) == 1:
                    values = client.hmget(commands[0][1], commands[0][2:])
                else:
                    names = {name for name, _ in calls}
                    values = chain.from_iterable(client.eval(_READ, len(names), *names, _packed(commands)))
            rows = zip(chain.from_iterable(own for _, own in calls), values, strict=True)
            found |= {key: value for key, value in rows if value is not None}
        return found

    def scan(self, table: str, groups: Sequence[int] | None = None) -> dict[Key, bytes]:
        found: dict[Any, bytes] = {}
        homes = self._homes.homes() if table in OWNERS else [self._main]
        if groups is None:
            for home in homes:
                with home.client() as client:
                    rows = client.hscan_iter(home.key("rows", table), count=ROWS_PER_SCAN)
                    found |= {_key(field): value for field, value in rows}
            return found
        is_anywhere = OWNERS.get(table) == "member"
        for home, own in [(home, groups) for home in homes] if is_anywhere else self._placed(table, groups):
            with home.client() as client, client.pipeline(transaction=False) as calls:
                for group in own:
                    calls.hgetall(home.key("rows", table, group))
                answers = zip(own, calls.execute(), strict=True)
            found |= {(group, _key(field)): value for group, rows in answers for field, value in rows.items()}
        return found

    def checkpoints(self, of: int | None = None) -> dict[int, Checkpoint]:
        rows = hashes_named(self._homes.homes() if of is None else [self._homes.home(of)], "checkpoints")
        return {int(partition): Checkpoint(*map(int, value.split())) for partition, value in rows.items()}

    def commit(self, partition: int, checkpoint: Checkpoint, writes: Writes) -> None:
        home = self._homes.home(partition)
        commands: list[Sequence[bytes]] = []
        for table, rows in writes.items():
            assert all(own.key() == home.key() for own, _ in self._placed(table, [*rows])), f"{table} has another owner"
            for name, own in _calls(home, table, [key for key, value in rows.items() if value is not None]):
                command = [b"HSET", name]
                for key in own:
                    command += _field(key), cast("bytes", rows[key])
                commands.append(command)
            for name, own in _calls(home, table, [key for key, value in rows.items() if value is None]):
                commands.append((b"HDEL", name, *map(_field, own)))
        keys = (
            home.key("commits", partition),
            home.key("checkpoints"),
            home.key("notices"),
            *{each[1] for each in commands},
        )
        self._wait_for_other_shards(home, partition)
        with home.pipeline() as calls:
            if checkpoint.epoch != self.epoch:
                raise WentBackError
            # Other commits can be learned again from the log, unless only replicas keep what it has then let go.
            is_awaited = partition == STAGING or home.server.primary.least_replicas
            checks = home.server.replica_checks() if is_awaited else []
            calls.eval(_COMMIT, len(keys), *keys, partition, *checkpoint[:2], FORMAT, _packed(commands))
            for check in checks:
                check.send(calls)
            outcome, *answers = calls.execute()
        if outcome < 0:
            raise SetupError("a newer Eyeful has migrated the library; upgrade this worker")
        if not outcome:
            raise FencedError(partition)
        for check, answer in zip(checks, answers, strict=True):
            check.confirm(answer)
        if home.key() != self._main.key():
            with self._main.client() as client:
                client.xadd(self._notices, {"": partition}, maxlen=1, approximate=False)

    def newest_commit(self, seen: bytes, timeout: float) -> bytes:
        """A mark of the newest commit. It waits so many seconds for another than `seen`."""
        with self._main.client() as client:
            found = client.xread({self._notices: seen}, block=round(timeout * 1000))
            # After a restart, the stream may be behind what was seen.
            notices = found[0][1] if found else client.xrange(self._notices)
        return notices[-1][0] if notices else b"0"

    def close(self) -> None:
        self._homes.close()

    def _wait_for_other_shards(self, own: Home, partition: int) -> None:
        """Waits until what a commit was made from is replicated. Else a failover could take that back, and not this.

        A rating partition learns only from its own rows and from the first home's.
        """
        for home, *_ in by_server([self._main] if is_rating(partition) else self._homes.homes()):
            if home.server is not own.server:
                with home.pipeline() as calls:
                    calls.set(home.key("barrier"), "")  # WAIT covers all that came before a connection's last write.
                    checks = home.server.replica_checks()
                    for check in checks:
                        check.send(calls)
                    for check, answer in zip(checks, calls.execute()[1:], strict=True):
                        check.confirm(answer)

    def _placed(self, table: str, keys: Sequence[Any]) -> list[tuple[Home, Sequence[Any]]]:
        """The homes of these rows or groups, each with its own."""
        homes = self._homes.homes() if table in OWNERS else []
        if len(homes) < 2:
            return [(self._main, keys)] if keys else []
        placed = defaultdict(list)
        for key in keys:
            placed[1 + owner_of(table, key, len(homes) - 1)].append(key)
        return [(homes[place], own) for place, own in placed.items()]


def _calls(home: Home, table: str, keys: Sequence[Key]) -> Iterator[tuple[bytes, Sequence[Key]]]:
    """The hashes of these rows, each with as many of its keys as one call in a script can take."""
    groups: dict[int | None, Any] = {None: keys}
    if keys and isinstance(keys[0], tuple):
        groups = defaultdict(list)
        for pair in cast("Sequence[tuple[int, int]]", keys):
            groups[pair[0]].append(pair)
    name = home.key("rows", table).encode()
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
