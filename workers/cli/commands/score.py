"""The `eyeful score` command."""

from typing import Any

import click

from workers.cli.options import (
    client_options,
    listing_options,
    reporting,
    user_option,
)


@click.command()
@click.argument("images", nargs=-1, required=True)
@user_option
@listing_options
@client_options
@reporting
def score(images: tuple[str, ...], **options: Any) -> None:
    """Predict a user's ratings of IMAGES, named by their ids or their files."""
    from workers.cli import asking

    asking.score(images, options)
