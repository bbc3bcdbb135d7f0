"""The `eyeful worst` command."""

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
@user_option
@filter_options
@listing_options
@client_options
@reporting
def worst(count: int, user: str, filters: FilterOptions, library: ClientOptions, output: OutputOptions) -> None:
    """List the photos that have most against them, with the reasons. Nothing is deleted."""
    from workers.cli.connection import connect
    from workers.cli.lookup import check_unchanged, show_page

    with connect(library) as connection:
        client = connection.client
        page = client.worst(user, n=count, **filters.arguments(client))
        if not library.url:
            check_unchanged(client, page)
        show_page(client, page, output, local=not library.url, also=["rating", "reasons"])
