"""How a command ends when it fails or is stopped."""

import signal
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

import click

from stream_app.core.errors import EyefulError

P = ParamSpec("P")


def _expected_errors() -> tuple[type[Exception], ...]:
    """The errors of the service and the client. Only a command that fails pays for importing the client."""
    import eyeful

    return EyefulError, eyeful.EyefulError


def reporting(command: Callable[P, None]) -> Callable[P, None]:
    """A decorator that turns an error with a remedy into its message and status 1. SIGTERM does what Ctrl-C does."""

    @wraps(command)
    def reported(*arguments: P.args, **named: P.kwargs) -> None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            command(*arguments, **named)
        except BrokenPipeError:
            raise  # Click ends quietly.
        except OSError as error:
            raise click.ClickException(f"{error.filename or 'a file'}: {error.strerror or error}") from error
        except _expected_errors() as error:
            from workers.runtime.console import printable

            raise click.ClickException(printable(str(error), keep="\n")) from error

    return reported
