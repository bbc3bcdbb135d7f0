"""The `eyeful embed` command."""

from pathlib import Path

import click

from workers.cli.options import (
    OutputOptions,
    TableOptions,
    encoder_option,
    json_option,
    leave_out_option,
    spelling_options,
    table_options,
)
from workers.cli.reporting import reporting


@click.command()
@click.argument("source", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@encoder_option(default="siglip", help="The library's encoder.")
@click.option("--threads", type=click.IntRange(1, 64), default=4, help="How many images are fetched at once.")
@json_option
@leave_out_option
@table_options
@spelling_options
@reporting
def embed(
    source: Path,
    file: Path,
    encoder: str,
    threads: int,
    leave_out: tuple[str, ...],
    table: TableOptions,
    output: OutputOptions,
) -> None:
    """Encode images on this machine into a Parquet FILE for `import`.

    SOURCE is a folder, or a table of ids with paths or URLs, whose other columns are tags and fields.
    Run it again to go on, or to add what is new.
    """
    from workers.cli.commands.embed import embedding

    embedding.embed(source, file, encoder, threads, leave_out, table, output)
