"""The `eyeful forget` command."""

from typing import Any

import click

from workers.cli.options import (
    client_options,
    reporting,
)


@click.command()
@click.argument("user")
@click.option("--yes", is_flag=True, help="Do not ask.")
@client_options
@reporting
def forget(user: str, yes: bool, **options: Any) -> None:
    """Erase a USER's id and ratings, and all that they taught."""
    from workers.cli import asking

    asking.forget(user, yes, options)
