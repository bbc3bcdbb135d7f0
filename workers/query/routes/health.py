"""The routes for health checks and metrics."""

from litestar import Response, get
from prometheus_client import generate_latest

from stream_app.core.errors import UnavailableError
from stream_app.library.publishing import recently_unlearned
from workers.query.auth import FOR_THE_READ_KEY, OPEN
from workers.query.worker import Worker


@get("/livez", status_code=204, opt=OPEN)
async def live() -> None:
    """The liveness check: the process answers. Needs no key."""


@get("/readyz", status_code=204, opt=OPEN, sync_to_thread=True)
def ready(worker: Worker) -> None:
    """The readiness check: the log and the store answer, and no learner of this process is failing. Needs no key."""
    try:
        recently_unlearned(worker.library)
    except UnavailableError as error:
        raise UnavailableError("the log or the store is away; the service's log has the cause") from error
    failing = worker.supervisor.failures()
    if failing:
        raise UnavailableError(f"failing: {', '.join(failing)}; the service's log has the cause")


@get("/metrics", opt=FOR_THE_READ_KEY, media_type="text/plain", sync_to_thread=True)
def metrics(worker: Worker) -> Response[bytes]:
    """This process's metrics, in Prometheus's text format."""
    return Response(generate_latest(worker.metrics.registry), media_type="text/plain; version=0.0.4")


ROUTES = [live, ready, metrics]
