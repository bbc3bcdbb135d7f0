"""The `eyeful search` command."""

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
@click.argument("words", nargs=-1)
@click.option("--like", metavar="IMAGE", help="Search by an image of the library, or by any image file.")
@click.option("--pick", metavar="IMAGE", multiple=True, help="An image that you mean. It refines, and teaches.")
@count_option
@user_option
@listing_options
@client_options
@reporting
def search(words: tuple[str, ...], like: str | None, pick: tuple[str, ...], count: int, **options: Any) -> None:
    """Find images by WORDS, or by another image."""
    if bool(words) == bool(like):
        raise click.UsageError("give either WORDS or --like")
    from workers.cli import asking

    asking.search(" ".join(words) or None, like, pick, count, options)
