"""The commands that move data in and out, and change the encoder."""

from pathlib import Path
from typing import Any

import click

from workers.cli.options import (
    client_options,
    encoder_option,
    option,
    parse_scale,
    place_options,
    reporting,
    table_options,
    user_option,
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
    from workers.cli.actions import importing

    importing.import_files(files, options)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--scores", is_flag=True, help="Write the user's score for every image, as CSV.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@user_option
@client_options
@reporting
def export(file: Path, scores: bool, force: bool, **options: Any) -> None:
    """Write the whole library to an archive, or its ratings to a FILE that ends in .csv."""
    if file.suffix.lower() in (".xlsx", ".parquet", ".tsv", ".json", ".jsonl", ".npz"):
        raise click.UsageError("FILE is written as CSV, if it ends in .csv, or else as a zip; end it in one of those")
    if file.exists() and not force:
        raise click.UsageError(f"{file} exists; choose another name, or pass --force")
    from workers.cli.actions import exporting

    exporting.export(file, scores, options)


@click.command()
@encoder_option(required=True, help="The new encoder.")
@click.option("--hide-missing", is_flag=True, help="Go on without the images whose pixels are not at hand.")
@place_options(hidden=True)
@reporting
def reindex(encoder: str, hide_missing: bool, **options: Any) -> None:
    """Change the encoder, and keep every rating and selection.

    Stop the service first. If it is interrupted the library is as it was, and the next run goes on from there.
    """
    from workers.cli.actions import reindexing

    reindexing.reindex(encoder, hide_missing, options)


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
    from workers.cli.actions import embedding

    embedding.embed(source, file, options)


COMMANDS = [embed, import_, export, reindex]
