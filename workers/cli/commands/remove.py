"""The `eyeful remove` command."""

from pathlib import Path

import click

from workers.cli.options import ClientOptions, OutputOptions, client_options
from workers.cli.reporting import reporting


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
