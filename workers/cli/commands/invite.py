"""The `eyeful invite` command."""

from typing import Any

import click

from workers.cli.options import (
    client_options,
    parse_duration,
    reporting,
)


@click.command()
@click.argument("name")
@click.option("--valid", metavar="30d", default="30d", callback=parse_duration, help="How long the link works.")
@click.option("--address", metavar="URL", help="The service's address as their device knows it.")
@client_options
@reporting
def invite(name: str, valid: float, address: str | None, **options: Any) -> None:
    """Print a link that opens the page as NAME, with their own ratings and no others. The service must be running."""
    from workers.cli import inviting

    inviting.invite(name, round(valid), address, options)
