"""Reading requests: query parameters, JSON bodies and uploaded files.

Forms are parsed in memory, since Litestar's parser takes a file descriptor for each large file.
"""

from collections.abc import AsyncIterator
from io import BytesIO
from typing import Annotated, Any, TypeVar

import msgspec
from litestar import Request
from litestar.params import QueryParameter
from multipart import MultipartError, MultipartSegment, PushMultipartParser

from stream_app.core import conditions
from stream_app.core.errors import InvalidInputError
from stream_app.core.limits import LONGEST_ID
from stream_app.core.records import Record
from stream_app.library import faults
from workers.query.auth import LARGEST_TOKEN_JSON, check_user, principal
from workers.query.budgets import BYTES_PER_POINT, charge

MOST_PARTS = 1000
LONGEST_FIELDS = 16 * 2**20


async def parse_form(
    chunks: AsyncIterator[bytes], boundary: str, longest: int = LONGEST_FIELDS
) -> tuple[list[tuple[str, bytes]], dict[str, str]]:
    """The files, as names with their content, and the other fields, which have `longest` bytes at most."""
    try:
        parts = await _parts(chunks, boundary)
    except (MultipartError, UnicodeError) as error:
        raise InvalidInputError(f"body: {error}; send a whole form of {MOST_PARTS:,} parts at most") from error
    files = [(part.filename, content.getvalue()) for part, content in parts if part.filename]
    if not files:
        raise InvalidInputError("body: the form holds no file; attach an image with its file name")
    if sum(content.tell() for part, content in parts if not part.filename) > longest:
        raise InvalidInputError(f"body: the form's fields are over {longest // 2**20} MB; send shorter lists")
    fields: dict[str, str] = {}
    for part, content in parts:
        if part.filename:
            continue
        name = part.name or ""
        if name in fields:
            raise InvalidInputError(f"{name}: the form gives it more than once; give each field once")
        try:
            fields[name] = content.getvalue().decode(part.charset or "utf-8")
        except (UnicodeError, LookupError) as error:
            raise InvalidInputError(f"{name}: it is not text; send UTF-8, or a file with its file name") from error
    return files, fields


async def _parts(chunks: AsyncIterator[bytes], boundary: str) -> list[tuple[MultipartSegment, BytesIO]]:
    parts: list[tuple[MultipartSegment, BytesIO]] = []
    with PushMultipartParser(boundary, max_segment_count=MOST_PARTS) as parser:
        async for chunk in chunks:
            for piece in parser.parse(chunk):
                if isinstance(piece, MultipartSegment):
                    parts.append((piece, BytesIO()))
                elif piece:
                    parts[-1][1].write(piece)
    return parts


LARGEST_BODY = 256 * 2**20
# Decoded, a short number takes sixteen times its bytes, so a body's size alone does not bound its memory.
MOST_VALUES = 10_000_000
PAGE = 24
LONGEST_PAGE = 1000
LONGEST_BATCH = 100_000

Body = TypeVar("Body")
Item = TypeVar("Item")
AnyRequest = Request[Any, Any, Any]
Batch = Annotated[list[Item], msgspec.Meta(max_length=LONGEST_BATCH)]

Name = Annotated[str, QueryParameter(min_length=1, max_length=LONGEST_ID)]
Wait = Annotated[bool, QueryParameter(description="Answer only once the events are learned, not just durable")]
EventTime = Annotated[float | None, QueryParameter(description="Unix seconds. With it, a retry changes nothing")]
Cursor = Annotated[str | None, QueryParameter(description="The `next` of the page before")]
PageSize = Annotated[int, QueryParameter(ge=1, le=LONGEST_PAGE, description="How many to give")]
Count = Annotated[int, msgspec.Meta(ge=1, le=LONGEST_PAGE, description="How many results to give")]


async def json_bytes(request: AnyRequest) -> bytes:
    """The body, unless it holds too many values to decode."""
    body = await request.body()
    if body.count(b",") + body.count(b"[") + body.count(b"{") > MOST_VALUES:
        raise InvalidInputError(f"body: it holds over {MOST_VALUES:,} values; send smaller batches, or base64 vectors")
    return body


async def json_body(request: AnyRequest, shape: type[Body]) -> Body:
    """The JSON body as a `shape`. If it has a `user`, a token must be that user's."""
    try:
        text = (await json_bytes(request)).decode("utf-8-sig")
        body = msgspec.json.decode(text, type=shape)
        if hasattr(body, "where") and '"where"' in text:
            conditions.check_repeats(text)
    except msgspec.ValidationError as error:
        raise InvalidInputError(faults.described(error, text, shape)) from error
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidInputError(f"body: {error}; send JSON in UTF-8") from error
    check_user(request, getattr(body, "user", None))
    return body


class JsonRequest(AnyRequest):
    """A request whose `data` is decoded straight into its type, within the limits on a body."""

    async def body(self) -> bytes:
        if not (body := await super().body()) and "data" in self.route_handler.parsed_fn_signature.parameters:
            raise InvalidInputError("body: it is empty; send JSON")
        return body

    async def json(self) -> Any:
        return await json_body(self, self.route_handler.parsed_fn_signature.parameters["data"].raw)


def converted(fields: dict[str, Any], shape: type[Body], place: str = "query") -> Body:
    """The fields of a query or a form as a `shape`, checked as a JSON body is. A `None` was not given."""
    given = {name: value for name, value in fields.items() if value is not None}
    if isinstance(given.get("where"), str):
        given["where"] = conditions.from_json(given["where"])
    for name in "cap", "boost":
        if isinstance(given.get(name), str):
            given[name] = _from_json(name, given[name])
    try:
        return msgspec.convert(given, shape, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidInputError(f"{place}: {error}; see /docs") from error


def is_multipart(request: AnyRequest) -> bool:
    """Whether the body is a form."""
    return request.content_type[0] == "multipart/form-data"


async def form_body(request: AnyRequest) -> tuple[list[tuple[str, bytes]], dict[str, Any]]:
    """The files, as names with their content, and the other fields, with those of the JSON object in `options`."""
    longest = LARGEST_TOKEN_JSON if principal(request) else LONGEST_FIELDS
    files, fields = await parse_form(request.stream(), request.content_type[1].get("boundary", ""), longest)
    charge(sum(map(len, fields.values())) / BYTES_PER_POINT)
    try:
        text = fields.pop("options", "{}")
        options = msgspec.json.decode(text, type=dict)
        if "where" in options:
            conditions.check_repeats(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidInputError(f"options: {error}; send a JSON object") from error
    repeated = [name for name in fields if options.get(name) is not None]
    if repeated:
        raise InvalidInputError(f"{repeated[0]}: it is both a field and in options; give it once")
    return files, options | fields


def _from_json(name: str, text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{name}: {error}; give it as JSON") from error


class Accepted(Record, frozen=True):
    """The number of items that a write has accepted."""

    accepted: int
