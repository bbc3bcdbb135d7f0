"""On Redis one learner is active and the others stand by.

The lease only spares them from wasted work. It is the store's fence that keeps a stale learner from writing.
"""

import logging
from contextlib import suppress

from redis.exceptions import LockNotOwnedError, RedisError
from redis.lock import Lock

from stream_app.replica.follower import Replica
from stream_app.storage.redis.server import RedisServer
from workers.learner.loops import learning_loops
from workers.runtime.supervisor import StopToken, Supervisor

LEASE = 4.0

logger = logging.getLogger(__name__)


def take_turns(server: RedisServer, replica: Replica, supervisor: Supervisor, stop: StopToken) -> None:
    loops = learning_loops(replica)
    with server.client() as client:
        lease, active = client.lock(server.key("lease"), timeout=LEASE), False
        try:
            while stop.running():
                if not active and (active := lease.acquire(blocking=False)):
                    logger.info("This learner is now the active one")
                    supervisor.start(loops)
                elif active and not (active := _renewed(lease)):
                    logger.warning("This learner has lost its lease, and stands by")
                    supervisor.stop(loops)
                elif not active:
                    if stop.rounds == 1:
                        logger.info("Another learner is active; this one stands by")
                    replica.refresh()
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
