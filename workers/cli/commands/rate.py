"""The `eyeful rate` command."""

from typing import Any

import click

from workers.cli.options import (
    client_options,
    reporting,
    user_option,
)


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("image")
@click.argument("rating", type=float, required=False)
@click.option("--delete", is_flag=True, help="Take the rating back.")
@user_option
@client_options
@reporting
def rate(image: str, rating: float | None, delete: bool, **options: Any) -> None:
    """Rate an IMAGE, named by its id or its file."""
    if delete == (rating is not None):
        raise click.UsageError("give either a RATING or --delete")
    from workers.cli import asking

    asking.rate(image, rating, options)
