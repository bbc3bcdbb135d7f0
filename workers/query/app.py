"""The HTTP application."""

from litestar import Litestar, Router
from litestar.di import Provide
from litestar.middleware import DefineMiddleware

from workers.query import openapi, problems
from workers.query.guard import Guard
from workers.query.requests import refuse_repeats
from workers.query.routes import codes, images, ratings, search, status, taste
from workers.query.worker import QueryWorker

LARGEST_BODY = 256 * 2**20


def create_app(worker: QueryWorker, api_key: str | None = None) -> Litestar:
    routes = [*status.ROUTES, *images.ROUTES, *ratings.ROUTES, *taste.ROUTES, *search.ROUTES, *codes.ROUTES]
    return Litestar(
        [Router("/v1", route_handlers=routes)],
        dependencies={"worker": Provide(lambda: worker, sync_to_thread=False)},
        middleware=[DefineMiddleware(Guard, api_key=api_key)],
        before_request=refuse_repeats,
        exception_handlers={Exception: problems.answer},
        response_headers={"X-Content-Type-Options": "nosniff"},
        request_max_body_size=LARGEST_BODY,
        openapi_config=openapi.config(),
        logging_config=None,
    )
