"""A process that learns, answers, or does both: `eyeful learn`, `eyeful query` and `eyeful serve`."""

import gc
import logging
import socket
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs
import uvicorn
from litestar import Litestar
from threadpoolctl import threadpool_limits

from stream_app.errors import SetupError
from stream_app.images.encoders import load_encoder
from stream_app.library import DEFAULT_ENCODER, remembered_settings
from stream_app.publishing import BACKLOG
from stream_app.replica import Replica
from stream_app.taste.scale import Scale
from workers.crew import Crew
from workers.indexer import Indexer
from workers.query.app import create_app, create_health_app
from workers.query.guard import is_loopback
from workers.query.worker import QueryWorker
from workers.setting import Setting

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Role:
    """What a process does. With no `port` it does not listen."""

    learns: bool
    answers: bool
    host: str
    port: int | None
    api_key: str | None = field(default=None, repr=False)
    folders: Sequence[Path] = ()
    encoder: str | None = None
    scale: Scale | None = None
    backlog: int = BACKLOG
    accept_loss: bool = False


def serve(setting: Setting, role: Role) -> None:
    if role.answers and not role.api_key and not is_loopback(role.host):
        raise SetupError(f"--host {role.host} would open the library to the network; set EYEFUL_API_KEY first")
    if not (setting.redis or (role.learns and role.answers)):
        raise SetupError("workers that run apart need --redis; without it, run `eyeful serve`")
    with ExitStack() as stack:
        backends = stack.enter_context(setting.open())
        listener = None if role.port is None else stack.enter_context(_listen(role.host, role.port))
        settings = remembered_settings(backends.store, role.encoder, role.scale)
        name = settings.encoder if settings else role.encoder or DEFAULT_ENCODER
        # A new library is made only after this, so that a failed download does not tie it to the encoder.
        encoder = load_encoder(name, platformdirs.user_cache_path("eyeful")) if role.answers else None
        if role.folders and not encoder:
            raise SetupError("--encoder none cannot read photos; leave the folders out, or choose an encoder")

        _share_the_cores()
        replica, crew = Replica(backends.library(name, role.scale), scratch=setting.data), Crew()
        if role.accept_loss:
            backends.mend(replica)
        replica.library.check_log()
        loops = backends.learners(replica, crew) if role.learns else {}
        indexer = Indexer(replica, encoder, role.folders) if encoder and role.folders else None
        if indexer:
            loops["indexer"] = indexer.run
        worker = QueryWorker(replica, encoder, setting.data, crew, indexer, role.backlog)
        app = create_app(worker, role.api_key) if role.answers else create_health_app(worker)

        # What lives this long need not be searched for garbage, and the pauses shrink with the search.
        gc.freeze()
        place = f"the namespace {setting.namespace}" if setting.redis else setting.data
        logger.info(
            "Eyeful is %s, with its library in %s", f"at {_address(listener)}" if listener else "learning", place
        )
        stack.enter_context(crew).start(loops)
        _stay(app, listener, crew)


def _stay(app: Litestar, listener: socket.socket | None, crew: Crew) -> None:
    """Until a signal, or a failure that needs an operator."""
    if listener is None:
        while not crew.fatal:
            time.sleep(0.1)
        return
    config = uvicorn.Config(app, log_config=None, access_log=False, ws="none", timeout_keep_alive=75)
    server = uvicorn.Server(config)
    crew.on_fatal = lambda: setattr(server, "should_exit", True)
    if not crew.fatal:
        server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SetupError(f"cannot listen on {host}:{port}: {error.strerror}; choose another --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def _share_the_cores() -> None:
    """Learning and answering run side by side, so neither may spread over every core or keep the other waiting."""
    threadpool_limits(1)
    sys.setswitchinterval(0.001)
