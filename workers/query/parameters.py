"""The check of a URL's parameters against those that its handler declares."""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from urllib.parse import parse_qsl

from litestar.handlers import BaseRouteHandler

from stream_app.core.errors import InvalidInputError
from workers.query.auth import check_user
from workers.query.requests import AnyRequest

WRITES = {"POST", "PUT", "PATCH", "DELETE"}
LONGEST_QUOTE = 100


@dataclass(frozen=True, kw_only=True)
class Declared:
    """The names of a handler's query parameters, and those among them that take a list."""

    names: frozenset[str]
    repeatable: frozenset[str]


async def check_parameters(request: AnyRequest) -> None:
    """Refuses a parameter that is unknown, empty or repeated, as the handler would ignore it without a word."""
    query = request.scope["query_string"]
    if not query:
        return
    declared = _declared(request.route_handler)
    # A client may send `wait` with every call that has a body, whether or not it publishes anything.
    known = declared.names | {"wait"} if request.method in WRITES else declared.names
    given = parse_qsl(query.decode("latin-1"), keep_blank_values=True)
    for name, times in Counter(name for name, _ in given).items():
        if name not in known:
            route = f"{request.method} {request.scope['path']}"
            takes = ", ".join(sorted(known)) or "none"
            raise InvalidInputError(f"{name[:LONGEST_QUOTE]}: {route} has no such URL parameter; it takes {takes}")
        if times > 1 and name not in declared.repeatable:
            raise InvalidInputError(f"{name}: it is given {times} times; make one request for each")
    for name, value in given:
        if not value and name != "cursor":  # An empty cursor is the first page.
            raise InvalidInputError(f"{name}: it is empty; give it a value, or leave it out")
    check_user(request, request.query_params.get("user"))


@cache
def _declared(handler: BaseRouteHandler) -> Declared:
    parameters = handler.create_kwargs_model(path_parameters={}).expected_query_params
    return Declared(
        names=frozenset(each.field_alias for each in parameters),
        repeatable=frozenset(each.field_alias for each in parameters if each.is_sequence),
    )
