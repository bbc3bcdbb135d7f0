"""The lines of a text file."""

import io
from collections.abc import Generator
from functools import partial
from pathlib import Path

import webencodings

from stream_app.core.errors import InvalidInputError

_CHUNK = 1 << 16
LONGEST_LINE = 1 << 22


def read_lines(path: Path, encoding: str | None) -> Generator[str, None, None]:
    """Lines with their endings. A byte-order mark overrules `encoding`, as the WHATWG Encoding Standard has it."""
    line = ""
    try:
        with path.open("rb") as file:
            chunks = iter(partial(file.read, _CHUNK), b"")
            pieces, _ = webencodings.iter_decode(chunks, encoding or "utf-8", "strict")
            for piece in pieces:
                # The last line may go on in the next piece.
                *complete, line = io.StringIO(line + piece, newline="").readlines()
                yield from complete
                if len(line) > LONGEST_LINE:
                    raise InvalidInputError(f"a line has over {LONGEST_LINE:,} characters; save one row to a line")
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 20, 0) : error.end + 20]
        raise InvalidInputError(
            f"it is not {encoding or 'UTF-8'} text, or is cut short, near {repr(near)[1:]}; save it as UTF-8, or name "
            "its encoding, such as --encoding windows-1252 for Excel in Western Europe and the Americas"
        ) from None
    except LookupError:
        raise InvalidInputError(f"--encoding {encoding} is unknown; give a name such as windows-1252") from None
    if line:
        yield line
