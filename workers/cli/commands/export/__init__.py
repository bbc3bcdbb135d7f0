"""The `eyeful export` command."""

from pathlib import Path

import click

from workers.cli.options import ClientOptions, OutputOptions, client_options, user_option
from workers.cli.reporting import reporting


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--scores", is_flag=True, help="Write the user's score for every image, as CSV.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@user_option
@client_options
@reporting
def export(file: Path, scores: bool, force: bool, user: str, library: ClientOptions, output: OutputOptions) -> None:
    """Write the whole library to an archive, or its ratings to a FILE that ends in .csv."""
    if file.suffix.lower() in (".xlsx", ".parquet", ".tsv", ".json", ".jsonl", ".npz"):
        raise click.UsageError("FILE is written as CSV, if it ends in .csv, or else as a zip; end it in one of those")
    if file.exists() and not force:
        raise click.UsageError(f"{file} exists; choose another name, or pass --force")
    from workers.cli.commands.export import exporting

    exporting.export(file, scores, user, library, output)
