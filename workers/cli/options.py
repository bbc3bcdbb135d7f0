"""What the subcommands share: options that are also environment variables, and how they end."""

import re
import signal
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

import click
import platformdirs

from stream_app.core.errors import EyefulError

if TYPE_CHECKING:
    from workers.setting import Setting

P = ParamSpec("P")
Command = TypeVar("Command", bound=Callable[..., None])


def option(name: str, **settings: Any) -> Callable[[Command], Command]:
    variable = "EYEFUL_" + name.partition("/")[0].removeprefix("--").replace("-", "_").upper()
    return click.option(name, envvar=variable, show_envvar=True, **settings)


class Folder(click.Path):
    """Expands `~`, which no shell has done for a value from `make` or from the environment."""

    def __init__(self, *, exists: bool) -> None:
        super().__init__(exists=exists, file_okay=False, resolve_path=True, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":
            self.fail("the path is empty; give a folder", param, ctx)
        return super().convert(Path(value).expanduser(), param, ctx)


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for each in reversed(decorators):
            command = each(command)
        return command

    return decorate


def parse_scale(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    from stream_app.core.scale import Scale

    try:
        return Scale.parse(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


def parse_duration(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    """In seconds."""
    if text is None:
        return None
    if not (parts := re.fullmatch(r"([1-9]\d{0,5})([smhd])", text)):
        raise click.BadParameter("give a number with s, m, h or d, such as 30d")
    return int(parts[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[parts[2]]


def parse_pairs(_: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    pairs = {name: value for name, _, value in (text.partition("=") for text in texts)}
    if len(pairs) < len(texts) or not all([*pairs, *pairs.values()]):
        raise click.BadParameter(f"write each as {parameter.metavar}, with a name of its own")
    return pairs


def _check_namespace(_: click.Context, __: click.Parameter, name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}", name):
        raise click.BadParameter("use up to 100 letters, digits, - and _, as it names Redis keys and Kafka topics")
    return name


_pem = click.Path(exists=True, dir_okay=False, path_type=Path)


def place_options(hidden: bool) -> Callable[[Command], Command]:
    """Where a library is. The everyday commands take Kafka's options too, but their help leaves them out."""
    kafka = partial(option, hidden=hidden)
    return together(
        option(
            "--data",
            type=Folder(exists=False),
            default=platformdirs.user_data_path("eyeful", appauthor=False),
            help="The folder that holds the library or, with --redis, its uploads.",
        ),
        option("--redis", metavar="URL", help="Keep the store, and the log, in this Redis primary."),
        kafka("--disposable", is_flag=True, help="Accept a Redis that may evict keys or lose its last writes."),
        kafka("--namespace", default="eyeful", callback=_check_namespace, help="Prefixes Redis keys and Kafka names."),
        kafka("--kafka", metavar="HOST:PORT,...", help="Keep the log in Kafka. Needs --redis."),
        kafka("--kafka-tls", is_flag=True, help="Speak TLS, and trust the system's authorities."),
        kafka("--kafka-ca", type=_pem, help="Speak TLS, and trust this authority."),
        kafka("--kafka-certificate", type=_pem, help="A client certificate with its key, as PEM."),
        kafka("--kafka-user", help="For SASL."),
        kafka("--kafka-password", help="For SASL."),
        kafka("--kafka-mechanism", type=click.Choice(["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]), default="PLAIN"),
    )


encoder_option = partial(option, "--encoder", metavar="siglip|dinov2|classic|none|PATH")

_kind_options = together(
    option("--scale", metavar="LOW:HIGH", callback=parse_scale, help="Or `likes`. A new library takes 1:5."),
    encoder_option(help="What turns images into vectors; with none, callers send them. A new library takes siglip."),
)

library_options = together(place_options(hidden=False), _kind_options)

client_options = together(
    click.option("--json", is_flag=True, help="Print JSON."),
    option("--url", help="A running service. Without it, the library in --data, whether or not it is being served."),
    option("--api-key", help="The service's key."),
    place_options(hidden=True),
    _kind_options,
)

listing_options = click.option("-0", "--null", is_flag=True, help="End each path with NUL, for `xargs -0`.")

count_option = click.option("-n", "--count", type=click.IntRange(1, 1000), default=24, help="How many images.")

user_option = option("--user", default="me", help="Whose taste.")

star_options = together(
    option("--user", default="me", help="Whose ratings the stars in XMP are."),
    option(
        "--unstarred-low/--no-unstarred-low",
        default=None,
        help="In a folder that has stars, a photo without any counts as disliked; or take that back.",
    ),
)

photos_argument = click.argument(
    "photos", nargs=-1, required=True, type=click.Path(exists=True, resolve_path=True, path_type=Path)
)

table_options = together(
    click.option("--columns", metavar="OURS=THEIRS", multiple=True, callback=parse_pairs, help="A column's name."),
    click.option("--encoding", help="The table's text encoding."),
    click.option("--sheet", help="The table's sheet in a workbook."),
)

value_options = together(
    click.option("--decimal", type=click.Choice(["point", "comma"]), help="The table's decimal mark."),
    click.option(
        "--dates",
        type=click.Choice(["day-first", "month-first", "year-first", "unix", "excel"]),
        help="How the table writes its times.",
    ),
)


def setting_from(options: dict[str, Any]) -> tuple["Setting", dict[str, Any]]:
    """Where the library is, and the options that are left."""
    from workers.setting import Setting

    own = {name: value for name, value in options.items() if name in Setting.__dataclass_fields__}
    return Setting(**own), {name: value for name, value in options.items() if name not in own}


def _expected_errors() -> tuple[type[Exception], ...]:
    """The service's and the client's. Only a command that fails pays for importing the client here."""
    import eyeful

    return EyefulError, eyeful.EyefulError


def reporting(command: Callable[P, None]) -> Callable[P, None]:
    """Ends with only the message, and status 1, on an error that has a remedy. SIGTERM does what Ctrl-C does."""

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
