"""The `eyeful top` command."""

from typing import Any

import click

from workers.cli.options import (
    client_options,
    count_option,
    listing_options,
    reporting,
    user_option,
)


@click.command()
@count_option
@click.option("--variety", type=click.FloatRange(0, 100), default=1.0, help="0 orders by score alone.")
@user_option
@listing_options
@client_options
@reporting
def top(count: int, variety: float, **options: Any) -> None:
    """List the best images that a user has not rated."""
    from workers.cli import asking

    asking.top(count, variety, options)
