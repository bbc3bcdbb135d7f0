"""The routes that list, name, merge and delete label codes, and take images out of them."""

from typing import Annotated

from litestar import delete, get, patch, post
from litestar.concurrency import sync_to_thread
from litestar.params import JSONBody, QueryParameter
from msgspec import Meta

from stream_app.core import clock
from stream_app.core.events import CodeDeleted, CodeNamed, CodesMerged, ImageExcluded
from stream_app.library.validation import Input
from stream_app.models.retrieval.feedback import LAST_CODE
from stream_app.search import codes
from workers.query.auth import READ_FOR_TOKENS
from workers.query.requests import AnyRequest, Cursor, Name, PageSize, Wait
from workers.query.worker import Worker

Number = Annotated[int, Meta(ge=1, le=LAST_CODE)]
NumberInUrl = Annotated[int, QueryParameter(ge=1, le=LAST_CODE)]


class NewName(Input, frozen=True):
    """A name for a label code. An empty name takes the code's name away."""

    code: Number
    name: Annotated[str, Meta(max_length=200)]


class NewMerge(Input, frozen=True):
    """A label code, and the one to merge it into."""

    code: Number
    into: Number


@get("/codes", opt=READ_FOR_TOKENS, sync_to_thread=True)
def list_codes(request: AnyRequest, worker: Worker, cursor: Cursor = None, n: PageSize = 100) -> codes.CodePage:
    """The label codes, each with its 100 most confident images."""
    return codes.codes(worker.replica, cursor, n, worker.visibility(request).asker)


@get("/codes/images", opt=READ_FOR_TOKENS, sync_to_thread=True)
def list_code_images(
    request: AnyRequest, worker: Worker, code: NumberInUrl, cursor: Cursor = None, n: PageSize = 100
) -> codes.CodeImagePage:
    """All the images of a code, the most confident first."""
    return codes.code_images(worker.replica, code, cursor, n, worker.visibility(request).asker)


@delete("/codes/images")
async def exclude_image(worker: Worker, code: NumberInUrl, image: Name, wait: Wait = False) -> None:
    """Takes an image out of a code. It stays out, whoever picks it later."""
    number = await sync_to_thread(codes.standing, worker.replica, code, "code")
    await sync_to_thread(worker.replica.catalog.required, image, live=False)
    await worker.publish([ImageExcluded(code=number, image=image)], wait)


@patch("/codes", status_code=204)
async def name_code(data: JSONBody[NewName], worker: Worker, wait: Wait = False) -> None:
    """Names a code. Codes with different names never merge by themselves."""
    code = await sync_to_thread(codes.standing, worker.replica, data.code, "code")
    await worker.publish([CodeNamed(code=code, name=data.name.strip(), time=clock.stamp())], wait)


@post("/codes/merges", status_code=204)
async def merge_codes(data: JSONBody[NewMerge], worker: Worker, wait: Wait = False) -> None:
    """Adds one code's confidences to another's. Its number then stands for the other."""
    code = await sync_to_thread(codes.standing, worker.replica, data.code, "code")
    into = await sync_to_thread(codes.standing, worker.replica, data.into, "into")
    await worker.publish([CodesMerged(code=code, into=into, time=clock.stamp())], wait)


@delete("/codes")
async def delete_code(worker: Worker, code: NumberInUrl, wait: Wait = False) -> None:
    """Deletes a code. Its images stay in the library."""
    number = await sync_to_thread(codes.standing, worker.replica, code, "code")
    await worker.publish([CodeDeleted(code=number, time=clock.stamp())], wait)


ROUTES = [list_codes, list_code_images, exclude_image, name_code, merge_codes, delete_code]
