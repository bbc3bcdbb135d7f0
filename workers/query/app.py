"""The HTTP application."""

from typing import Any

from litestar import Litestar, Router
from litestar.config.cors import CORSConfig
from litestar.datastructures import State
from litestar.di import Provide
from litestar.middleware import DefineMiddleware
from litestar.types import ASGIApp

from workers import web
from workers.query import openapi, problems
from workers.query.auth import Authentication, Keys, principal
from workers.query.budgets import Budgets
from workers.query.middleware import BodyBudget, traced
from workers.query.parameters import check_parameters
from workers.query.ranking_params import url_filter
from workers.query.requests import LARGEST_BODY, AnyRequest, JsonRequest
from workers.query.routes import (
    archive,
    codes,
    culling,
    events,
    health,
    holdout,
    images,
    library,
    lists,
    ratings,
    search,
    sorting,
    status,
    taste,
    tokens,
)
from workers.query.threads import refresh_first, use_urgent_threads
from workers.query.tokens import Tokens
from workers.query.worker import QueryWorker
from workers.web import reference

# A browser sends a token only when a page that has it says so, so any site may be let in.
ANY_SITE = CORSConfig(expose_headers=["Retry-After", "X-Request-Id"])


def create_app(worker: QueryWorker, keys: Keys) -> ASGIApp:
    """The application of a query worker: the API, the health checks and the web page."""
    parts = (
        status,
        images,
        library,
        ratings,
        taste,
        lists,
        sorting,
        culling,
        search,
        codes,
        events,
        archive,
        tokens,
        holdout,
    )

    async def begin(request: AnyRequest) -> None:
        await check_parameters(request)
        if principal(request):
            await worker.note_tokens()
        refresh_first(worker.replica)

    routers = [
        Router("/v1", route_handlers=each.ROUTES, tags=[each.__name__.rpartition(".")[2]], before_request=begin)
        for each in parts
    ]
    signer = Tokens(worker.library, keys.api_key) if keys.api_key else None
    return _app(
        worker,
        [
            *routers,
            Router("/", route_handlers=health.ROUTES, tags=["health"]),
            web.page,
            reference.page,
            openapi.document,
        ],
        middleware=[DefineMiddleware(Authentication, keys=keys, tokens=signer, budgets=Budgets())],
        state=State({"tokens": signer}),
        cors_config=ANY_SITE if signer else None,
        openapi_config=openapi.config(),
    )


def create_health_app(worker: QueryWorker) -> ASGIApp:
    """The application of a process that only learns: health checks and metrics."""
    return _app(worker, [*health.ROUTES], openapi_config=None)


def _app(worker: QueryWorker, routes: list[Any], **settings: Any) -> ASGIApp:
    app = Litestar(
        routes,
        dependencies={
            "worker": Provide(lambda: worker, sync_to_thread=False),
            "which": Provide(url_filter, sync_to_thread=False),
        },
        exception_handlers={Exception: problems.answer},
        response_headers={"X-Content-Type-Options": "nosniff"},
        request_class=JsonRequest,
        request_max_body_size=LARGEST_BODY,
        logging_config=None,
        on_startup=[use_urgent_threads],
        **settings,
    )
    return traced(BodyBudget(app), worker.metrics)
