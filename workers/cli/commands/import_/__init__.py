"""The `eyeful import` command."""

from pathlib import Path
from typing import Any

import click

from workers.cli.options import (
    client_options,
    option,
    parse_scale,
    reporting,
    table_options,
    value_options,
)


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--from-scale", metavar="LOW:HIGH", callback=parse_scale, help="Convert ratings from this scale.")
@option("--user", help="Who gave the ratings, if the table has no user column.")
@table_options
@value_options
@client_options
@reporting
def import_(files: tuple[Path, ...], **options: Any) -> None:
    """Import ratings (CSV, TSV, JSON Lines, Parquet, xlsx), vectors (npz, Parquet) or an archive.

    Every row is checked before any is sent. Importing a file again changes nothing.
    """
    from workers.cli.commands.import_ import importing

    importing.import_files(files, options)
