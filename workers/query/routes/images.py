from typing import Annotated

from litestar import delete, get, post
from litestar.concurrency import sync_to_thread
from litestar.params import QueryParameter

from stream_app import clock
from stream_app.errors import InvalidInputError
from stream_app.events import ImageAdded, ImageDeleted
from stream_app.images.uploads import save_upload
from stream_app.intake import LONGEST_ID, Input, NewImage, accept_images
from stream_app.queries import listings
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


class NewImages(Input, frozen=True):
    images: list[NewImage]


@post(
    "/images",
    status_code=200,
    operation_class=described(NewImages, {"file": {"type": "array", "items": FILE}}),
)
async def add_images(request: Call, worker: Worker, wait: Wait = False) -> Accepted:
    """Adds or replaces images, given as vectors or as files. A file's name is its id."""
    if is_multipart(request):
        files, _ = await form_body(request)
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


def _accept_files(worker: QueryWorker, files: list[tuple[str, bytes]]) -> list[ImageAdded]:
    names: set[str] = set()
    for name, _ in files:
        if name in names or not 0 < len(name) <= LONGEST_ID:
            raise InvalidInputError(
                f"file {name!r}: its name is its id; give each file its own, of 1 to {LONGEST_ID} characters"
            )
        names.add(name)
    vectors = [worker.encode_file(name, content) for name, content in files]
    return [
        ImageAdded(id=name, vector=vector, time=clock.stamp(), upload=save_upload(worker.uploads, content))
        for (name, content), vector in zip(files, vectors, strict=True)
    ]


ROUTES = [add_images, list_images, delete_image]
