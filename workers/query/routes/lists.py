"""The routes of the lists that are the same for everyone: the popular images, and the trending ones."""

from typing import Annotated

from litestar import get, post
from litestar.params import JSONBody, QueryParameter
from msgspec import Meta

from stream_app.feed.popular import PopularPage, popular
from stream_app.models.feed.popularity import Measure
from workers.query.auth import FOR_TOKENS
from workers.query.ranking_params import CappedParams, CapText, Liked, UrlFilter
from workers.query.requests import PAGE, AnyRequest, Count, Cursor, PageSize, converted
from workers.query.worker import QueryWorker, Worker

LATELY = "Whether a like's weight halves with each week of its age"


class TrendingRequest(CappedParams, frozen=True, kw_only=True):
    """A request for a page of trending images. What a `user` has rated, liked or just seen is left out."""

    n: Count = PAGE
    cursor: str | None = None


class PopularRequest(TrendingRequest, frozen=True, kw_only=True):
    """A request for a page of popular images. What a `user` has rated, liked or just seen is left out."""

    lately: Annotated[bool, Meta(description=LATELY)] = False

    def measure(self) -> Measure:
        return "lately" if self.lately else "ever"


@get("/popular", opt=FOR_TOKENS, sync_to_thread=True)
def list_popular(
    request: AnyRequest,
    worker: Worker,
    which: UrlFilter,
    lately: Annotated[bool, QueryParameter(description=LATELY)] = False,
    liked: Liked = None,
    cap: CapText = None,
    n: PageSize = PAGE,
    cursor: Cursor = None,
) -> PopularPage:
    """The images with the most likes or high stars."""
    asked = converted({"liked": liked, **which, "cap": cap, "lately": lately, "n": n, "cursor": cursor}, PopularRequest)
    return _page(request, worker, asked, asked.measure())


@post("/popular", opt=FOR_TOKENS, status_code=200, sync_to_thread=True)
def find_popular(request: AnyRequest, data: JSONBody[PopularRequest], worker: Worker) -> PopularPage:
    """The images with the most likes or high stars, as `GET /v1/popular` gives, for lists too long for a URL."""
    return _page(request, worker, data, data.measure())


@get("/trending", opt=FOR_TOKENS, sync_to_thread=True)
def list_trending(
    request: AnyRequest,
    worker: Worker,
    which: UrlFilter,
    liked: Liked = None,
    cap: CapText = None,
    n: PageSize = PAGE,
    cursor: Cursor = None,
) -> PopularPage:
    """The images whose likes or high stars are rising most against their own past."""
    return _page(
        request,
        worker,
        converted({"liked": liked, **which, "cap": cap, "n": n, "cursor": cursor}, TrendingRequest),
        "rising",
    )


@post("/trending", opt=FOR_TOKENS, status_code=200, sync_to_thread=True)
def find_trending(request: AnyRequest, data: JSONBody[TrendingRequest], worker: Worker) -> PopularPage:
    """The images that are rising most, as `GET /v1/trending` gives, for lists too long for a URL."""
    return _page(request, worker, data, "rising")


def _page(request: AnyRequest, worker: QueryWorker, asked: TrendingRequest, measure: Measure) -> PopularPage:
    visibility = worker.visibility(request)
    person = visibility.person(asked)
    return popular(worker.scorer, person, asked.n, measure, visibility.filter(asked), asked.cursor)


ROUTES = [list_popular, find_popular, list_trending, find_trending]
