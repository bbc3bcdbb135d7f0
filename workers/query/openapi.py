"""The OpenAPI document. It adds the errors of every route, and the bodies that Litestar does not parse."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, cast

import msgspec
from litestar import get
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import (
    Components,
    OpenAPIMediaType,
    Operation,
    RequestBody,
    SecurityScheme,
)

from workers.query.auth import OPEN
from workers.query.problems import MEDIA_TYPE, Problem
from workers.query.requests import AnyRequest

FILE = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}


def config() -> OpenAPIConfig:
    """Litestar's settings for the document."""
    return OpenAPIConfig(
        title="Eyeful",
        version=version("eyeful"),
        render_plugins=[JsonRenderPlugin()],
        use_handler_docstrings=True,
        operation_id_creator=lambda handler, *_: handler.handler_name,
        components=Components(security_schemes={"key": SecurityScheme(type="http", scheme="bearer")}),
        security=[{}, {"key": []}],
    )


@get("/openapi.json", include_in_schema=False, opt=OPEN, sync_to_thread=False)
def document(request: AnyRequest) -> dict[str, Any]:
    """The OpenAPI document, as JSON."""
    whole = request.app.openapi_schema.to_schema()
    # Litestar's schemas of bodies lack their docstrings and nested limits, which msgspec's have.
    handlers = (each for route in request.app.routes for each in getattr(route, "route_handlers", ()))
    bodies = [data.raw for each in handlers if (data := each.parsed_fn_signature.parameters.get("data"))]
    _, schemas = msgspec.json.schema_components([Problem, *bodies], ref_template="#/components/schemas/{name}")
    whole["components"]["schemas"] |= schemas
    problem = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for operation in (each for path in whole["paths"].values() for each in path.values()):
        operation["responses"] = {code: each for code, each in operation["responses"].items() if code < "300"} | {
            "4XX": {"description": "Refused; nothing has changed", "content": problem},
            "503": {"description": "A backend is away or the backlog is full; send again", "content": problem},
        }
    return whole


def described(body: object = None, form: dict[str, Any] | None = None, *, file: bool = False) -> type[Operation]:
    """An operation that takes this JSON body, a form with these fields or a bare file, and reads it by itself."""
    content = {"application/json": _media(_inline_schema(body))} if body else {}
    if form:
        content["multipart/form-data"] = _media({"type": "object", "properties": form})
    if file:
        content["application/octet-stream"] = _media(FILE)

    @dataclass
    class Described(Operation):
        def __post_init__(self) -> None:
            self.request_body = RequestBody(content=content, required=True)

    return Described


def _media(schema: Any) -> OpenAPIMediaType:
    return OpenAPIMediaType(schema=cast("Any", schema))


def _inline_schema(shape: object) -> Any:
    (schema,), components = msgspec.json.schema_components([shape], ref_template="{name}")

    def inline(node: Any) -> Any:
        if isinstance(node, dict):
            if "$ref" in node:
                return inline(components[node["$ref"]])
            return {key: inline(value) for key, value in node.items() if key != "discriminator"}
        return [inline(item) for item in node] if isinstance(node, list) else node

    return inline(schema)
