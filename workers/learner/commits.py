"""The loop that tells a process of the commits that others make to Redis."""

from stream_app.catalog.replica import Replica
from stream_app.storage.redis.store import RedisStore
from workers.runtime.supervisor import StopToken

BLOCK = 0.5
QUIET = 0.05  # While nobody waits for a commit, it looks no more often than this.


def watch_commits(store: RedisStore, replica: Replica, stop: StopToken) -> None:
    seen = b"0"
    while stop.running():
        newest = store.newest_commit(seen, BLOCK)
        if newest != seen:
            seen = newest
            replica.learned.send()
            replica.waiters.sleep(QUIET)
