"""The `eyeful reindex` command."""

import click

from workers.cli.options import encoder_option, location_options
from workers.cli.reporting import reporting
from workers.runtime.location import Location


@click.command()
@encoder_option(required=True, help="The new encoder.")
@click.option("--hide-missing", is_flag=True, help="Go on without the images whose pixels are not at hand.")
@location_options(hidden=True)
@reporting
def reindex(encoder: str, hide_missing: bool, location: Location) -> None:
    """Change the encoder, and keep every rating and selection.

    Stop the service first. If it is interrupted the library is as it was, and the next run goes on from there.
    """
    from workers.cli.commands.reindex import reindexing

    reindexing.reindex(encoder, hide_missing, location)
