"""The `eyeful cull` command."""

from pathlib import Path

import click

from workers.cli.options import ClientOptions, OutputOptions, StarOptions, client_options, listing_options, star_options
from workers.cli.reporting import reporting


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--keep", type=click.IntRange(1), required=True, help="How many photos to pick.")
@click.option(
    "--copy-to",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="A new folder for copies of the picks, with their RAW files and sidecars.",
)
@click.option("--dropped", is_flag=True, help="List the other frames in place of the picks, each with its reason.")
@star_options
@listing_options
@client_options
@reporting
def cull(
    folder: Path,
    keep: int,
    copy_to: Path | None,
    dropped: bool,
    stars: StarOptions,
    library: ClientOptions,
    output: OutputOptions,
) -> None:
    """Pick the best of a shoot by your taste. No original is changed or deleted."""
    from workers.cli.commands.cull import culling

    culling.cull(folder, keep, copy_to, dropped, stars, library, output)
