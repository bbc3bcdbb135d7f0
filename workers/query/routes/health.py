from litestar import get

from stream_app.errors import UnavailableError
from stream_app.publishing import unlearned
from workers.query.openapi import described
from workers.query.worker import Worker


@get("/livez", status_code=204, opt={"open": True})
async def live() -> None:
    """The process answers. Needs no key."""


@get("/readyz", status_code=204, operation_class=described(), opt={"open": True}, sync_to_thread=True)
def ready(worker: Worker) -> None:
    """The log and the store answer, and none of this process's learners is failing. Needs no key."""
    try:
        unlearned(worker.library)
    except UnavailableError as error:
        raise UnavailableError("the log or the store is away; the service's log has the cause") from error
    if failing := worker.crew.failures():
        raise UnavailableError(f"failing: {', '.join(failing)}; the service's log has the cause")


ROUTES = [live, ready]
