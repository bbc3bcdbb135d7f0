"""The routes that sort a library out: the best images, the worst, and the duplicates."""

from typing import Annotated

from litestar import post
from litestar.params import JSONBody
from msgspec import Meta

from stream_app.photos.best import Best, best
from stream_app.photos.cleanup import Worst, worst
from stream_app.photos.duplicates import Duplicates, duplicates
from workers.query.auth import FOR_ALL_READERS, READ_FOR_TOKENS
from workers.query.ranking_params import FilterParams, RankingParams, ResultParams
from workers.query.requests import PAGE, AnyRequest, Count
from workers.query.worker import Worker


class BestRequest(RankingParams, frozen=True, kw_only=True):
    """A request for the best images. With a `text`, they must fit it as in a search."""

    text: Annotated[str, Meta(min_length=1, max_length=1000)] | None = None
    variety: Annotated[float, Meta(ge=0, le=100)] = 1.0
    n: Count = PAGE


class WorstRequest(ResultParams, frozen=True, kw_only=True):
    """A request for the worst images."""

    n: Count = PAGE


class DuplicatesRequest(FilterParams, frozen=True, kw_only=True):
    """A request for a page of duplicates. With `bursts`, the frames of a burst count too."""

    bursts: bool = False
    n: Count = PAGE
    cursor: str | None = None


@post("/best", opt=FOR_ALL_READERS, status_code=200, sync_to_thread=True)
def list_best(request: AnyRequest, data: JSONBody[BestRequest], worker: Worker) -> Best:
    """A varied choice of a user's best images, rated or not, with one frame of each burst."""
    visibility = worker.visibility(request)
    person = visibility.person(data)
    words = worker.words(data.text) if data.text else None
    page = best(worker.scorer, person, data.n, data.variety, visibility.filter(data), words)
    return visibility.including(page, data.include)


@post("/worst", opt=FOR_ALL_READERS, status_code=200, sync_to_thread=True)
def list_worst(request: AnyRequest, data: JSONBody[WorstRequest], worker: Worker) -> Worst:
    """The images that have most against them, each with its reasons. None that the user likes is among them."""
    visibility = worker.visibility(request)
    page = worst(worker.scorer, visibility.person(data), data.n, visibility.filter(data))
    return visibility.including(page, data.include)


@post("/duplicates", opt=READ_FOR_TOKENS, status_code=200, sync_to_thread=True)
def list_duplicates(request: AnyRequest, data: JSONBody[DuplicatesRequest], worker: Worker) -> Duplicates:
    """The copies and near copies among the photos, each set with the one to keep."""
    visibility = worker.visibility(request)
    person = visibility.person(data)
    wanted = visibility.filter(data)
    return duplicates(worker.scorer, worker.uploads.folder, person, data.n, data.bursts, wanted, data.cursor)


ROUTES = [list_best, list_worst, list_duplicates]
