"""The API's reference at /docs: Swagger UI, served from its installed package so that it needs no internet."""

from importlib.metadata import distribution
from pathlib import Path

from litestar import Response, get
from litestar.exceptions import NotFoundException
from litestar.params import FromPath

from workers.query.auth import OPEN
from workers.web import HEADERS, MEDIA_TYPES

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

_SWAGGER = Path(str(distribution("swagger-ui-py").locate_file("swagger_ui/static")))
_FILES = {name: _SWAGGER / name for name in ("swagger-ui.css", "swagger-ui-bundle.js")}
_FILES[""] = Path(__file__).with_suffix(".html")


@get(["/docs", "/docs/{name:str}"], include_in_schema=False, opt=OPEN, sync_to_thread=False)
def page(name: FromPath[str] = "") -> Response[bytes]:
    """The reference page, or one of Swagger UI's files."""
    if name not in _FILES:
        raise NotFoundException
    headers = HEADERS | {"Content-Security-Policy": POLICY}
    return Response(_FILES[name].read_bytes(), media_type=MEDIA_TYPES[_FILES[name].suffix], headers=headers)
