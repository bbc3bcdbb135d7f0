"""What the subcommands share: options that are also environment variables, and how they end."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click

from stream_app.errors import EyefulError

Command = TypeVar("Command", bound=Callable[..., None])


def option(name: str, **settings: Any) -> Callable[[Command], Command]:
    variable = "EYEFUL_" + name.removeprefix("--").replace("-", "_").upper()
    return click.option(name, envvar=variable, show_envvar=True, **settings)


class Folder(click.Path):
    """Expands `~`, which no shell has done for a value from `make` or from the environment."""

    def __init__(self, *, exists: bool) -> None:
        super().__init__(exists=exists, file_okay=False, resolve_path=True, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":
            self.fail("the path is empty; give a folder", param, ctx)
        return super().convert(Path(value).expanduser(), param, ctx)


@contextmanager
def until_interrupted() -> Iterator[None]:
    """Ends quietly on Ctrl-C or SIGTERM, and with only the message on an error that has a remedy."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        pass
    except EyefulError as error:
        raise click.ClickException(str(error)) from error
