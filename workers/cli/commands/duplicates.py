"""The `eyeful duplicates` command."""

import click

from workers.cli.options import (
    ClientOptions,
    FilterOptions,
    OutputOptions,
    client_options,
    filter_options,
    listing_options,
    user_option,
)
from workers.cli.reporting import reporting


@click.command()
@click.option("--bursts", is_flag=True, help="List the other frames of each burst too.")
@user_option
@filter_options
@listing_options
@client_options
@reporting
def duplicates(bursts: bool, user: str, filters: FilterOptions, library: ClientOptions, output: OutputOptions) -> None:
    """List the copies that hold nothing which another photo lacks, each with that photo. Nothing is deleted."""
    from workers.cli.connection import connect
    from workers.cli.output import counted, show

    with connect(library) as connection:
        client = connection.client
        found = client.duplicates(user, bursts=bursts, **filters.arguments(client))
        ids = [id_ for each in found for id_ in (each.keep, *(other.image for other in each.others))]
        images = [image for image in client.look_up(ids) if image]
    paths = {image.id: image.path for image in images}
    rows = [
        {"image": id_, "kind": kind, "keep": each.keep, "path": paths.get(id_), "keep_path": paths.get(each.keep)}
        for each in found
        for id_, kind in ((other.image, other.kind) for other in each.others)
    ]
    click.echo(f"{counted(len(rows), 'photo')} to spare", err=True)
    show(rows, (str(row["path"] or row["image"]) for row in rows), output)
