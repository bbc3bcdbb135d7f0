"""The errors that Eyeful raises, each of which names a remedy."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal


class EyefulError(Exception):
    """A failure that the caller or the operator can act on; its message is written for them."""


class InvalidInputError(EyefulError):
    """The caller sent something that cannot be accepted. Nothing has changed."""


class UnreadableImageError(InvalidInputError):
    """A file is not an image that can be decoded. The message gives the cause, without the file's name."""


class RefusedError(EyefulError):
    """The caller's key is missing, wrong, or does not allow the call."""


class NotFoundError(EyefulError):
    """The caller named an image or a session that does not exist."""


class UnavailableError(EyefulError):
    """A backend is away or the backlog is full. The same call can succeed later."""


class DiskFullError(UnavailableError):
    """A worker cannot extend its own copy of the library."""


class WentBackError(UnavailableError):
    """The store's epoch has changed, so what was read from it before may no longer be there."""

    def __init__(self) -> None:
        super().__init__("the store has restarted or failed over, and may have lost its last commits")


class SetupError(EyefulError):
    """The service cannot start as it was asked to."""


class FencedError(EyefulError):
    """Another learner has committed to the partition since this one read it."""

    def __init__(self, partition: int) -> None:
        super().__init__(f"another learner has committed to partition {partition}")


Extra = Literal["finetune", "kafka", "parquet", "plots"]


@contextmanager
def needs_extra(extra: Extra, feature: str) -> Iterator[None]:
    """A context in which a missing module becomes an error that names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        remedy = f"install Eyeful with its `{extra}` extra: pip install '.[{extra}]' in its source folder"
        raise SetupError(f"{feature} needs {error.name}; {remedy}") from error
