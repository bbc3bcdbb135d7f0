"""Errors that concern a whole file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from stat import S_ISREG

from stream_app.core.errors import InvalidInputError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """A block in which every error gets the file's name in front, so that no reader has to add it."""
    try:
        if not S_ISREG(path.stat().st_mode):
            raise InvalidInputError("it is a folder or a pipe; name a file")
        yield
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error}") from None
    except OSError as error:
        raise InvalidInputError(f"{path}: {error.strerror or error}; check its name and that you may read it") from None
