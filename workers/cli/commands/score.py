"""The `eyeful score` command."""

import click

from workers.cli.options import ClientOptions, OutputOptions, client_options, listing_options, user_option
from workers.cli.reporting import reporting


@click.command()
@click.argument("images", nargs=-1, required=True)
@user_option
@listing_options
@client_options
@reporting
def score(images: tuple[str, ...], user: str, library: ClientOptions, output: OutputOptions) -> None:
    """Predict a user's ratings of IMAGES, named by their ids or their files."""
    import msgspec

    from workers.cli.connection import connect
    from workers.cli.lookup import ids_of
    from workers.cli.output import show

    with connect(library) as connection:
        scores = connection.client.scores(user, ids_of(connection.client, images))
    lines = (f"{each.score:.3f}\t{each.stddev:.3f}\t{each.image}" for each in scores)
    show(msgspec.to_builtins(scores), lines, output)
