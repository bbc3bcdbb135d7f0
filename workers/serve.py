"""`eyeful serve`: the learners, the indexer and a query worker in one process."""

import gc
import logging
import socket
import sys
from collections.abc import Sequence
from pathlib import Path

import platformdirs
import uvicorn
from threadpoolctl import threadpool_limits

from stream_app.errors import SetupError
from stream_app.images.encoders import load_encoder
from stream_app.library import DEFAULT_ENCODER, Library, remembered_settings
from stream_app.replica import Replica
from stream_app.taste.scale import Scale
from workers.embedded import embedded
from workers.indexer import Indexer
from workers.learner import learning_loops, running
from workers.query.app import create_app
from workers.query.guard import is_loopback
from workers.query.worker import QueryWorker

logger = logging.getLogger(__name__)


def serve(
    folders: Sequence[Path],
    *,
    data: Path,
    host: str,
    port: int,
    api_key: str | None,
    encoder_name: str | None,
    scale: Scale | None,
) -> None:
    if not api_key and not is_loopback(host):
        raise SetupError(f"--host {host} would open the library to the network; set EYEFUL_API_KEY first")
    with embedded(data) as (log, store), _listen(host, port) as listener:
        settings = remembered_settings(store, encoder_name, scale)
        encoder_name = settings.encoder if settings else encoder_name or DEFAULT_ENCODER
        # A new library is made only after this, so that a failed download does not tie it to the encoder.
        encoder = load_encoder(encoder_name, platformdirs.user_cache_path("eyeful"))
        if folders and not encoder:
            raise SetupError("--encoder none cannot read photos; leave the folders out, or choose an encoder")

        _share_the_cores()
        replica = Replica(Library.open(log, store, encoder_name, scale), scratch=data)
        loops, indexer = learning_loops(replica), None
        if encoder and folders:
            indexer = Indexer(replica, encoder, folders)
            loops["indexer"] = indexer.run
        app = create_app(QueryWorker(replica, encoder, data / "uploads", indexer), api_key)
        config = uvicorn.Config(app, log_config=None, access_log=False, ws="none", timeout_keep_alive=75)
        # What lives this long need not be searched for garbage, and the pauses shrink with the search.
        gc.freeze()
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        logger.info("Eyeful is at %s, with its library in %s", address, data)
        with running(loops):
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SetupError(f"cannot listen on {host}:{port}: {error.strerror}; choose another --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _share_the_cores() -> None:
    """Learning and answering run side by side, so neither may spread over every core or keep the other waiting."""
    threadpool_limits(1)
    sys.setswitchinterval(0.001)
