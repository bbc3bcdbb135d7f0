"""The commands for photo folders: `add` and `remove`."""

from pathlib import Path

import click

from workers.cli.options import (
    ClientOptions,
    OutputOptions,
    StarOptions,
    client_options,
    exclude_option,
    is_given,
    photos_argument,
    star_options,
)
from workers.cli.reporting import reporting


@click.command()
@photos_argument
@exclude_option
@star_options
@client_options
@reporting
def add(
    photos: tuple[Path, ...],
    excluded: tuple[str, ...],
    stars: StarOptions,
    library: ClientOptions,
    output: OutputOptions,
) -> None:
    """Index photos and folders of them, with their XMP stars.

    They are read where they are. `eyeful serve` watches the folders from then on. With --url they are uploaded.
    """
    from workers.cli.connection import connect
    from workers.cli.output import counted, tell
    from workers.cli.photos import add_photos

    with connect(library, creates=True) as connection:
        before = connection.client.status()
        skipped = add_photos(connection, photos, stars, excluded, sets_owner=is_given("user"))
        after = connection.settle(patience=30)
    added = after.images - before.images
    ratings = after.ratings - before.ratings
    rated = f" and {counted(ratings, 'rating')} by {stars.user}" if ratings > 0 else ""
    sentence = f"Added {counted(max(0, added), 'new photo')}{rated}; the library has {after.images:,}"
    tell({"added": added, "ratings": ratings, "images": after.images, "skipped": skipped}, sentence, output)
    if skipped:
        raise click.ClickException(f"{counted(len(skipped), 'file')} could not be read")


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@client_options
@reporting
def remove(paths: tuple[Path, ...], library: ClientOptions, output: OutputOptions) -> None:
    """Take folders or photos out of the library, and stop watching them.

    No file is deleted. `eyeful add` brings them back with their ratings.
    """
    from workers.cli.connection import connect
    from workers.cli.output import counted, tell
    from workers.cli.photos import remove_photos

    with connect(library) as connection:
        before = connection.client.status()
        remove_photos(connection, paths)
        after = connection.settle(patience=30)
    removed = max(0, before.images - after.images)
    sentence = f"Removed {counted(removed, 'photo')}, and deleted no file; the library has {after.images:,}"
    tell({"removed": removed, "images": after.images}, sentence, output)
