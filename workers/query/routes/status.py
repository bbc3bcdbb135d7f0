from litestar import get
from msgspec.structs import asdict

from stream_app.progress import Progress, progress
from workers.query.openapi import described
from workers.query.worker import Worker


class Status(Progress, frozen=True, kw_only=True):
    indexing: int
    skipped: int
    encoder: str
    scale: str


@get("/status", operation_class=described(), sync_to_thread=True)
def get_status(worker: Worker) -> Status:
    """Counts, and three gauges that are 0 at rest: `lag` until every accepted event is learned and visible
    here, `fitting` until the M step has covered it too, and `indexing` until the folders are fully read.
    """
    indexer, settings = worker.indexer, worker.library.settings
    return Status(
        indexing=indexer.remaining if indexer else 0,
        skipped=len(indexer.skipped) if indexer else 0,
        encoder=settings.encoder,
        scale=str(settings.scale),
        **asdict(progress(worker.replica)),
    )


ROUTES = [get_status]
