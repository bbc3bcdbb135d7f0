"""The guard around imports of optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from stream_app.core.errors import SetupError

Extra = Literal["finetune", "kafka", "parquet", "plots"]


@contextmanager
def needs_extra(extra: Extra, feature: str) -> Iterator[None]:
    """A context in which a missing module becomes an error that names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        remedy = f"install Eyeful with its `{extra}` extra: pip install '.[{extra}]' in its source folder"
        raise SetupError(f"{feature} needs {error.name}; {remedy}") from error
