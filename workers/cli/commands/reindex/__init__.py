"""The `eyeful reindex` command."""

from typing import Any

import click

from workers.cli.options import (
    encoder_option,
    place_options,
    reporting,
)


@click.command()
@encoder_option(required=True, help="The new encoder.")
@click.option("--hide-missing", is_flag=True, help="Go on without the images whose pixels are not at hand.")
@place_options(hidden=True)
@reporting
def reindex(encoder: str, hide_missing: bool, **options: Any) -> None:
    """Change the encoder, and keep every rating and selection.

    Stop the service first. If it is interrupted the library is as it was, and the next run goes on from there.
    """
    from workers.cli.commands.reindex import reindexing

    reindexing.reindex(encoder, hide_missing, options)
