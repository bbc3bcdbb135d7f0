"""The commands that run the service: `serve`, and `learn` and `query` for its two halves."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import click

from workers.cli.options import (
    LibraryOptions,
    StarOptions,
    as_record,
    exclude_option,
    is_given,
    library_options,
    option,
    star_options,
    together,
)
from workers.cli.parsing import Folder, parse_duration
from workers.cli.reporting import reporting
from workers.cli.unused_options import only_with

BACKLOG = 1_000_000
MOST_SESSIONS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class HttpOptions:
    """Where a process listens, and the limits of its API."""

    port: int | None
    host: str
    api_key: str | None = field(default=None, repr=False)
    read_key: str | None = field(default=None, repr=False)
    backlog: int = BACKLOG
    sessions: int = MOST_SESSIONS


@dataclass(frozen=True, kw_only=True)
class LearningOptions:
    """Which users a learner expires, and whether it goes on past events that Kafka has lost."""

    expire_after: float | None = None
    expire_prefix: str = ""
    accept_loss: bool = False


_folders = together(
    click.argument("folders", metavar="[PHOTO_FOLDER]...", nargs=-1, type=Folder(exists=True)),
    only_with("folders", "excluded", "user", "unstarred_low"),
)
_answering = together(
    option("--port", type=click.IntRange(0, 65535), default=8000, help="With 0, any free port."),
    option("--host", default="127.0.0.1", help="Any but a loopback address needs an API key."),
    option("--api-key", help="Callers must send it as `Authorization: Bearer KEY`."),
    option("--read-key", help="A second key, for rankings, the status and the metrics only."),
    option("--backlog", type=click.IntRange(1), default=BACKLOG, help="Writes are refused while so many events wait."),
    option("--sessions", type=click.IntRange(1), default=MOST_SESSIONS, help="The most searches that may be open."),
    as_record("http", HttpOptions),
)
_logging = option(
    "--log-format", type=click.Choice(["text", "json"]), default="text", help="With json, requests are logged too."
)
_learning = together(
    option("--expire-after", metavar="30d", callback=parse_duration, help="Erase users after so long without a write."),
    option("--expire-prefix", default="", help="Only users whose ids begin with this expire."),
    option("--accept-loss", is_flag=True, help="Go on although Kafka has lost events that were not learned."),
    only_with("expire_after", "expire_prefix"),
    only_with("kafka", "accept_loss", harmless=True),
    as_record("learning", LearningOptions),
)


@click.command()
@_folders
@exclude_option
@_answering
@star_options
@library_options
@_learning
@_logging
def serve(
    folders: tuple[Path, ...],
    excluded: tuple[str, ...],
    http: HttpOptions,
    stars: StarOptions,
    library: LibraryOptions,
    learning: LearningOptions,
    log_format: str,
) -> None:
    """Watch these photo folders and those added before, learn from events, and answer over HTTP."""
    _run(library, http, log_format, learning=learning, stars=stars, folders=folders, excluded=excluded)


@click.command()
@_folders
@exclude_option
@_answering
@star_options
@library_options
@_logging
def query(
    folders: tuple[Path, ...],
    excluded: tuple[str, ...],
    http: HttpOptions,
    stars: StarOptions,
    library: LibraryOptions,
    log_format: str,
) -> None:
    """Answer over HTTP and index the photo folders, and leave learning to others. Needs --redis."""
    _run(library, http, log_format, stars=stars, folders=folders, excluded=excluded)


@click.command()
@option("--health-port", type=click.IntRange(0, 65535), help="Answer health checks and metrics on this port.")
@option("--host", default="127.0.0.1", help="The address for --health-port.")
@only_with("health_port", "host")
@library_options
@_learning
@_logging
def learn(
    health_port: int | None, host: str, library: LibraryOptions, learning: LearningOptions, log_format: str
) -> None:
    """Learn from events. On Redis a second learner stands by; on Kafka they share the partitions."""
    _run(library, HttpOptions(port=health_port, host=host), log_format, learning=learning, answers=False)


@reporting
def _run(
    library: LibraryOptions,
    http: HttpOptions,
    log_format: str,
    *,
    learning: LearningOptions | None = None,
    answers: bool = True,
    stars: StarOptions | None = None,
    folders: tuple[Path, ...] = (),
    excluded: tuple[str, ...] = (),
) -> None:
    """Runs the service until a signal. It learns only if it is given `learning`."""
    # OpenMP reads this once, as it loads, and applies it to threads that start later too.
    os.environ["OMP_NUM_THREADS"] = "1"
    with suppress(KeyboardInterrupt):
        from workers import service
        from workers.runtime import console
        from workers.setting import Setting

        console.start_logging(structured=log_format == "json")
        role = service.Role(
            learns=learning is not None,
            answers=answers,
            port=http.port,
            host=http.host,
            api_key=http.api_key,
            read_key=http.read_key,
            backlog=http.backlog,
            sessions=http.sessions,
            folders=folders,
            excluded=excluded,
            encoder=library.encoder,
            scale=library.scale,
        )
        if stars:
            role = replace(role, user=stars.user, unstarred_low=stars.unstarred_low, sets_owner=is_given("user"))
        if learning:
            role = replace(
                role,
                expire_after=learning.expire_after,
                expire_prefix=learning.expire_prefix,
                accept_loss=learning.accept_loss,
            )
        service.serve(Setting.at(library.location), role)
