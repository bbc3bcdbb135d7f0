"""The `eyeful top` command."""

import click

from workers.cli.options import (
    ClientOptions,
    FilterOptions,
    OutputOptions,
    client_options,
    count_option,
    filter_options,
    listing_options,
    user_option,
)
from workers.cli.reporting import reporting


@click.command()
@count_option
@click.option("--variety", type=click.FloatRange(0, 100), default=1.0, help="0 orders by score alone.")
@user_option
@filter_options
@listing_options
@client_options
@reporting
def top(
    count: int, variety: float, user: str, filters: FilterOptions, library: ClientOptions, output: OutputOptions
) -> None:
    """List the best images that a user has not rated or, with --stars, the best of those with such stars."""
    from workers.cli.connection import connect
    from workers.cli.lookup import show_page

    with connect(library) as connection:
        client = connection.client
        if not client.request("GET", "users", id=user)["ratings"]:
            click.echo(f"{user!r} has no ratings, so this is not yet their taste; name another with --user", err=True)
        page = client.recommendations(user, n=count, variety=variety, **filters.arguments(client))
        show_page(client, page, output, local=not library.url)
