"""Multipart forms, parsed in memory: Litestar's parser takes a file descriptor for each large file."""

from collections.abc import AsyncIterator
from io import BytesIO

from multipart import MultipartError, MultipartSegment, PushMultipartParser

from stream_app.core.errors import InvalidInputError

MOST_PARTS = 1000
LONGEST_FIELDS = 16 * 2**20


async def parse_form(chunks: AsyncIterator[bytes], boundary: str) -> tuple[list[tuple[str, bytes]], dict[str, str]]:
    """The files, as names with their content, and the other fields."""
    try:
        parts = await _parts(chunks, boundary)
    except (MultipartError, UnicodeError) as error:
        raise InvalidInputError(f"body: {error}; send a whole form of {MOST_PARTS:,} parts at most") from error
    files = [(part.filename, content.getvalue()) for part, content in parts if part.filename]
    if not files:
        raise InvalidInputError("body: the form holds no file; attach an image with its file name")
    if sum(content.tell() for part, content in parts if not part.filename) > LONGEST_FIELDS:
        raise InvalidInputError(f"body: the form's fields are over {LONGEST_FIELDS // 2**20} MB; send shorter lists")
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
