"""The log in Redis: a stream for each partition, whose entry ids are the offsets."""

from collections.abc import Sequence

from stream_app.storage.log import Entry, Message
from stream_app.storage.redis_server import RedisServer

# KEYS: the hash of ends, then each message's stream. ARGV: partition, events and payload for each message.
# The first write is the only one that a full server refuses, so the script runs whole or not at all.
_APPEND = """
local offsets = {}
for message = 1, #KEYS - 1 do
    local partition, events, payload = unpack(ARGV, 3 * message - 2, 3 * message)
    offsets[message] = redis.call("HINCRBY", KEYS[1], partition, events)
    redis.call("XADD", KEYS[message + 1], string.format("%d-0", offsets[message]), "", payload)
end
return offsets
"""


class RedisLog:
    def __init__(self, server: RedisServer) -> None:
        self._server, self._ends = server, server.key("log", "ends")
        with server.client() as client:
            self._append = client.register_script(_APPEND)

    def append(self, messages: Sequence[Message]) -> dict[int, int]:
        streams = [self._stream(message.partition) for message in messages]
        arguments = [part for partition, payload, events in messages for part in (partition, events, payload)]
        with self._server.client():
            offsets = self._append([self._ends, *streams], arguments)
        return {message.partition: offset for message, offset in zip(messages, offsets, strict=True)}

    def read(self, partition: int, after: int, limit: int, timeout: float) -> list[Entry]:
        stream = self._stream(partition)
        with self._server.client() as client:
            rows = client.xrange(stream, after + 1, after + limit)
            if not rows and (found := client.xread({stream: after}, count=1, block=round(timeout * 1000) or None)):
                [(_, rows)] = found
        return [Entry(int(id_.partition(b"-")[0]), fields[b""]) for id_, fields in rows]

    def ends(self) -> dict[int, int]:
        with self._server.client() as client:
            return {int(partition): int(end) for partition, end in client.hgetall(self._ends).items()}

    def trim(self, partition: int, through: int) -> None:
        with self._server.client() as client:
            client.xtrim(self._stream(partition), minid=through + 1, approximate=False)

    def close(self) -> None:
        self._server.close()

    def _stream(self, partition: int) -> str:
        return self._server.key("log", partition)
