"""The commands that add, rate and ask."""

from pathlib import Path
from typing import Any

import click

from workers.cli.options import (
    client_options,
    listing_options,
    parse_duration,
    photos_argument,
    reporting,
    star_options,
    user_option,
)

COUNT = click.option("-n", "--count", type=click.IntRange(1, 1000), default=24, help="How many images.")


@click.command()
@photos_argument
@star_options
@client_options
@reporting
def add(photos: tuple[Path, ...], **options: Any) -> None:
    """Index photos and folders of them, with their XMP stars.

    They are read where they are. With --url they are uploaded.
    """
    from workers.cli.actions import photos as actions

    actions.add(photos, options)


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
    from workers.cli.actions import asking

    asking.rate(image, rating, options)


@click.command()
@click.argument("images", nargs=-1, required=True)
@user_option
@listing_options
@client_options
@reporting
def score(images: tuple[str, ...], **options: Any) -> None:
    """Predict a user's ratings of IMAGES, named by their ids or their files."""
    from workers.cli.actions import asking

    asking.score(images, options)


@click.command()
@COUNT
@click.option("--variety", type=click.FloatRange(0, 100), default=1.0, help="0 orders by score alone.")
@user_option
@listing_options
@client_options
@reporting
def top(count: int, variety: float, **options: Any) -> None:
    """List the best images that a user has not rated."""
    from workers.cli.actions import asking

    asking.top(count, variety, options)


@click.command()
@click.argument("words", nargs=-1)
@click.option("--like", metavar="IMAGE", help="Search by an image of the library, or by any image file.")
@click.option("--pick", metavar="IMAGE", multiple=True, help="An image that you mean. It refines, and teaches.")
@COUNT
@user_option
@listing_options
@client_options
@reporting
def search(words: tuple[str, ...], like: str | None, pick: tuple[str, ...], count: int, **options: Any) -> None:
    """Find images by WORDS, or by another image."""
    if bool(words) == bool(like):
        raise click.UsageError("give either WORDS or --like")
    from workers.cli.actions import asking

    asking.search(" ".join(words) or None, like, pick, count, options)


@click.command()
@click.argument("name")
@click.option("--valid", metavar="30d", default="30d", callback=parse_duration, help="How long the link works.")
@click.option("--address", metavar="URL", help="The service's address as their device knows it.")
@client_options
@reporting
def invite(name: str, valid: float, address: str | None, **options: Any) -> None:
    """Print a link that opens the page as NAME, with their own ratings and no others. The service must be running."""
    from workers.cli.actions import inviting

    inviting.invite(name, round(valid), address, options)


@click.command()
@click.argument("user")
@click.option("--yes", is_flag=True, help="Do not ask.")
@client_options
@reporting
def forget(user: str, yes: bool, **options: Any) -> None:
    """Erase a USER's id and ratings, and all that they taught."""
    from workers.cli.actions import asking

    asking.forget(user, yes, options)


@click.command()
@client_options
@reporting
def status(**options: Any) -> None:
    """Show what the library holds, and what is still being learned."""
    from workers.cli.actions import asking

    asking.status(options)


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--keep", type=click.IntRange(1), required=True, help="How many photos to pick.")
@click.option(
    "--copy-to",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="A new folder for copies of the picks, with their RAW files and sidecars.",
)
@star_options
@listing_options
@client_options
@reporting
def cull(folder: Path, keep: int, copy_to: Path | None, **options: Any) -> None:
    """Pick the best of a shoot by your taste. No original is changed or deleted."""
    from workers.cli.actions import culling

    culling.cull(folder, keep, copy_to, options)


COMMANDS = [add, rate, score, top, search, cull, invite, forget, status]
