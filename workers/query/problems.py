"""Errors as RFC 9457 problem details."""

import errno
import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from litestar import Request, Response
from litestar.exceptions import HTTPException, InternalServerException, ValidationException
from litestar.exceptions.http_exceptions import RequestEntityTooLarge

from stream_app.core.errors import InvalidInputError, NotFoundError, RefusedError, SetupError, UnavailableError
from stream_app.core.records import Record
from workers.query.middleware import client_left
from workers.query.requests import LARGEST_BODY
from workers.runtime.console import request_id

MEDIA_TYPE = "application/problem+json"
CLIENT_CLOSED_REQUEST = 499  # nginx's status for the log and the metrics; nobody receives it

logger = logging.getLogger(__name__)


class Problem(Record, frozen=True):
    """An error's body. `detail` names the item, the field and the remedy."""

    title: str
    status: int
    detail: str


def answer(request: Request[Any, Any, Any], error: Exception) -> Response[Problem]:
    """The response for an exception. One that is not expected is logged, and answered with a 500."""
    match error:
        case InternalServerException() if client_left(request.scope):
            problem = Problem("Client Closed Request", CLIENT_CLOSED_REQUEST, "the client left before its body ended")
            return Response(problem, status_code=problem.status, media_type=MEDIA_TYPE)
        case InvalidInputError():
            return _problem(400, str(error))
        case RefusedError():
            return _problem(401, str(error), {"WWW-Authenticate": "Bearer"})
        case NotFoundError():
            return _problem(404, str(error))
        case UnavailableError() | SetupError():
            return _problem(503, str(error), {"Retry-After": "1"})
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EFBIG):
            return _problem(503, "the disk is full; send this again once it has room", {"Retry-After": "1"})
        case OSError(errno=errno.EROFS):
            return _problem(503, "the disk is read-only; send this again once it is not", {"Retry-After": "1"})
        case ValidationException(extra=list(faults)):
            return _problem(400, "; ".join(f"{fault.get('key')}: {fault['message']}" for fault in faults))
        case HTTPException(status_code=404 | 405):
            route = f"{request.method} {request.scope['path']}"
            return _problem(error.status_code, f"there is no {route}; see /docs", error.headers)
        case RequestEntityTooLarge():
            return _problem(413, f"the body is over {LARGEST_BODY // 2**20} MB; send it in smaller batches")
        case HTTPException() if error.status_code < 500:
            return _problem(error.status_code, error.detail, error.headers)
    logger.error("%s %r failed", request.method, request.scope["path"], exc_info=error)
    return _problem(500, f"the service has a fault; its log has the details, under the request {request_id.get()}")


def _problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response[Problem]:
    problem = Problem(HTTPStatus(status).phrase, status, detail)
    return Response(problem, status_code=status, media_type=MEDIA_TYPE, headers=headers)
