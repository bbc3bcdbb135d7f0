"""The `eyeful cull` command."""

from pathlib import Path

import click

from workers.cli.options import (
    ClientOptions,
    OutputOptions,
    StarOptions,
    client_options,
    listing_options,
    pick_options,
    unstarred_option,
    user_option,
)
from workers.cli.reporting import reporting


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--keep", type=click.IntRange(1), required=True, help="How many photos to pick.")
@pick_options
@click.option("--dropped", is_flag=True, help="List the other frames in place of the picks, each with its reason.")
@user_option
@unstarred_option
@listing_options
@client_options
@reporting
def cull(
    folder: Path,
    keep: int,
    copy_to: Path | None,
    write_xmp: bool,
    dropped: bool,
    user: str,
    unstarred_low: bool | None,
    library: ClientOptions,
    output: OutputOptions,
) -> None:
    """Pick the best of a shoot by your taste. No original is changed or deleted."""
    from workers.cli.commands.cull import culling

    stars = StarOptions(user=user, unstarred_low=unstarred_low, is_owner=False)
    culling.cull(folder, keep, copy_to, write_xmp, dropped, stars, library, output)
