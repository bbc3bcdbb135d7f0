"""The commands that run the service: `serve`, and `learn` and `query` for its two halves."""

import os
from contextlib import suppress
from typing import Any

import click

from workers.cli.options import (
    Folder,
    library_options,
    option,
    parse_duration,
    reporting,
    setting_from,
    star_options,
    together,
)

_folders = click.argument("folders", metavar="[PHOTO_FOLDER]...", nargs=-1, type=Folder(exists=True))
_answering = together(
    option("--port", type=click.IntRange(0, 65535), default=8000, help="With 0, any free port."),
    option("--host", default="127.0.0.1", help="Any but a loopback address needs an API key."),
    option("--api-key", help="Callers must send it as `Authorization: Bearer KEY`."),
    option(
        "--backlog", type=click.IntRange(1), default=1_000_000, help="Writes are refused while so many events wait."
    ),
    option("--sessions", type=click.IntRange(1), default=1_000_000, help="The most searches that may be open."),
)
_logging = option(
    "--log-format", type=click.Choice(["text", "json"]), default="text", help="With json, requests are logged too."
)
_learning = together(
    option("--expire-after", metavar="30d", callback=parse_duration, help="Erase users after so long without a write."),
    option("--expire-prefix", default="", help="Only users whose ids begin with this expire."),
    option("--accept-loss", is_flag=True, help="Go on although Kafka has lost events that were not learned."),
)


@click.command()
@_folders
@_answering
@star_options
@library_options
@_learning
@_logging
def serve(**options: Any) -> None:
    """Index the photo folders, learn from events, and answer over HTTP."""
    _run(options, learns=True, answers=True)


@click.command()
@_folders
@_answering
@star_options
@library_options
@_logging
def query(**options: Any) -> None:
    """Answer over HTTP and index the photo folders, and leave learning to others. Needs --redis."""
    _run(options, learns=False, answers=True)


@click.command()
@option("--health-port", type=click.IntRange(0, 65535), help="Answer health checks and metrics on this port.")
@option("--host", default="127.0.0.1", help="The address for --health-port.")
@library_options
@_learning
@_logging
def learn(health_port: int | None, **options: Any) -> None:
    """Learn from events. On Redis a second learner stands by; on Kafka they share the partitions."""
    _run(options | {"port": health_port}, learns=True, answers=False)


@reporting
def _run(options: dict[str, Any], learns: bool, answers: bool) -> None:
    # OpenMP reads this once, as it loads, and applies it to threads that start later too.
    os.environ["OMP_NUM_THREADS"] = "1"
    with suppress(KeyboardInterrupt):
        from workers import service
        from workers.runtime import console

        console.start_logging(structured=options.pop("log_format") == "json")
        setting, rest = setting_from(options)
        service.serve(setting, service.Role(learns=learns, answers=answers, **rest))
