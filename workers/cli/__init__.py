"""The `eyeful` command. A subcommand imports what it runs only when it runs, so that `--help` is quick."""

import click

from workers.cli import everyday, transfer
from workers.cli.evaluate import evaluate
from workers.cli.finetune import finetune
from workers.cli.serve import learn, query, serve


@click.group(context_settings={"show_default": True, "max_content_width": 110})
@click.version_option(package_name="eyeful")
def main() -> None:
    """Eyeful learns what each person finds beautiful, and what people mean when they search images."""


for command in serve, learn, query, *everyday.COMMANDS, *transfer.COMMANDS, evaluate, finetune:
    main.add_command(command)
