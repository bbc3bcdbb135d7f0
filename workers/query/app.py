"""The HTTP application."""

from typing import Any

from litestar import Litestar, Router
from litestar.di import Provide
from litestar.middleware import DefineMiddleware

from workers import web
from workers.query import openapi, problems
from workers.query.guard import Guard
from workers.query.requests import refuse_repeats
from workers.query.routes import archive, codes, events, health, images, ratings, search, status, taste
from workers.query.worker import QueryWorker

LARGEST_BODY = 256 * 2**20


def create_app(worker: QueryWorker, api_key: str | None = None) -> Litestar:
    routes = [
        route for each in (status, images, ratings, taste, search, codes, events, archive) for route in each.ROUTES
    ]
    return _app(
        worker,
        [Router("/v1", route_handlers=routes), *health.ROUTES, web.page, openapi.document],
        middleware=[DefineMiddleware(Guard, api_key=api_key)],
        openapi_config=openapi.config(),
    )


def create_health_app(worker: QueryWorker) -> Litestar:
    """For a process that only learns."""
    return _app(worker, [*health.ROUTES], openapi_config=None)


def _app(worker: QueryWorker, routes: list[Any], **settings: Any) -> Litestar:
    return Litestar(
        routes,
        dependencies={"worker": Provide(lambda: worker, sync_to_thread=False)},
        before_request=refuse_repeats,
        exception_handlers={Exception: problems.answer},
        response_headers={"X-Content-Type-Options": "nosniff"},
        request_max_body_size=LARGEST_BODY,
        logging_config=None,
        **settings,
    )
