"""The routes of the lists that are the same for everyone: the popular, the trending and the related images."""

from typing import Annotated

from litestar import get, post
from litestar.params import JSONBody, QueryParameter
from msgspec import Meta

from stream_app.feed.popular import PopularPage, popular
from stream_app.feed.related import related
from stream_app.library.validation import Id
from stream_app.models.feed.popularity import Measure
from workers.query.auth import FOR_ALL_READERS
from workers.query.ranking_params import CappedParams, CapText, Liked, UrlFilter
from workers.query.requests import PAGE, AnyRequest, Count, Cursor, Name, PageSize, converted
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


class RelatedRequest(TrendingRequest, frozen=True, kw_only=True):
    """A request for what an image's likers also chose. What a `user` has rated, liked or just seen is left out."""

    image: Id


@get("/popular", opt=FOR_ALL_READERS, sync_to_thread=True)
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


@post("/popular", opt=FOR_ALL_READERS, status_code=200, sync_to_thread=True)
def find_popular(request: AnyRequest, data: JSONBody[PopularRequest], worker: Worker) -> PopularPage:
    """The images with the most likes or high stars, as `GET /v1/popular` gives, for lists too long for a URL."""
    return _page(request, worker, data, data.measure())


@get("/trending", opt=FOR_ALL_READERS, sync_to_thread=True)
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


@post("/trending", opt=FOR_ALL_READERS, status_code=200, sync_to_thread=True)
def find_trending(request: AnyRequest, data: JSONBody[TrendingRequest], worker: Worker) -> PopularPage:
    """The images that are rising most, as `GET /v1/trending` gives, for lists too long for a URL."""
    return _page(request, worker, data, "rising")


@get("/related", opt=FOR_ALL_READERS, sync_to_thread=True)
def list_related(
    request: AnyRequest,
    worker: Worker,
    which: UrlFilter,
    image: Name,
    cap: CapText = None,
    n: PageSize = PAGE,
    cursor: Cursor = None,
) -> PopularPage:
    """What this image's likers and buyers also chose. It is empty until they have chosen something else."""
    asked = converted({**which, "image": image, "cap": cap, "n": n, "cursor": cursor}, RelatedRequest)
    return _related(request, worker, asked)


@post("/related", opt=FOR_ALL_READERS, status_code=200, sync_to_thread=True)
def find_related(request: AnyRequest, data: JSONBody[RelatedRequest], worker: Worker) -> PopularPage:
    """What this image's likers and buyers also chose, as `GET /v1/related` gives, for lists too long for a URL."""
    return _related(request, worker, data)


def _related(request: AnyRequest, worker: QueryWorker, asked: RelatedRequest) -> PopularPage:
    visibility = worker.visibility(request)
    visibility.check([asked.image])
    person, wanted = visibility.person(asked), visibility.filter(asked)
    page = related(worker.scorer, str(asked.image), asked.n, person, wanted, asked.cursor)
    return visibility.including(page, asked.include)


def _page(request: AnyRequest, worker: QueryWorker, asked: TrendingRequest, measure: Measure) -> PopularPage:
    visibility = worker.visibility(request)
    person = visibility.person(asked)
    page = popular(worker.scorer, person, asked.n, measure, visibility.filter(asked), asked.cursor)
    return visibility.including(page, asked.include)


ROUTES = [list_popular, find_popular, list_trending, find_trending, list_related, find_related]
