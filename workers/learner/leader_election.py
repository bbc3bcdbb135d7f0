"""Learners on one Redis: one holds a lease and is active, and the others stand by and watch its commits.

The lease only spares them from wasted work. It is the store's fence that keeps a stale learner from writing.
"""

import logging
from contextlib import suppress

from redis.exceptions import LockNotOwnedError, RedisError
from redis.lock import Lock

from stream_app.catalog.replica import Replica
from stream_app.storage.redis.server import Home
from stream_app.storage.redis.store import RedisStore
from workers.learner.loops import learning_loops
from workers.runtime.supervisor import StopToken, Supervisor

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


LEASE = 4.0

logger = logging.getLogger(__name__)


def learn_while_leader(server: Home, replica: Replica, supervisor: Supervisor, stop: StopToken) -> None:
    """Competes for the lease, and runs the learning loops for as long as this process holds it."""
    loops = learning_loops(replica)
    with server.client() as client:
        lease = client.lock(server.key("lease"), timeout=LEASE)
        active = False
        try:
            while stop.running():
                if active:
                    active = _renewed(lease)
                    if not active:
                        logger.warning("This learner has lost its lease, and stands by")
                        supervisor.stop(loops)
                elif lease.acquire(blocking=False):
                    active = True
                    logger.info("This learner is now the active one")
                    supervisor.start(loops)
                elif stop.rounds == 1:
                    logger.info("Another learner is active; this one stands by")
                stop.wait(LEASE / 8)
        finally:
            supervisor.stop(loops)
            with suppress(RedisError):
                lease.release()


def _renewed(lease: Lock) -> bool:
    try:
        return bool(lease.reacquire())
    except LockNotOwnedError:
        return False
