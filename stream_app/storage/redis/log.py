"""The log in Redis: a stream for each partition, whose entry ids are the offsets."""

import logging
from collections.abc import Mapping, Sequence

from stream_app.storage.log import POSSIBLE_LOSS, Entry, Message
from stream_app.storage.redis.server import Homes, hashes_named

# Each is under a megabyte. What is learned from them is one argument of a commit, and Redis takes 512 MB in one.
MESSAGES_PER_READ = 256

# KEYS: the hash of ends, then each message's stream. ARGV: partition, events and payload for each message.
# The first write is the only one that a full server refuses, so the script runs whole or not at all.
# An end moves only once its message is in, in case the user may not write to streams.
_APPEND = """
local offsets = {}
for message = 1, #KEYS - 1 do
    local partition, events, payload = unpack(ARGV, 3 * message - 2, 3 * message)
    local last = redis.call("HINCRBY", KEYS[1], partition, 0)
    redis.call("XADD", KEYS[message + 1], string.format("%d-0", last + events), "", payload)
    offsets[message] = redis.call("HINCRBY", KEYS[1], partition, events)
end
return offsets
"""

# KEYS: the hash of ends, and a partition's stream. ARGV: the partition, and an offset that the store has learned.
# A trimmed stream remembers its last id. An empty message takes the learner past what is lost.
_MEND = """
local partition, learned = ARGV[1], tonumber(ARGV[2])
local stated, last = tonumber(redis.call("HGET", KEYS[1], partition) or 0), 0
if redis.call("EXISTS", KEYS[2]) == 1 then
    local info = redis.call("XINFO", "STREAM", KEYS[2])
    for field = 1, #info, 2 do
        if info[field] == "last-generated-id" then last = tonumber(string.match(info[field + 1], "%d+")) end
    end
end
if stated == last and last >= learned then return 0 end
local offset = string.format("%d", math.max(stated, last, learned) + 1)
redis.call("HSET", KEYS[1], partition, offset)
redis.call("XADD", KEYS[2], offset .. "-0", "", "")
return 1
"""

# KEYS: a partition's stream, and the store's checkpoints. ARGV: the partition, and the last offset to forget.
# The caller may have read that offset before a failover that took the store back.
_TRIM = """
local checkpoint = redis.call("HGET", KEYS[2], ARGV[1])
local through = math.min(tonumber(ARGV[2]), tonumber(checkpoint and string.match(checkpoint, "%d+$") or ARGV[2]))
redis.call("XTRIM", KEYS[1], "MINID", string.format("%d", through + 1))
"""

logger = logging.getLogger(__name__)


class RedisLog:
    """A `Log` in Redis streams."""

    def __init__(self, homes: Homes) -> None:
        self._homes = homes

    def append(self, messages: Sequence[Message]) -> dict[int, int]:
        by_home: dict[str, list[Message]] = {}
        for message in messages:
            by_home.setdefault(self._homes.home(message.partition).key(), []).append(message)
        return {partition: offset for own in by_home.values() for partition, offset in self._append(own).items()}

    def _append(self, messages: Sequence[Message]) -> dict[int, int]:
        home = self._homes.home(messages[0].partition)
        streams = [home.key("log", message.partition) for message in messages]
        arguments = [part for each in messages for part in (each.partition, each.events, each.payload)]
        with home.pipeline() as calls:
            checks = [*filter(None, [home.server.sync]), *home.server.replica_checks()]
            calls.eval(_APPEND, 1 + len(streams), home.key("log", "ends"), *streams, *arguments)
            for check in checks:
                check.send(calls)
            offsets, *answers = calls.execute()
            for check, answer in zip(checks, answers, strict=True):
                check.confirm(answer)
        return {message.partition: offset for message, offset in zip(messages, offsets, strict=True)}

    def read(self, partition: int, after: int, limit: int, timeout: float) -> list[Entry]:
        home = self._homes.home(partition)
        stream = home.key("log", partition)
        with home.client() as client:
            rows = client.xrange(stream, after + 1, after + limit, MESSAGES_PER_READ)
            if not rows:
                found = client.xread({stream: after}, count=1, block=round(timeout * 1000) or None)
                if found:
                    [(_, rows)] = found
        return [Entry(int(id_.partition(b"-")[0]), fields[b""]) for id_, fields in rows]

    def ends(self) -> dict[int, int]:
        return {int(partition): int(end) for partition, end in hashes_named(self._homes.homes(), "log", "ends").items()}

    def trim(self, partition: int, through: int) -> None:
        home = self._homes.home(partition)
        with home.client() as client:
            client.eval(_TRIM, 2, home.key("log", partition), home.key("checkpoints"), partition, through)

    def mend(self, learned: Mapping[int, int]) -> None:
        """Makes a log that has lost keys go on from the store's offsets. It is safe beside running workers."""
        for partition, offset in learned.items():
            home = self._homes.home(partition)
            with home.client() as client:
                if client.eval(_MEND, 2, home.key("log", "ends"), home.key("log", partition), partition, offset):
                    logger.warning("Redis has lost keys of the log's partition %d. %s", partition, POSSIBLE_LOSS)

    def close(self) -> None:
        self._homes.close()
