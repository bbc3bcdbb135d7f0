"""The open search sessions in Redis."""

import time

from stream_app.storage.redis.server import RedisServer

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
