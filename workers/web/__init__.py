"""The web page: static files that use only the public API. They hold no data, so they need no key."""

from pathlib import Path

from litestar import Response, get
from litestar.exceptions import NotFoundException
from litestar.params import FromPath

from workers.query.auth import OPEN

HEADERS = {
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
}
# Not the system's table, which on Windows may call JavaScript plain text.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

_FOLDER = Path(__file__).parent / "static"
_FILES = {f"/{path.relative_to(_FOLDER).as_posix()}": path for path in _FOLDER.rglob("*") if path.suffix in MEDIA_TYPES}


@get(["/", "/static/{name:path}"], include_in_schema=False, opt=OPEN, sync_to_thread=False)
def page(name: FromPath[str] = "/index.html") -> Response[bytes]:
    """The page, or one of its static files."""
    if name not in _FILES:
        raise NotFoundException
    return Response(_FILES[name].read_bytes(), media_type=MEDIA_TYPES[_FILES[name].suffix], headers=HEADERS)
