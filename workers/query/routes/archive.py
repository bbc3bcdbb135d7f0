from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Annotated, Literal

import msgspec
from litestar import Response, get, post, put
from litestar.concurrency import sync_to_thread
from litestar.params import QueryParameter
from litestar.response import Stream

from stream_app import archive, clock
from stream_app.errors import InvalidInputError, NotFoundError
from stream_app.events import FileImported, ImageAdded, unpack_vector
from stream_app.files.archives import END
from stream_app.images.uploads import save_upload, upload_path
from stream_app.intake import Input
from stream_app.records import Record
from stream_app.storage.layout import IMPORTS
from workers.query.openapi import described
from workers.query.requests import Accepted, Batch, Call, Wait, json_body
from workers.query.worker import QueryWorker, Worker

JSON_LINES, BYTES = "application/jsonl", "application/octet-stream"
SHA_256 = "^[0-9a-f]{64}$"


class Import(Input, frozen=True):
    digest: Annotated[str, msgspec.Meta(pattern=SHA_256)]


class FirstImport(Record, frozen=True):
    time: datetime
    again: bool


class Upload(Record, frozen=True):
    digest: str


@get("/archive", media_type=JSON_LINES, operation_class=described())
async def export_facts(worker: Worker, part: Annotated[Literal["all", "ratings"], QueryParameter()] = "all") -> Stream:
    """The library's facts as JSON Lines, with all that was accepted before the call, and then an `end`."""
    await worker.until_learned(await sync_to_thread(worker.library.log.ends))
    export = archive.Export(worker.library)
    return Stream(_lines(export.facts() if part == "all" else export.ratings()), media_type=JSON_LINES)


@post("/archive", status_code=200, operation_class=described(Batch[archive.Fact]))
async def restore_facts(request: Call, worker: Worker, wait: Wait = False) -> Accepted:
    """Adds facts from an archive. One that the library already has changes nothing."""
    facts = await sync_to_thread(_accept, worker, await json_body(request, Batch[archive.Fact]))
    await worker.publish(facts, wait)
    return Accepted(len(facts))


@get("/uploads", media_type=BYTES, operation_class=described(), sync_to_thread=True)
def get_upload(worker: Worker, digest: Annotated[str, QueryParameter(pattern=SHA_256)]) -> Response[bytes]:
    """An uploaded file as it came, metadata and all."""
    try:
        return Response(upload_path(worker.uploads, digest).read_bytes(), media_type=BYTES)
    except FileNotFoundError:
        raise NotFoundError("digest: this worker has no such upload; check its --data folder") from None


@put("/uploads", operation_class=described())
async def put_upload(request: Call, worker: Worker) -> Upload:
    """Keeps the body as a file, for an image of an archive to name."""
    return Upload(await sync_to_thread(save_upload, worker.uploads, await request.body()))


@post("/imports", status_code=200, operation_class=described(Import))
async def begin_import(request: Call, worker: Worker) -> FirstImport:
    """When a file with this SHA-256 was first imported. Rows that take this time change nothing the second time."""
    digest = (await json_body(request, Import)).digest
    await worker.publish([event := FileImported(digest=digest, time=clock.stamp())], wait=True)
    first = (await sync_to_thread(IMPORTS.read, worker.library.store, [digest]))[digest]
    return FirstImport(clock.to_datetime(first), again=first != event.time)


def _lines(facts: Iterator[archive.Fact]) -> Iterator[bytes]:
    encode = msgspec.json.Encoder().encode_lines
    while some := list(islice(facts, 500)):
        yield encode(some)
    yield END + b"\n"


def _accept(worker: QueryWorker, facts: list[archive.Fact]) -> list[archive.Fact]:
    accepted, width = [], worker.width()
    for position, fact in enumerate(facts):
        try:
            accepted.append(archive.accept(fact, worker.library.settings.scale, width))
        except InvalidInputError as error:
            raise InvalidInputError(f"facts[{position}]: {error}") from error
        if isinstance(fact, ImageAdded) and fact.vector:
            width = len(unpack_vector(fact.vector))
    return accepted


ROUTES = [export_facts, restore_facts, get_upload, put_upload, begin_import]
