"""The bytes that an image, a rating and a user take in SQLite and in Redis: `python -m benchmarks.sizing`."""

import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np

from stream_app.evaluation.harness import Harness
from stream_app.opening import open_library
from stream_app.storage.memory import MemoryLog
from stream_app.storage.redis.server import RedisServer
from stream_app.storage.redis.store import RedisStore
from stream_app.storage.sqlite.store import SqliteStore
from stream_app.storage.store import Store
from tests.redis_server import Redis

IMAGES, WIDTH, USERS = 20_000, 768, 5_000


def measure(name: str, store: Store, size: Callable[[], int]) -> None:
    harness, random = Harness(open_library(MemoryLog(), store, "none")), np.random.default_rng(0)

    def cost(work: Callable[[], None], count: int) -> str:
        before = size()
        work()
        return f"{(size() - before) / count:,.0f}"

    def rate(group: str, users: int, each: int) -> None:
        harness.rate(
            (f"{group}-{user:08}", ids[i], 3) for user in range(users) for i in random.choice(IMAGES, each, False)
        )

    ids = [f"2026/holiday/IMG_{key:07}.jpg" for key in range(IMAGES)]
    image = cost(lambda: harness.add(random.standard_normal((IMAGES, WIDTH)), ids), IMAGES)
    user = cost(lambda: rate("visitor", USERS, 1), USERS)
    light, heavy = (cost(lambda n=n: rate(f"of{n}", 100_000 // n, n), 100_000) for n in (100, 1000))
    print(f"{name}: image {image}; user with one rating {user}; rating at 100 a user {light}, at 1,000 a user {heavy}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, closing(SqliteStore(Path(folder))) as store:

        def pages() -> int:
            store.fold()
            with closing(sqlite3.connect(Path(folder) / "store.db")) as sql:
                return int(
                    sql.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]
                )

        measure("SQLite", store, pages)
    with tempfile.TemporaryDirectory() as folder, Redis(folder) as redis:
        server = RedisServer.connect(redis.url, "sizing")
        measure("Redis", RedisStore(server), lambda: int(redis.client.info("memory")["used_memory"]))


if __name__ == "__main__":
    main()
