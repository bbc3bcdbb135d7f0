"""The `eyeful embed` command."""

from pathlib import Path
from typing import Any

import click

from workers.cli.options import (
    encoder_option,
    reporting,
    table_options,
)


@click.command()
@click.argument("source", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@encoder_option(default="siglip", help="The library's encoder.")
@click.option("--threads", type=click.IntRange(1, 64), default=4, help="How many images are fetched at once.")
@click.option("--json", is_flag=True, help="Print JSON.")
@table_options
@reporting
def embed(source: Path, file: Path, **options: Any) -> None:
    """Encode images on this machine into a Parquet FILE for `import`.

    SOURCE is a folder, or a table of ids with paths or URLs. Run it again to go on, or to add what is new.
    """
    from workers.cli.commands.embed import embedding

    embedding.embed(source, file, options)
