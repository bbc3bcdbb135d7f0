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
@leave_out_option
@table_options
@value_options
@client_options
@reporting
def import_(
    files: tuple[Path, ...],
    from_scale: "Scale | None",
    user: str | None,
    leave_out: tuple[str, ...],
    table: TableOptions,
    library: ClientOptions,
    output: OutputOptions,
) -> None:
    """Import ratings, interactions, or images' tags and fields, from tables; vectors; or an archive.

    A table is CSV, TSV, JSON Lines, Parquet or xlsx, and vectors are npz or Parquet.
    Every row is checked before any is sent. Importing a file again changes nothing.
    """
    from workers.cli.commands.import_ import importing

    importing.import_files(files, importing.RatingFormat(table, user, from_scale), leave_out, library, output)
