"""The routes for living with a library: looking through it, adding photos to it, and taking photos or a list away."""

import io
import secrets
from collections.abc import Iterator
from itertools import count
from pathlib import PurePosixPath
from typing import Annotated, Any

import numpy as np
from litestar import Response, get, post
from litestar.params import JSONBody, QueryParameter
from litestar.response import File, Stream
from msgspec import Meta

from stream_app.catalog.tables import vectors_in
from stream_app.core.errors import InvalidInputError, NotFoundError
from stream_app.core.events import ImageAdded
from stream_app.core.records import Record
from stream_app.images.uploads import digest
from stream_app.library.publishing import Receipt
from stream_app.library.validation import Id, Input, accept_id, accept_times
from stream_app.photos.best import scored_images
from stream_app.photos.browsing import Listing, Order, listing
from stream_app.ranking import listings
from stream_app.transfer.originals import files_of, safe_names, zipped
from stream_app.transfer.tables.spreadsheet import write_csv
from workers.query.auth import OPEN, READ_FOR_TOKENS, check_operator, principal
from workers.query.openapi import FILE, described
from workers.query.ranking_params import FilterParams, TasteParams
from workers.query.requests import LONGEST_BATCH, AnyRequest, Batch, Name, form_body, is_multipart
from workers.query.threads import run_on, upload_threads
from workers.query.worker import QueryWorker, Worker

TICKET_SECONDS = 60
ZIP = "application/zip"
CSV = "text/csv"

AsZip = Annotated[bool, QueryParameter(description="With false, a ticket for one image gives its file by itself")]


class ListingRequest(FilterParams, frozen=True, kw_only=True):
    """A request for `n` images from the place `offset` on. With a `text`, they must fit it as in a search."""

    order: Order = "newest"
    text: Annotated[str, Meta(min_length=1, max_length=1000)] | None = None
    hidden: bool = False
    offset: Annotated[int, Meta(ge=0, le=2**31)] = 0
    n: Annotated[int, Meta(ge=1, le=LONGEST_BATCH)] = 500


class ListRequest(TasteParams, frozen=True, kw_only=True):
    """The images to list, and whose ratings and scores to give."""

    images: Batch[Id]


class DownloadRequest(Input, frozen=True):
    """The images whose original files are wanted."""

    images: Batch[Id]


class Download(Record, frozen=True):
    """The `ticket` for a zip of so many `files`. The `missing` images are unknown, or have no file that can be read."""

    ticket: str
    files: int
    missing: int


class Received(Record, frozen=True):
    """The image that has an uploaded file. If it was not `added`, the library had it already, and it may be hidden."""

    image: str
    added: bool
    hidden: bool


@post("/listings", opt=READ_FOR_TOKENS, status_code=200, sync_to_thread=True)
def list_in_order(request: AnyRequest, data: JSONBody[ListingRequest], worker: Worker) -> Listing:
    """The images by when they were taken or added, or the user's best first, from any place in that order."""
    if data.hidden:
        check_operator(request, "hidden: it")
    visibility = worker.visibility(request)
    person = visibility.person(data)
    words = worker.words(data.text) if data.text else None
    stretch = slice(data.offset, data.offset + data.n)
    return listing(worker.scorer, person, data.order, stretch, visibility.filter(data), words, data.hidden)


@post("/lists", opt=READ_FOR_TOKENS, status_code=200, media_type=CSV, sync_to_thread=True)
def write_list(request: AnyRequest, data: JSONBody[ListRequest], worker: Worker) -> Response[bytes]:
    """The images as CSV, in the order asked, with the user's ratings and scores. Only the operator gets their paths."""
    return Response(_list(request, worker, data), media_type=CSV, headers=_saved_as("csv"))


@post("/downloads", status_code=200, sync_to_thread=True)
def prepare_download(data: JSONBody[DownloadRequest], worker: Worker) -> Download:
    """A ticket for the images' original files, metadata and all. It lasts a minute."""
    return _prepare(worker, list(dict.fromkeys(map(str, data.images))))


@get("/downloads", opt=OPEN, media_type=ZIP, sync_to_thread=True)
def download(worker: Worker, ticket: Name, zip: AsZip = True) -> Response[Any]:
    """The zip that a ticket stands for. It takes no key, as a browser can send none with a link."""
    keys = worker.library.store.sessions.get(_stored_name(worker, ticket))
    if keys is None:
        raise NotFoundError("ticket: it is wrong, or over a minute old; ask for the download again")
    files = files_of(worker.library.store, worker.uploads.folder, np.frombuffer(keys, "<u4").tolist())
    if not zip:
        if len(files) != 1:
            raise InvalidInputError(f"zip: the ticket stands for {len(files)} files; leave it out")
        [name], [path] = safe_names([*files]), files.values()
        return File(path, filename=name, media_type="application/octet-stream", headers={"Cache-Control": "no-store"})
    chunks, size = zipped(files)
    return Stream(chunks, media_type=ZIP, headers=_saved_as("zip") | {"Content-Length": str(size)})


@post("/photos", status_code=200, operation_class=described(form={"file": FILE}))
async def add_photo(
    request: AnyRequest,
    worker: Worker,
    name: Annotated[str | None, QueryParameter(description="The id to give it, in place of the file's name")] = None,
) -> Received:
    """Adds one file, unless the library has it. It replaces no image: an id that is taken gets a number."""
    files, options = await form_body(request) if is_multipart(request) else ([], {})
    if len(files) != 1 or options:
        raise InvalidInputError("body: send a form with one file and nothing else")
    [(own_name, content)] = files
    received, receipt = await run_on(upload_threads, _receive, worker, accept_id(name or own_name, "name"), content)
    if receipt:
        await worker.until_learned(receipt)
    return received


def _saved_as(suffix: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="photos.{suffix}"', "Cache-Control": "no-store"}


def _list(request: AnyRequest, worker: QueryWorker, asked: ListRequest) -> bytes:
    visibility = worker.visibility(request)
    withheld = visibility.withheld(asked.images)
    user_model = worker.scorer.user_model(visibility.person(asked))
    ids = [id_ for id_ in dict.fromkeys(map(str, asked.images)) if id_ not in withheld]
    with_paths = principal(request) is None
    images = [each for each in listings.look_up(worker.replica, ids, False, with_paths) if each]
    keys = np.array([worker.replica.catalog.keys[each.id] for each in images], np.int64)
    verdicts = scored_images(worker.scorer, user_model, keys) if images else []
    rows = (
        (image.id, image.path, image.taken, image.camera, verdict.rating, round(verdict.score, 2))
        for image, verdict in zip(images, verdicts, strict=True)
    )
    table = io.StringIO(newline="")
    write_csv(table, ("image", "path", "taken", "camera", "rating", "score"), rows)
    return table.getvalue().encode("utf-8-sig")


def _prepare(worker: QueryWorker, ids: list[str]) -> Download:
    keys = worker.replica.catalog.find_all(ids)
    files = files_of(worker.library.store, worker.uploads.folder, keys.tolist())
    if not files:
        raise NotFoundError("images: none of them has a file that can be read; check that their folders are there")
    ticket = secrets.token_urlsafe(32)
    worker.library.store.sessions.put(_stored_name(worker, ticket), keys.astype("<u4").tobytes(), TICKET_SECONDS)
    return Download(ticket, len(files), len(ids) - len(files))


def _stored_name(worker: QueryWorker, ticket: str) -> str:
    """Tickets are kept among the sessions, under a keyed hash, so that neither can be passed off as the other."""
    return worker.library.user_hash(f"download\0{ticket}")


def _receive(worker: QueryWorker, name: str, content: bytes) -> tuple[Received, Receipt | None]:
    file = digest(content)
    if held := _held(worker, file):
        return held, None
    event = worker.encode_file(name, content)
    with worker.uploads.settled():
        # Another request may have brought the file, or taken its name, while this one was encoding.
        if held := _held(worker, file):
            return held, None
        id_ = next(each for each in _numbered(name) if _is_free(worker, each, event))
        event = event.replace(id=accept_id(id_, "name"), hidden=False, **accept_times(None))
        return Received(id_, added=True, hidden=False), worker.uploads.add([(event, content)], worker.backlog)


def _held(worker: QueryWorker, file: str) -> Received | None:
    key = worker.digests.holder(file)
    if key is None:
        return None
    catalog = worker.replica.catalog
    return Received(catalog.ids[key], added=False, hidden=bool(catalog.hidden(np.array([key]))[0]))


def _numbered(name: str) -> Iterator[str]:
    suffix = PurePosixPath(name).suffix
    yield name
    for number in count(2):
        yield f"{name.removesuffix(suffix)} ({number}){suffix}"


def _is_free(worker: QueryWorker, id_: str, photo: ImageAdded) -> bool:
    """A deleted image keeps its ratings, so its id is free only for the same picture, which gets them back."""
    catalog = worker.replica.catalog
    key = catalog.keys.get(id_)
    if key is None:
        return True
    vector = vectors_in(worker.library.settings.space).get(worker.library.store, key)
    return catalog.find(id_) is None and vector == photo.vector


ROUTES = [list_in_order, write_list, prepare_download, download, add_photo]
