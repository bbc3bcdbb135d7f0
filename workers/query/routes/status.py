"""The routes that report on the service: its counts, its clock and the files that it skipped."""

import os
from datetime import datetime

from litestar import get
from msgspec.structs import asdict

from stream_app.core import clock
from stream_app.core.records import Record
from stream_app.learners.status import Accuracy, Progress, progress
from stream_app.users.holdout import Comparison, comparison
from stream_app.users.people import identity, profile_of
from workers.query.auth import FOR_ALL_READERS, principal
from workers.query.requests import AnyRequest, PageSize
from workers.query.threads import run_on, status_threads
from workers.query.visibility import Visibility
from workers.query.worker import QueryWorker, Worker


class Status(Progress, frozen=True, kw_only=True):
    """The library's counts and settings, and this worker's progress."""

    edition: int
    indexing: int
    skipped: int
    encoder: str
    width: int | None
    owner: str | None
    user: str | None
    failing: list[str]
    reads_text: bool
    scale: str
    time: datetime
    holdout: Comparison | None


class Time(Record, frozen=True):
    """The time on the service's clock."""

    time: datetime


class Skipped(Record, frozen=True):
    """A file that could not be read, and why."""

    file: str
    cause: str


class SkippedFiles(Record, frozen=True):
    """The files that could not be read."""

    files: list[Skipped]


@get("/status", opt=FOR_ALL_READERS)
async def get_status(request: AnyRequest, worker: Worker) -> Status:
    """Counts, and three gauges that are 0 at rest: `lag` until every accepted event is learned and visible
    here, `fitting` until the M step has covered it too, and `indexing` until the folders are fully read.
    A token's counts are its user's own.
    """
    return await run_on(status_threads, _status, worker, worker.visibility(request), principal(request))


def _status(worker: QueryWorker, visibility: Visibility, user: str | None) -> Status:
    indexer = worker.indexer
    settings = worker.library.settings
    counts = progress(worker.replica)
    if user is not None:
        counts = _for_a_token(counts, worker, visibility, user)
    owner = None
    if indexer and user is None:
        owner = next((rules.user for rules in indexer.folders.values()), None)
    return Status(
        edition=worker.replica.summary.edition,
        indexing=indexer.remaining if indexer else 0,
        skipped=len(indexer.skipped) if indexer else 0,
        encoder=settings.encoder,
        owner=owner,
        user=user,
        failing=list(worker.supervisor.failures()),
        width=worker.width(),
        reads_text=bool(worker.encoder and worker.encoder.reads_text),
        scale=str(settings.scale),
        time=clock.to_datetime(clock.stamp()),
        holdout=comparison(worker.library) if user is None else None,
        **asdict(counts),
    )


def _for_a_token(counts: Progress, worker: QueryWorker, visibility: Visibility, user: str) -> Progress:
    """The counts with the user's own in place of everyone's, which move with each thing that another person does."""
    _, profile = profile_of(worker.replica, identity(worker.library, user))
    return Progress(
        images=len(visibility.view.live_keys()),
        users=1,
        ratings=profile.ratings,
        codes=0,
        pending=profile.pending,
        dead_letters=0,
        events=profile.ratings + profile.unrated + profile.pending,
        lag=min(counts.lag, 1),
        fitting=min(counts.fitting, 1),
        error=Accuracy(rmse=None, tested=0, drifts=0, last_drift=None),
    )


@get("/time", opt=FOR_ALL_READERS, sync_to_thread=False)
def get_time() -> Time:
    """The service's clock, for a client to stamp its events by."""
    return Time(clock.to_datetime(clock.stamp()))


@get("/skipped", sync_to_thread=False)
def list_skipped(worker: Worker, n: PageSize = 1000) -> SkippedFiles:
    """The files in this worker's photo folders that could not be read."""
    skipped = sorted(dict(worker.indexer.skipped if worker.indexer else {}).items())[:n]
    return SkippedFiles([Skipped(os.fsencode(path).decode(errors="replace"), cause) for path, cause in skipped])


ROUTES = [get_status, get_time, list_skipped]
