"""The options that commands share, and the frozen records in which a command receives each group of them."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click
import platformdirs

from workers.cli.parsing import (
    Folder,
    parse_date,
    parse_exclusions,
    parse_namespace,
    parse_pairs,
    parse_scale,
    parse_stars,
    parse_where,
)
from workers.cli.unused_options import Command, Decorator, not_with, only_with
from workers.runtime.location import Location

if TYPE_CHECKING:
    from eyeful import Client
    from eyeful.arguments import Filters
    from stream_app.core.scale import Scale
    from stream_app.transfer.tables.reading import Options

LOCATION_OPTIONS = [each.name for each in fields(Location)]


@dataclass(frozen=True, kw_only=True)
class LibraryOptions:
    """Where a library is, and the encoder and scale that it must have, or is made with."""

    location: Location
    encoder: str | None
    scale: "Scale | None"


@dataclass(frozen=True, kw_only=True)
class ClientOptions(LibraryOptions):
    """The library that a command works on: the one that is served at `url`, or else the one at `location`."""

    url: str | None
    api_key: str | None = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    """The format of a command's answer. Only the commands that list have --null."""

    json: bool
    null: bool = False


@dataclass(frozen=True, kw_only=True)
class StarOptions:
    """How the stars in XMP become ratings. They are the `user`'s only if that one `is_owner`."""

    user: str
    unstarred_low: bool | None
    is_owner: bool = True


@dataclass(frozen=True, kw_only=True)
class FilterOptions:
    """Which images a command may answer with. `stars` is a condition on the user's `rating`."""

    folder: str | None
    earliest: str | None
    latest: str | None
    stars: dict[str, Any] | None
    where: dict[str, Any] | None

    def arguments(self, client: "Client") -> "Filters":
        """The keyword arguments of the client's rankings and listings, which must also be given the user."""
        from stream_app.core.conditions import both
        from stream_app.core.fields import period
        from workers.cli.folder_filter import folder_condition

        first, last = (period(date or "") for date in (self.earliest, self.latest))
        if first and last and first.start >= last.end:
            raise click.UsageError(f"--from {self.earliest} is after --to {self.latest}; swap them")
        tests = {
            "folder": self.folder and folder_condition(client, self.folder),
            "taken": {operator: date for operator, date in (("$gte", self.earliest), ("$lte", self.latest)) if date},
            "rating": self.stars,
        }
        return {"where": both({name: test for name, test in tests.items() if test}, self.where)}


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """How to read a table. Only the commands that read numbers and times have --wide, --decimal and --dates."""

    columns: dict[str, str]
    encoding: str | None
    sheet: str | None
    header: str | None = None
    wide: bool = False
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["day-first", "month-first", "year-first", "unix", "excel"] | None = None

    def reading(self) -> "Options":
        """The keyword arguments of the table readers."""
        return {
            "encoding": self.encoding,
            "sheet": self.sheet,
            "decimal": self.decimal,
            "dates": self.dates,
            "header": self.header,
            "wide": self.wide,
        }


class _Setting(click.Option):
    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        """Kubernetes sets EYEFUL_PORT=tcp://... for a Service that is named eyeful, which is no setting of ours."""
        value = super().resolve_envvar_value(ctx)
        return None if value and value.startswith("tcp://") else value


def option(name: str, **settings: Any) -> Decorator:
    """An option that is also an environment variable: --api-key is EYEFUL_API_KEY."""
    variable = "EYEFUL_" + name.partition("/")[0].removeprefix("--").replace("-", "_").upper()
    return click.option(name, cls=_Setting, envvar=variable, show_envvar=True, **settings)


def together(*decorators: Decorator) -> Decorator:
    """One decorator that acts as these would, written from top to bottom."""

    def decorate(command: Command) -> Command:
        for each in reversed(decorators):
            command = each(command)
        return command

    return decorate


def as_record(parameter: str, record: type, build: Callable[..., object] | None = None) -> Decorator:
    """A decorator that hands a command one `record` as `parameter`, in place of the options that its fields name.

    A field may also name a record that a decorator above this one has built. `build` stands in for the constructor.
    """
    names = [each.name for each in fields(record)]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_record(**values: Any) -> None:
            own = {name: values.pop(name) for name in names if name in values}
            values[parameter] = (build or record)(**own)
            command(**values)

        return with_record

    return decorate


_pem = click.Path(exists=True, dir_okay=False, path_type=Path)


def location_options(hidden: bool) -> Decorator:
    """The options that give `location`. The everyday commands take Kafka's too, but their help leaves them out."""
    kafka = partial(option, hidden=hidden)
    return together(
        option(
            "--data",
            type=Folder(exists=False),
            default=platformdirs.user_data_path("eyeful", appauthor=False),
            help="The folder that holds the library or, with --redis, its uploads.",
        ),
        option("--redis", metavar="URL", help="Keep the store, and the log, in this Redis: one, Sentinel or Cluster."),
        kafka("--disposable", is_flag=True, help="Accept a Redis that may evict keys or lose its last writes."),
        kafka("--namespace", default="eyeful", callback=parse_namespace, help="Prefixes Redis keys and Kafka names."),
        kafka("--kafka", metavar="HOST:PORT,...", help="Keep the log in Kafka. Needs --redis."),
        kafka("--kafka-tls", is_flag=True, help="Speak TLS, and trust the system's authorities."),
        kafka("--kafka-ca", type=_pem, help="Speak TLS, and trust this authority."),
        kafka("--kafka-certificate", type=_pem, help="A client certificate with its key, as PEM."),
        kafka("--kafka-user", help="For SASL."),
        kafka("--kafka-password", help="For SASL."),
        kafka(
            "--kafka-mechanism",
            type=click.Choice(["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"]),
            default="PLAIN",
        ),
        kafka(
            "--kafka-token-url", metavar="URL", help="Log in by OAUTHBEARER, with tokens from here or from a file: URL."
        ),
        kafka("--kafka-scope", help="The scope to ask --kafka-token-url for."),
        only_with("redis", "namespace", harmless=True),
        only_with("redis", "disposable", "kafka"),
        only_with("kafka", *(name for name in LOCATION_OPTIONS if name.startswith("kafka_"))),
        only_with("kafka_token_url", "kafka_scope"),
        as_record("location", Location, _location),
    )


def _location(namespace: str, **others: Any) -> Location:
    """A data folder holds one library, so its service and the commands must meet whatever namespace each was given."""
    return Location(namespace=namespace, **others) if others["redis"] else Location(**others)


encoder_option = partial(option, "--encoder", metavar="siglip|dinov2|classic|none|PATH")

_kind_options = together(
    option("--scale", metavar="LOW:HIGH", callback=parse_scale, help="Or `likes`. A new library takes 1:5."),
    encoder_option(help="What turns images into vectors; with none, callers send them. A new library takes siglip."),
)

library_options = together(location_options(hidden=False), _kind_options, as_record("library", LibraryOptions))

json_option = together(click.option("--json", is_flag=True, help="Print JSON."), as_record("output", OutputOptions))

client_options = together(
    json_option,
    option("--url", help="A running service. Without it, the library in --data, whether or not it is being served."),
    option("--api-key", help="The service's key."),
    not_with("url", "data", "namespace", harmless=True),
    not_with("url", *LOCATION_OPTIONS),
    location_options(hidden=True),
    _kind_options,
    as_record("library", ClientOptions),
)

listing_options = together(
    click.option("-0", "--null", is_flag=True, help="End each path with NUL, for `xargs -0`."), not_with("json", "null")
)

count_option = click.option("-n", "--count", type=click.IntRange(1, 1000), default=24, help="How many images.")

user_option = option("--user", default="me", help="Whose taste.")

filter_options = together(
    click.option("--folder", metavar="PATH", help="Only images below this folder on disk, or this prefix of ids."),
    click.option("--from", "earliest", metavar="DATE", callback=parse_date, help="Only photos taken then or later."),
    click.option("--to", "latest", metavar="DATE", callback=parse_date, help="Only photos taken then or earlier."),
    click.option(
        "--stars",
        metavar="LOW[:HIGH]|none",
        callback=parse_stars,
        help="Only images with so many of the user's stars or more, with a range of them, or with none.",
    ),
    click.option("--where", metavar="JSON", callback=parse_where, help='Such as {"camera": "NIKON D750"}.'),
    as_record("filters", FilterOptions),
)

unstarred_option = option(
    "--unstarred-low/--no-unstarred-low",
    default=None,
    help="In a folder that has stars, a photo without any counts as disliked; or take that back.",
)

star_options = together(
    option("--user", default="me", help="Whose ratings the stars in XMP are."),
    unstarred_option,
    as_record("stars", StarOptions),
)

pick_options = together(
    click.option(
        "--copy-to",
        type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
        help="A new folder for copies of the picks, with their RAW files and sidecars.",
    ),
    click.option(
        "--write-xmp",
        is_flag=True,
        help="Mark the picks for Lightroom, darktable and digiKam: in sidecars, and inside the copies of --copy-to.",
    ),
)

exclude_option = click.option(
    "--exclude",
    "excluded",
    metavar="PATTERN",
    multiple=True,
    callback=parse_exclusions,
    help="A name or a path to leave out of the folders from now on, such as Private or '*.png'.",
)


def is_given(name: str) -> bool:
    """Whether the running command's option was set, and did not take its default."""
    return click.get_current_context().get_parameter_source(name) != click.core.ParameterSource.DEFAULT


photos_argument = click.argument(
    "photos", nargs=-1, required=True, type=click.Path(exists=True, resolve_path=True, path_type=Path)
)

table_options = together(
    click.option("--columns", metavar="OURS=THEIRS", multiple=True, callback=parse_pairs, help="A column's name."),
    click.option("--header", metavar="NAME,NAME,...", help="The columns of a table that has no header."),
    click.option("--encoding", help="The table's text encoding."),
    click.option("--sheet", help="The table's sheet in a workbook."),
    as_record("table", TableOptions),
)

spelling_options = together(
    click.option("--decimal", type=click.Choice(["point", "comma"]), help="The table's decimal mark."),
    click.option(
        "--dates",
        type=click.Choice(["day-first", "month-first", "year-first", "unix", "excel"]),
        help="How the table writes its times.",
    ),
)

value_options = together(
    click.option("--wide", is_flag=True, help="The table has a column for each image, or for each user."),
    spelling_options,
)

leave_out_option = click.option(
    "--leave-out", metavar="COLUMN", multiple=True, help="A column that is not to be a field."
)
