"""A process that learns, answers, or does both: `eyeful learn`, `eyeful query` and `eyeful serve`."""

import gc
import logging
import socket
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import cast

import uvicorn
from litestar.types import ASGIApp
from threadpoolctl import threadpool_limits

from eyeful.conversation import check_key
from stream_app.core.errors import SetupError
from stream_app.core.scale import Scale
from stream_app.encoders.encoder import Deferred, Encoder
from stream_app.ingest.publishing import BACKLOG
from stream_app.learning.ratings.expiry import Expiry
from stream_app.photos.stars import StarRules
from stream_app.queries.sessions import MOST_SESSIONS
from stream_app.replica.follower import Replica
from stream_app.state.library import DEFAULT_ENCODER, remembered_settings
from stream_app.storage.store import Store
from workers.indexer.index_requests import IndexRequests
from workers.indexer.indexer import Indexer
from workers.learner.loops import expire, remove_discarded, tend
from workers.query.app import create_app, create_health_app
from workers.query.auth import is_loopback
from workers.query.connections import ConnectionLimits, LimitedProtocol, limit_unsent_bytes
from workers.query.worker import QueryWorker
from workers.runtime.encoders import encoder_for, keep, name_of
from workers.runtime.heap import share_one_heap
from workers.runtime.lockfile import announce
from workers.runtime.supervisor import Supervisor
from workers.setting import Setting

GRACE = 20  # seconds for the requests in flight at a signal
SHORTEST_KEY = 16

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Role:
    """What a process does. With no `port` it does not listen. A `brief` one serves a single command."""

    learns: bool
    answers: bool
    port: int | None
    host: str = "127.0.0.1"
    api_key: str | None = field(default=None, repr=False)
    folders: Sequence[Path] = ()
    user: str = StarRules().user
    unstarred_low: bool | None = None
    encoder: str | None = None
    scale: Scale | None = None
    backlog: int = BACKLOG
    sessions: int = MOST_SESSIONS
    expire_after: float | None = None
    expire_prefix: str = ""
    accept_loss: bool = False
    brief: bool = False
    creates: bool = True


class Service:
    def __init__(self, app: ASGIApp, listener: socket.socket | None, limits: ConnectionLimits | None = None) -> None:
        protocol = partial(LimitedProtocol, limits=limits or ConnectionLimits())
        config = uvicorn.Config(
            app,
            http=cast("type[LimitedProtocol]", protocol),
            log_config=None,
            access_log=False,
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=GRACE,
        )
        self._server, self._listener = uvicorn.Server(config), listener

    @property
    def address(self) -> str:
        if not self._listener:
            return ""
        host, port = self._listener.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        return f"http://{f'[{host}]' if ':' in host else host}:{port}"

    def stay(self) -> None:
        """Until a signal, or `leave`."""
        if self._listener and not self._server.should_exit:
            self._server.run([self._listener])
        while not self._server.should_exit:
            time.sleep(0.1)

    def leave(self) -> None:
        self._server.should_exit = True


def serve(setting: Setting, role: Role) -> None:
    with assembled(setting, role) as service:
        doing, place = f"at {service.address}" if service.address else "learning", setting.place
        logger.info("Eyeful is %s, with its library in %s", doing, place)
        if not setting.redis:
            announce(setting.data, service.address)
        service.stay()


@contextmanager
def assembled(setting: Setting, role: Role) -> Iterator[Service]:
    """The loops run until the block ends."""
    if role.answers and len(role.api_key or "") < SHORTEST_KEY and not is_loopback(role.host):
        raise SetupError(
            f"--host {role.host} would open the library to the network; "
            f"set EYEFUL_API_KEY to a secret of {SHORTEST_KEY} characters or more"
        )
    if role.api_key:
        check_key(role.api_key)
    if not (setting.redis or (role.learns and role.answers)):
        raise SetupError("workers that run apart need --redis; without it, run `eyeful serve`")
    share_one_heap()
    with ExitStack() as stack:
        backends = stack.enter_context(setting.open(role.creates))
        listener = None if role.port is None else stack.enter_context(_listen(role.host, role.port))
        # A new library is made only after this, so that a failed download does not tie it to the encoder.
        encoder = _encoder(backends.store, setting.data, role)

        _share_the_cores()
        replica, supervisor = (
            Replica(backends.library(name_of(encoder), role.scale, encoder.split if encoder else 0), setting.data),
            Supervisor(),
        )
        if role.accept_loss:
            backends.mend(replica)
        replica.library.check_log()
        loops, indexer = backends.learners(replica, supervisor) if role.learns else {}, None
        loops["upkeep"] = partial(tend, replica)
        if role.expire_after:
            loops["expiry"] = partial(expire, replica.library, Expiry(role.expire_after, role.expire_prefix))
        if encoder and role.answers:
            folders = dict.fromkeys(role.folders, StarRules(role.user, role.unstarred_low))
            indexer = Indexer(replica, encoder, folders, IndexRequests(setting.data, setting.namespace))
            loops["indexer"] = indexer.run
        worker = QueryWorker(replica, encoder, setting.data, supervisor, indexer, role.backlog, role.sessions)
        if role.answers:
            loops["upload removal"] = partial(remove_discarded, worker.uploads)
        service = Service(create_app(worker, role.api_key) if role.answers else create_health_app(worker), listener)

        # What lives this long need not be searched for garbage, and the pauses shrink with the search.
        gc.freeze()
        supervisor.on_fatal = service.leave
        stack.enter_context(supervisor).start(loops)
        yield service


def _encoder(store: Store, data: Path, role: Role) -> Encoder | None:
    settings = remembered_settings(store, None, role.scale)
    wanted = role.encoder or (settings.encoder if settings else DEFAULT_ENCODER)
    encoder = encoder_for(wanted, data)
    remembered_settings(store, name_of(encoder), None)
    if not encoder and role.folders:
        raise SetupError("--encoder none cannot read photos; leave the folders out, or choose an encoder")
    keep(encoder, data)
    return (
        encoder_for(wanted, now=True) if isinstance(encoder, Deferred) and role.answers and not role.brief else encoder
    )


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SetupError(f"cannot listen on {host}:{port}: {error.strerror}; choose another --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    limit_unsent_bytes(listener)
    return listener


def _share_the_cores() -> None:
    """Learning and answering run side by side, so neither may spread over every core or keep the other waiting."""
    threadpool_limits(1)
    sys.setswitchinterval(0.0002)
    # A batch makes many short-lived rows and no cycles, and each search for cycles stops every thread.
    gc.set_threshold(100_000, 50, 100)
