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

from stream_app.catalog.replica import Replica
from stream_app.core.errors import SetupError
from stream_app.core.scale import Scale
from stream_app.encoders.encoder import Deferred, Encoder
from stream_app.library.publishing import BACKLOG
from stream_app.opening import DEFAULT_ENCODER, remembered_settings
from stream_app.photos.bursts import Photos
from stream_app.photos.stars import StarRules
from stream_app.search.sessions import MOST_SESSIONS
from stream_app.storage.store import Store
from stream_app.users.expiry import Expiry
from workers.indexer.index_requests import IndexRequests
from workers.indexer.indexer import Indexer, Watching
from workers.learner.loops import expire, index_texts, maintain_replica, remove_discarded
from workers.query.app import create_app, create_health_app
from workers.query.auth import Keys, is_loopback
from workers.query.connections import ConnectionLimits, LimitedProtocol, limit_unsent_bytes
from workers.query.worker import QueryWorker
from workers.runtime.encoders import encoder_for, keep_copy, name_of
from workers.runtime.heap import share_one_heap, shrink_when_idle
from workers.runtime.lockfile import announce
from workers.runtime.supervisor import StopToken, Supervisor
from workers.setting import Setting

GRACE = 20  # seconds for the requests in flight at a signal
SHORTEST_KEY = 16

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Role:
    """What a process does. With no `port` it does not listen. A `brief` process serves one command and ends."""

    learns: bool
    answers: bool
    port: int | None
    host: str = "127.0.0.1"
    api_key: str | None = field(default=None, repr=False)
    read_key: str | None = field(default=None, repr=False)
    folders: Sequence[Path] = ()
    excluded: Sequence[str] = ()
    sets_owner: bool = False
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
    """The HTTP server of a process. With no `listener` it only waits to be stopped."""

    def __init__(self, app: ASGIApp, listener: socket.socket | None, limits: ConnectionLimits | None = None) -> None:
        protocol = partial(LimitedProtocol, limits=limits or ConnectionLimits())
        config = uvicorn.Config(
            app,
            http=cast("type[LimitedProtocol]", protocol),
            log_config=None,
            access_log=False,
            proxy_headers=False,  # Nothing here depends on the caller's address or scheme.
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=GRACE,
        )
        self._server = uvicorn.Server(config)
        self._listener = listener

    @property
    def address(self) -> str:
        """The URL at which this machine reaches the service, or "" if it does not listen."""
        if not self._listener:
            return ""
        host, port = self._listener.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        if ":" in host:
            host = f"[{host}]"
        return f"http://{host}:{port}"

    @property
    def has_started(self) -> bool:
        """Whether it has begun to answer."""
        return self._server.started

    def run(self) -> None:
        """Serves until a signal comes or `stop` is called."""
        if self._listener and not self._server.should_exit:
            self._server.run([self._listener])
        while not self._server.should_exit:
            time.sleep(0.1)

    def stop(self) -> None:
        """Makes `run` return. Any thread may call it."""
        self._server.should_exit = True


def serve(setting: Setting, role: Role) -> None:
    """Runs a process in this role until it is stopped."""
    with assembled(setting, role) as service:
        doing = f"at {service.address}" if service.address else "learning"
        logger.info("Eyeful is %s, with its library in %s", doing, setting.place)
        if not setting.redis:
            announce(setting.data, service.address)
        service.run()


@contextmanager
def assembled(setting: Setting, role: Role) -> Iterator[Service]:
    """A service with its library open and its background loops running, until the block ends."""
    if role.answers and len(role.api_key or "") < SHORTEST_KEY and not is_loopback(role.host):
        raise SetupError(
            f"--host {role.host} would open the library to the network; "
            f"set EYEFUL_API_KEY to a secret of {SHORTEST_KEY} characters or more"
        )
    if role.read_key and (len(role.read_key) < SHORTEST_KEY or role.api_key in (None, "", role.read_key)):
        raise SetupError(f"EYEFUL_READ_KEY needs {SHORTEST_KEY} characters or more, and another key in EYEFUL_API_KEY")
    for key in filter(None, (role.api_key, role.read_key)):
        from eyeful.conversation import check_key  # A service without a key need not load the client.

        check_key(key)
    if not (setting.redis or (role.learns and role.answers)):
        raise SetupError("workers that run apart need --redis; without it, run `eyeful serve`")
    share_one_heap()
    with ExitStack() as stack:
        backends = stack.enter_context(setting.open(role.creates))
        listener = None if role.port is None else stack.enter_context(_listen(role.host, role.port))
        # A new library is made only after this, so that a failed download does not tie it to the encoder.
        encoder = _encoder(backends.store, setting.data, role)

        _share_the_cores()
        library = backends.library(name_of(encoder), role.scale, encoder.split if encoder else 0)
        replica = Replica(library, setting.data, Photos)
        supervisor = Supervisor()
        if role.accept_loss:
            backends.accept_loss(replica)
        replica.library.check_log()
        loops = backends.learners(replica, supervisor) if role.learns else {}
        loops |= backends.followers(replica)
        loops |= {"upkeep": partial(maintain_replica, replica), "heap": shrink_when_idle}
        if role.answers:
            loops["words"] = partial(index_texts, replica)
        if role.expire_after:
            loops["expiry"] = partial(expire, replica.library, Expiry(role.expire_after, role.expire_prefix))
        indexer = None
        if encoder and role.answers:
            folders = dict.fromkeys(role.folders, StarRules(role.user, role.unstarred_low))
            requests = IndexRequests(setting.data, setting.namespace)
            uploads = setting.data / "uploads"
            indexer = Indexer(
                replica, encoder, folders, requests, uploads, _watching(role), role.excluded, role.sets_owner
            )
            loops["indexer"] = indexer.run
            if not role.brief:
                loops["measurer"] = indexer.measurer.run
        worker = QueryWorker(replica, encoder, setting.data, supervisor, indexer, role.backlog, role.sessions)
        if role.answers:
            loops["upload removal"] = partial(remove_discarded, worker.uploads)
        app = create_app(worker, Keys(role.api_key, role.read_key)) if role.answers else create_health_app(worker)
        service = Service(app, listener)
        if encoder and encoder.reads_text and role.answers and not role.brief:
            loops["text encoder"] = partial(_load_text_encoder, encoder, service)

        # What lives this long need not be searched for garbage, and the pauses shrink with the search.
        gc.freeze()
        supervisor.on_fatal = service.stop
        stack.enter_context(supervisor).start(loops)
        yield service


def _watching(role: Role) -> Watching:
    if role.brief:
        return "nothing"
    # Query workers may be many and on other machines, so each watches only what it is told to.
    return "remembered" if role.learns else "named"


def _encoder(store: Store, data: Path, role: Role) -> Encoder | None:
    settings = remembered_settings(store, None, role.scale)
    wanted = role.encoder or (settings.encoder if settings else DEFAULT_ENCODER)
    encoder = encoder_for(wanted, data)
    remembered_settings(store, name_of(encoder), None)
    if not encoder and role.folders:
        raise SetupError("--encoder none cannot read photos; leave the folders out, or choose an encoder")
    keep_copy(encoder, data)
    if isinstance(encoder, Deferred) and role.answers and not role.brief:
        return encoder_for(wanted, now=True)
    return encoder


def _load_text_encoder(encoder: Encoder, service: Service, stop: StopToken) -> None:
    """Spares the first search by text the wait. A service whose text encoder is damaged can still do all else."""
    while not service.has_started:
        if stop.wait(0.05):
            return
    try:
        encoder.encode_text("a photo")
    except SetupError as error:
        logger.warning("Searches by text will fail: %s", error)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SetupError(f"cannot listen on {host}:{port}: {error.strerror}; choose another --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    limit_unsent_bytes(listener)
    return listener


def _share_the_cores() -> None:
    """Limits threads and pauses, so that learning and answering do not keep each other waiting."""
    threadpool_limits(1)
    sys.setswitchinterval(0.001)
    # A batch makes many short-lived rows and no cycles, and each search for cycles stops every thread.
    gc.set_threshold(100_000, 50, 100)
