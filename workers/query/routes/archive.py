"""The routes that export a library, restore an archive and record imports."""

import secrets
import time
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Annotated, Literal

import msgspec
from litestar import Response, delete, get, post, put
from litestar.concurrency import sync_to_thread
from litestar.params import JSONBody, QueryParameter
from litestar.response import Stream

from stream_app.catalog.tables import IMPORTS
from stream_app.core import clock
from stream_app.core.errors import InvalidInputError, NotFoundError
from stream_app.core.events import FileImported
from stream_app.core.records import Record
from stream_app.images.uploads import upload_path
from stream_app.learners.status import until_at_rest
from stream_app.library.staging import Staging
from stream_app.library.validation import Input
from stream_app.transfer import exporting
from stream_app.transfer.archive_file import END
from stream_app.transfer.restoring import accept_facts
from workers.query.openapi import described
from workers.query.requests import Accepted, AnyRequest, Batch, Wait
from workers.query.threads import run_on, upload_threads
from workers.query.worker import QueryWorker, Worker

JSON_LINES = "application/jsonl"
BYTES = "application/octet-stream"
SHA_256 = "^[0-9a-f]{64}$"
LAST_RESTORE = 2**52

RestoreNumber = Annotated[
    int | None, QueryParameter(ge=0, le=LAST_RESTORE, description="A random number that names the restore")
]

Part = Literal["all", "ratings", "events"]


class Import(Input, frozen=True):
    """A file that is about to be imported, named by its SHA-256."""

    digest: Annotated[str, msgspec.Meta(pattern=SHA_256)]


class Seal(Input, frozen=True):
    """The end of a restore. `parts` is how many were sent."""

    restore: Annotated[int, msgspec.Meta(ge=0, le=LAST_RESTORE)]
    parts: Annotated[int, msgspec.Meta(ge=1)]


class FirstImport(Record, frozen=True):
    """When a file was first imported, and whether that was before this call."""

    time: datetime
    again: bool


class Upload(Record, frozen=True):
    """A stored file's SHA-256."""

    digest: str


@get("/archive", media_type=JSON_LINES)
async def export_facts(worker: Worker, part: Annotated[Part, QueryParameter()] = "all") -> Stream:
    """The library's facts as JSON Lines, with all that was accepted before the call, and then an `end`."""
    await worker.wait(until_at_rest(worker.replica))
    export = exporting.Export(worker.library, partial(_settle, worker))
    facts = {"all": export.facts, "ratings": export.ratings, "events": export.feedback}[part]
    return Stream(_lines(facts()), media_type=JSON_LINES)


@post("/archive", status_code=200)
async def stage_facts(
    data: JSONBody[Batch[exporting.Fact]],
    worker: Worker,
    restore: RestoreNumber = None,
    part: Annotated[int, QueryParameter(ge=0, description="Its place in the restore, from 0")] = 0,
    wait: Wait = False,
) -> Accepted:
    """Checks facts from an archive, and holds them until their `restore` is sealed. Without one, it adds them now.

    A fact that the library already has changes nothing, and an image that clashes with one of its own is refused.
    """
    number = secrets.randbelow(LAST_RESTORE) if restore is None else restore
    await sync_to_thread(_stage, worker, number, part, data)
    if restore is None:
        await _seal(worker, Seal(number, parts=1), wait)
    return Accepted(len(data))


@post("/restores", status_code=204)
async def seal_restore(data: JSONBody[Seal], worker: Worker, wait: Wait = False) -> None:
    """Adds all the parts of a restore to the library. `lag` counts them until they are learned."""
    await _seal(worker, data, wait)


@delete("/restores", sync_to_thread=True)
def abandon_restore(worker: Worker, restore: Annotated[int, QueryParameter(ge=0, le=LAST_RESTORE)]) -> None:
    """Drops the parts of a restore that has not been sealed."""
    Staging(worker.library.store).abandon(restore)


@get("/uploads", media_type=BYTES, sync_to_thread=True)
def get_upload(worker: Worker, digest: Annotated[str, QueryParameter(pattern=SHA_256)]) -> Response[bytes]:
    """An uploaded file as it came, metadata and all."""
    try:
        return Response(upload_path(worker.uploads.folder, digest).read_bytes(), media_type=BYTES)
    except FileNotFoundError:
        raise NotFoundError("digest: this worker has no such upload; check its --data folder") from None


@put("/uploads", operation_class=described(file=True))
async def put_upload(request: AnyRequest, worker: Worker, restore: RestoreNumber = None) -> Upload:
    """Keeps the body as a file, for an image of an archive to name."""
    if restore is not None:
        await sync_to_thread(Staging(worker.library.store).touch, restore)
    return Upload(await run_on(upload_threads, worker.uploads.save, await request.body()))


@post("/imports", status_code=200)
async def begin_import(data: JSONBody[Import], worker: Worker) -> FirstImport:
    """When a file with this SHA-256 was first imported. Send that as `imported`, with its ratings or vectors."""
    digest = data.digest
    event = FileImported(digest=digest, time=clock.stamp())
    await worker.publish([event], wait=True)
    first = (await sync_to_thread(IMPORTS.read, worker.library.store, [digest]))[digest]
    return FirstImport(clock.to_datetime(first), again=first != event.time)


def _lines(facts: Iterator[exporting.Fact]) -> Iterator[bytes]:
    encode = msgspec.json.Encoder().encode_lines
    while some := list(islice(facts, 500)):
        yield encode(some)
    yield END + b"\n"


def _settle(worker: QueryWorker) -> None:
    for _ in until_at_rest(worker.replica):
        time.sleep(0.01)


def _stage(worker: QueryWorker, number: int, part: int, facts: list[exporting.Fact]) -> None:
    staging = Staging(worker.library.store)
    restore = staging.restore(number)
    accepted, width = accept_facts(worker.library, facts, worker.width() or (restore.width if restore else None))
    staging.add(number, part, accepted, width)


async def _seal(worker: QueryWorker, asked: Seal, wait: bool) -> None:
    staging = Staging(worker.library.store)
    restore = await sync_to_thread(staging.restore, asked.restore)
    width = await sync_to_thread(worker.width)
    if restore and restore.width and width not in (None, restore.width):
        raise InvalidInputError(f"restore: its vectors have {restore.width} numbers and the library's have {width}")
    await sync_to_thread(staging.seal, asked.restore, asked.parts)
    if wait:
        await worker.wait(until_at_rest(worker.replica))


ROUTES = [export_facts, stage_facts, seal_restore, abandon_restore, get_upload, put_upload, begin_import]
