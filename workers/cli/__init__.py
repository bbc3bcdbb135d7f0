"""The `eyeful` command. A subcommand imports what it runs only when it runs, so that `--help` is quick."""

import click

from workers.cli.commands.add import add
from workers.cli.commands.best import best
from workers.cli.commands.cull import cull
from workers.cli.commands.duplicates import duplicates
from workers.cli.commands.embed import embed
from workers.cli.commands.evaluate import evaluate
from workers.cli.commands.export import export
from workers.cli.commands.finetune import finetune
from workers.cli.commands.forget import forget
from workers.cli.commands.import_ import import_
from workers.cli.commands.invite import invite
from workers.cli.commands.rate import rate
from workers.cli.commands.reindex import reindex
from workers.cli.commands.remove import remove
from workers.cli.commands.score import score
from workers.cli.commands.search import search
from workers.cli.commands.serve import learn, query, serve
from workers.cli.commands.status import status
from workers.cli.commands.top import top
from workers.cli.commands.worst import worst
from workers.cli.commands.write_stars import write_stars
from workers.cli.unused_options import CommandGroup


@click.group(cls=CommandGroup, context_settings={"show_default": True, "max_content_width": 110})
@click.version_option(package_name="eyeful")
def main() -> None:
    """Eyeful learns what each person finds beautiful, and what people mean when they search images."""


SERVICE = [serve, learn, query]
EVERYDAY = [add, remove, rate, score, top, best, worst, duplicates, search, cull, write_stars, invite, forget, status]
TRANSFER = [embed, import_, export, reindex]

for command in *SERVICE, *EVERYDAY, *TRANSFER, evaluate, finetune:
    main.add_command(command)
