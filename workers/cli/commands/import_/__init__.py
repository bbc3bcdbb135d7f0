"""The `eyeful import` command."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from workers.cli.options import (
    ClientOptions,
    OutputOptions,
    TableOptions,
    client_options,
    leave_out_option,
    option,
    table_options,
    value_options,
)
from workers.cli.parsing import parse_scale
from workers.cli.reporting import reporting
from workers.cli.unused_options import only_with

if TYPE_CHECKING:
    from stream_app.core.scale import Scale


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--from-scale",
    metavar="LOW:HIGH",
    callback=parse_scale,
    help="Convert ratings from this scale. In a library of likes, those in its top quarter become likes.",
)
@option("--user", help="Who gave the ratings, if the table has no user column.")
@click.option("--sync", is_flag=True, help="Hide the images that the catalogue no longer has, until it has them again.")
@click.option("--force", is_flag=True, help="Let --sync hide most of the library.")
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@leave_out_option
@table_options
@value_options
@client_options
@reporting
@only_with("sync", "force")
def import_(
    files: tuple[Path, ...],
    from_scale: "Scale | None",
    user: str | None,
    sync: bool,
    force: bool,
    dry_run: bool,
    leave_out: tuple[str, ...],
    table: TableOptions,
    library: ClientOptions,
    output: OutputOptions,
) -> None:
    """Import ratings, interactions, or images' tags and fields, from tables; vectors; or an archive.

    A table is CSV, TSV, JSON Lines, Parquet or xlsx, and vectors are npz or Parquet.
    Every row is checked before any is sent. A catalogue says how things are now, and importing any other file again
    changes nothing.
    """
    from workers.cli.commands.import_ import importing

    form, mode = importing.RatingFormat(table, user, from_scale), importing.Mode(sync, force, dry_run)
    importing.import_files(files, form, leave_out, mode, library, output)
