import os
from pathlib import Path
from typing import Annotated, Literal

from litestar import Response, delete, get, post
from litestar.concurrency import sync_to_thread
from litestar.params import QueryParameter

from stream_app import clock
from stream_app.errors import InvalidInputError, NotFoundError, UnreadableImageError
from stream_app.events import ImageAdded, ImageDeleted
from stream_app.images.thumbnails import MEDIA_TYPE, thumbnail
from stream_app.images.uploads import digest, save_upload, upload_path
from stream_app.intake import LONGEST_ID, Input, NewImage, accept_images
from stream_app.queries import listings
from stream_app.storage.layout import IMAGES, SOURCES
from workers.query.openapi import FILE, described
from workers.query.requests import (
    Accepted,
    Call,
    Cursor,
    Name,
    PageSize,
    Wait,
    form_body,
    is_multipart,
    json_body,
)
from workers.query.worker import QueryWorker, Worker

Folder = Annotated[
    str | None,
    QueryParameter(description="Gives files the ids FOLDER/HASH/NAME, so that none replaces another of its name"),
]


class NewImages(Input, frozen=True):
    images: list[NewImage]


@post(
    "/images",
    status_code=200,
    operation_class=described(NewImages, {"file": {"type": "array", "items": FILE}}),
)
async def add_images(request: Call, worker: Worker, wait: Wait = False, folder: Folder = None) -> Accepted:
    """Adds or replaces images, given as vectors or as files. A file's name is its id, unless `folder` is given."""
    if is_multipart(request):
        files, _ = await form_body(request)
        if folder:
            files = [(f"{folder}/{digest(content)[:12]}/{name}", content) for name, content in files]
        await worker.publish(await sync_to_thread(_accept_files, worker, files), wait)
        return Accepted(len(files))

    images, width = (await json_body(request, NewImages)).images, await sync_to_thread(worker.width)
    await worker.publish(await sync_to_thread(accept_images, images, width), wait or width is None)
    if width is None:
        # Two first batches may race to fix the width. The learner drops the loser, who must be told.
        accept_images(images[:1], await sync_to_thread(worker.width))
    return Accepted(len(images))


@get("/images", operation_class=described(), sync_to_thread=True)
def list_images(
    worker: Worker,
    image: Annotated[str | None, QueryParameter(name="id", description="Give only this image")] = None,
    vector: Annotated[bool, QueryParameter(description="Give the vectors too")] = False,
    cursor: Cursor = None,
    n: PageSize = 500,
) -> listings.ImagePage:
    """The images, in the order of their arrival."""
    if image is not None:
        return listings.one_image(worker.replica, image, vector)
    return listings.images(worker.replica, cursor, n, vector)


@delete("/images", operation_class=described())
async def delete_image(worker: Worker, id: Name, wait: Wait = False) -> None:
    """Hides an image and takes it out of the models. Its file and its ratings are kept."""
    await worker.publish([ImageDeleted(id=id, time=clock.stamp())], wait)


@get("/thumbnails", media_type=MEDIA_TYPE, operation_class=described(), sync_to_thread=True)
def get_thumbnail(
    request: Call, worker: Worker, id: Name, size: Annotated[Literal["small", "large"], QueryParameter()] = "small"
) -> Response[bytes]:
    """An image as WebP, with 360 or 1,440 pixels at most on its shorter side, and no metadata."""
    file, known = _file_of(worker, id)
    headers = {"ETag": f'"{known[:32]}-{size}"', "Cache-Control": "private, max-age=60"}
    if headers["ETag"] in request.headers.get("if-none-match", ""):
        return Response(b"", status_code=304, headers=headers, media_type=MEDIA_TYPE)
    try:
        return Response(thumbnail(worker.thumbnails, file, known, size), headers=headers, media_type=MEDIA_TYPE)
    except (OSError, UnreadableImageError) as error:
        raise NotFoundError(f"id: this worker cannot read the file of {id!r}; check that it is mounted") from error


def _accept_files(worker: QueryWorker, files: list[tuple[str, bytes]]) -> list[ImageAdded]:
    names: set[str] = set()
    for name, _ in files:
        if name in names or not 0 < len(name) <= LONGEST_ID:
            raise InvalidInputError(
                f"file {name!r}: its name is its id; give each file its own, of 1 to {LONGEST_ID} characters"
            )
        names.add(name)
    events = [worker.encode_file(name, content) for name, content in files]
    return [
        event.but(upload=save_upload(worker.uploads, content))
        for (_, content), event in zip(files, events, strict=True)
    ]


def _file_of(worker: QueryWorker, id_: str) -> tuple[Path, str]:
    """The image's file, and the digest of the content that was encoded."""
    worker.replica.refresh()
    key, store = worker.replica.catalog.find(id_), worker.library.store
    if key is not None and (image := IMAGES.get(store, key)) and image.upload:
        return upload_path(worker.uploads, image.upload), image.upload
    if key is not None and (source := SOURCES.get(store, key)):
        return Path(os.fsdecode(source.path)), source.digest
    raise NotFoundError(f"id: the library has no pixels for {id_!r}; it is unknown, or came as a vector")


ROUTES = [add_images, list_images, delete_image, get_thumbnail]
