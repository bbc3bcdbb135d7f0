"""The routes that add, label, list and delete images, and serve their thumbnails."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from litestar import Response, delete, get, patch, post
from litestar.concurrency import sync_to_thread
from litestar.params import JSONBody, QueryParameter
from msgspec import Meta

from stream_app.catalog.field_index import Stored
from stream_app.catalog.tables import IMAGES, SOURCES
from stream_app.core.errors import InvalidInputError, NotFoundError, UnreadableImageError
from stream_app.core.events import ImageDeleted
from stream_app.core.limits import LONGEST_ID
from stream_app.core.records import Record
from stream_app.images.thumbnails import MEDIA_TYPE, crop, thumbnail
from stream_app.images.uploads import digest, upload_path
from stream_app.library.publishing import Receipt
from stream_app.library.validation import (
    Id,
    Input,
    LabelChanges,
    LabelInput,
    NewImage,
    NewLabels,
    Time,
    accept_encoder,
    accept_images,
    accept_labels,
    accept_times,
)
from stream_app.ranking import listings
from workers.query.auth import READ_FOR_TOKENS, THUMBNAIL_FOR_TOKENS, check_operator
from workers.query.openapi import FILE, described
from workers.query.ranking_params import Exclude, FilterParams, Folder, Tag, WhereText
from workers.query.requests import (
    LONGEST_PAGE,
    Accepted,
    AnyRequest,
    Batch,
    Cursor,
    EventTime,
    Name,
    PageSize,
    Wait,
    converted,
    form_body,
    is_multipart,
    json_body,
)
from workers.query.threads import run_on, upload_threads
from workers.query.worker import QueryWorker, Worker

IdPrefix = Annotated[
    str | None,
    QueryParameter(description="Gives files the ids FOLDER/HASH/NAME, so that none replaces another of its name"),
]
Share = Annotated[float, QueryParameter(ge=0, le=1, description="From 0 at the left or top to 1 at the far edge")]


class NewImages(Input, frozen=True):
    """Images to add, as vectors.

    If `encoder` names what made the vectors, a library with another encoder refuses them.

    `imported` says that they are rows of a file, and when it was first imported; see `POST /v1/imports`.
    """

    images: Batch[NewImage]
    encoder: str | None = None
    imported: Time | None = None


class Relabelling(Input, frozen=True):
    """New tags and fields for images, and whether they are hidden."""

    images: Batch[NewLabels]


class Lookup(Input, frozen=True):
    """The images to look up, and whether to give their vectors and their shots."""

    images: Annotated[list[Id], Meta(max_length=LONGEST_PAGE)]
    vector: bool = False
    shot: bool = False


class Found(Record, frozen=True):
    """The images in the order asked, with null for one that is not in the library."""

    images: list[listings.ListedImage | None]


class FieldTypes(Record, frozen=True):
    """The fields by name, with their types."""

    fields: dict[str, Stored]


@post(
    "/images",
    status_code=200,
    operation_class=described(NewImages, {"file": {"type": "array", "items": FILE}, "options": {"type": "string"}}),
)
async def add_images(
    request: AnyRequest,
    worker: Worker,
    wait: Wait = False,
    folder: IdPrefix = None,
    id: Name | None = None,
    time: EventTime = None,
) -> Accepted:
    """Adds or replaces images, as vectors or as files. A file's name is its id, but for `folder` or `id`.

    A form's `options` are labels for all its files, as JSON: `tags`, `fields`, `hidden` and so on.
    """
    if is_multipart(request):
        files, options = await form_body(request)
        labels = _labels_in(options)
        files = [(id or name, content) for name, content in files]
        if folder:
            files = [(f"{folder}/{digest(content)[:12]}/{name}", content) for name, content in files]
        receipt = await run_on(upload_threads, _add_files, worker, files, labels, time)
        if wait:
            await worker.until_learned(receipt)
        return Accepted(len(files))

    if folder or id:
        raise InvalidInputError(f"{'folder' if folder else 'id'}: it names uploaded files; in JSON, give each id whole")
    asked = await json_body(request, NewImages)
    width = await sync_to_thread(worker.width)
    images = asked.images
    accept_encoder(asked.encoder, worker.library.settings.encoder, "encoder")
    await worker.publish(await sync_to_thread(accept_images, images, width, asked.imported), wait or width is None)
    if width is None:
        # Two first batches may race to fix the width. The learner drops the loser, who must be told.
        accept_images(images[:1], await sync_to_thread(worker.width))
    return Accepted(len(images))


@patch("/images")
async def label_images(data: JSONBody[Relabelling], worker: Worker, wait: Wait = False) -> Accepted:
    """Sets tags and fields, and hides or shows images. Those of an image that has not arrived wait until it does."""
    images = data.images
    await worker.publish(accept_images(images, None), wait)
    return Accepted(len(images))


@get("/images", opt=READ_FOR_TOKENS, sync_to_thread=True)
def list_images(
    request: AnyRequest,
    worker: Worker,
    image: Annotated[str | None, QueryParameter(name="id", description="Give only this image")] = None,
    vector: Annotated[bool, QueryParameter(description="Give the vectors too")] = False,
    files: Annotated[bool, QueryParameter(description="Give each file's path and digest too")] = False,
    hidden: Annotated[bool, QueryParameter(description="List the hidden images instead of the others")] = False,
    user: Name | None = None,
    tag: Tag = None,
    folder: Folder = None,
    exclude: Exclude = None,
    where: WhereText = None,
    cursor: Cursor = None,
    n: PageSize = 500,
) -> listings.ImagePage:
    """The images, in the order of their arrival."""
    if image is not None or vector or files or hidden:
        check_operator(request, "more than a plain listing")
    if image is not None:
        if tag or folder or exclude or where:
            raise InvalidInputError("id: it names one image, and takes no filter; leave one of the two out")
        [found] = listings.look_up(worker.replica, [image], vector, files)
        if not found:
            raise NotFoundError(f"id: {image!r} is not in the library; leave id out to list what is")
        return listings.ImagePage([found], None)
    which = {"user": user, "tags": tag, "folder": folder, "exclude": exclude, "where": where}
    visibility = worker.visibility(request)
    wanted = visibility.filter(converted(which, FilterParams))
    return visibility.with_readable_fields(listings.images(worker.replica, cursor, n, vector, files, hidden, wanted))


@get("/folders", sync_to_thread=True)
def list_folders(worker: Worker) -> listings.Folders:
    """The photo folders, each with the prefix of its photos' ids."""
    return listings.folders(worker.replica)


@get("/fields", sync_to_thread=True)
def list_fields(worker: Worker) -> FieldTypes:
    """The fields that images have, each with the type of most of its values."""
    with worker.replica.lock.read_lock():
        return FieldTypes(worker.replica.catalog.fields.types())


@post("/lookups", status_code=200, sync_to_thread=True)
def look_up_images(data: JSONBody[Lookup], worker: Worker) -> Found:
    """Images with their files, in the order asked. One that is not in the library is null."""
    ids = list(map(str, data.images))
    return Found(listings.look_up(worker.replica, ids, data.vector, True, data.shot))


@delete("/images")
async def delete_image(worker: Worker, id: Name, time: EventTime = None, wait: Wait = False) -> None:
    """Takes an image out of all answers and out of the models. Its ratings are kept, and so is a folder's file.

    An uploaded file is removed with its thumbnails, unless another image has the same.
    """
    await worker.publish([ImageDeleted(id=id, **accept_times(time))], wait)
    if wait:
        await sync_to_thread(worker.uploads.remove_discarded)


@get("/thumbnails", opt=THUMBNAIL_FOR_TOKENS, media_type=MEDIA_TYPE, sync_to_thread=True)
def get_thumbnail(
    request: AnyRequest,
    worker: Worker,
    id: Name,
    size: Annotated[Literal["small", "large"], QueryParameter()] = "small",
    hidden: Annotated[bool, QueryParameter(description="Give it even if the image is hidden")] = False,
) -> Response[bytes]:
    """An image as WebP, with 360 or 1,440 pixels at most on its shorter side, and no metadata."""
    if hidden:
        check_operator(request, "hidden: it")
    worker.visibility(request).check([id])
    file, known = _file_of(worker, id, hidden)
    headers = {"ETag": f'"{known[:32]}-{size}"', "Cache-Control": "private, max-age=60"}
    if headers["ETag"] in request.headers.get("if-none-match", ""):
        return Response(b"", status_code=304, headers=headers, media_type=MEDIA_TYPE)
    try:
        return Response(
            thumbnail(worker.uploads.thumbnails, file, known, size, id), headers=headers, media_type=MEDIA_TYPE
        )
    except (OSError, UnreadableImageError) as error:
        raise NotFoundError(f"id: this worker cannot read the file of {id!r}; check that it is mounted") from error


@get("/crops", media_type=MEDIA_TYPE, sync_to_thread=True)
def get_crop(
    worker: Worker, id: Name, x: Share = 0.5, y: Share = 0.5, side: Annotated[int, QueryParameter(ge=1, le=2048)] = 512
) -> Response[bytes]:
    """A square of an image at its own pixels, as lossless WebP with no metadata."""
    file, _ = _file_of(worker, id, even_if_hidden=False)
    try:
        content = crop(file, x, y, side, id)
    except (OSError, UnreadableImageError) as error:
        raise NotFoundError(f"id: this worker cannot read the file of {id!r}; check that it is mounted") from error
    return Response(content, headers={"Cache-Control": "private, max-age=60"}, media_type=MEDIA_TYPE)


def _labels_in(options: dict[str, Any]) -> LabelChanges:
    if unknown := options.keys() - set(LabelInput.__struct_fields__):
        raise InvalidInputError(f"{min(unknown)}: this form takes files, each with its name, and labels; see /docs")
    return accept_labels(converted(options, LabelInput, "form"))


def _add_files(
    worker: QueryWorker, files: list[tuple[str, bytes]], labels: LabelChanges, time: float | None
) -> Receipt:
    names: set[str] = set()
    for name, _ in files:
        if name in names or not 0 < len(name) <= LONGEST_ID:
            raise InvalidInputError(
                f"file {name!r}: its name is its id; give each file its own, of 1 to {LONGEST_ID} characters"
            )
        names.add(name)
    encoded = [(worker.encode_file(name, content), content) for name, content in files]
    times = accept_times(time)
    labelled = [(event.replace(**labels, **times), content) for event, content in encoded]
    return worker.uploads.add(labelled, worker.backlog)


def _file_of(worker: QueryWorker, id_: str, even_if_hidden: bool) -> tuple[Path, str]:
    """The image's file, and the digest of the content that was encoded."""
    key = worker.replica.catalog.find(id_)
    store = worker.library.store
    image = None if key is None else IMAGES.get(store, key)
    if image and image.labels.hidden and not even_if_hidden:
        raise NotFoundError(f"id: {id_!r} is hidden")
    if image and image.upload:
        return upload_path(worker.uploads.folder, image.upload), image.upload
    source = None if key is None else SOURCES.get(store, key)
    if source:
        return Path(os.fsdecode(source.path)), source.digest
    raise NotFoundError(f"id: the library has no pixels for {id_!r}; it is unknown, or came as a vector")


ROUTES = [
    add_images,
    label_images,
    list_images,
    list_folders,
    list_fields,
    look_up_images,
    delete_image,
    get_thumbnail,
    get_crop,
]
