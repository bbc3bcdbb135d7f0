"""The routes that sort a library out: the best images, the worst, and the duplicates."""

from typing import Annotated

from litestar import post
from litestar.concurrency import sync_to_thread
from msgspec import Meta

from stream_app.core.events import Query
from stream_app.photos.best import Best, best
from stream_app.photos.cleanup import Worst, worst
from stream_app.photos.duplicates import Duplicates, duplicates
from workers.query.auth import FOR_TOKENS
from workers.query.openapi import described
from workers.query.ranking_params import FilterParams, RankingParams
from workers.query.requests import PAGE, AnyRequest, Count, json_body
from workers.query.worker import Worker


class BestRequest(RankingParams, frozen=True, kw_only=True):
    """A request for the best images. With a `text`, they must show what it says."""

    text: Annotated[str, Meta(min_length=1, max_length=1000)] | None = None
    variety: Annotated[float, Meta(ge=0, le=100)] = 1.0
    n: Count = PAGE


class WorstRequest(FilterParams, frozen=True, kw_only=True):
    """A request for the worst images."""

    n: Count = PAGE


class DuplicatesRequest(FilterParams, frozen=True, kw_only=True):
    """A request for a page of duplicates. With `bursts`, the frames of a burst count too."""

    bursts: bool = False
    n: Count = PAGE
    cursor: str | None = None


@post("/best", opt=FOR_TOKENS, status_code=200, operation_class=described(BestRequest))
async def list_best(request: AnyRequest, worker: Worker) -> Best:
    """A varied choice of a user's best images, rated or not, with one frame of each burst."""
    asked = await json_body(request, BestRequest)

    def answer() -> Best:
        visibility = worker.visibility(request)
        person = visibility.person(asked)
        words = Query(text=asked.text, vector=worker.encode_text(asked.text)) if asked.text else None
        return best(worker.scorer, person, asked.n, asked.variety, visibility.filter(asked), words)

    return await sync_to_thread(answer)


@post("/worst", opt=FOR_TOKENS, status_code=200, operation_class=described(WorstRequest))
async def list_worst(request: AnyRequest, worker: Worker) -> Worst:
    """The images that have most against them, each with its reasons. None that the user likes is among them."""
    asked = await json_body(request, WorstRequest)

    def answer() -> Worst:
        visibility = worker.visibility(request)
        return worst(worker.scorer, visibility.person(asked), asked.n, visibility.filter(asked))

    return await sync_to_thread(answer)


@post("/duplicates", opt=FOR_TOKENS, status_code=200, operation_class=described(DuplicatesRequest))
async def list_duplicates(request: AnyRequest, worker: Worker) -> Duplicates:
    """The copies and near copies among the photos, each set with the one to keep."""
    asked = await json_body(request, DuplicatesRequest)

    def answer() -> Duplicates:
        visibility = worker.visibility(request)
        person = visibility.person(asked)
        wanted = visibility.filter(asked)
        return duplicates(worker.scorer, worker.uploads.folder, person, asked.n, asked.bursts, wanted, asked.cursor)

    return await sync_to_thread(answer)


ROUTES = [list_best, list_worst, list_duplicates]
