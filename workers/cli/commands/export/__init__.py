"""The `eyeful export` command."""

from pathlib import Path

import click

from workers.cli.options import ClientOptions, OutputOptions, client_options, is_given, option
from workers.cli.reporting import reporting
from workers.cli.unused_options import is_on_command_line, unused


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--scores", is_flag=True, help="Write the user's score for every image, as CSV.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@option("--user", default="me", help="Whose scores. Without --scores, write only this person's data.")
@client_options
@reporting
def export(file: Path, scores: bool, force: bool, user: str, library: ClientOptions, output: OutputOptions) -> None:
    """Write the whole library to an archive, or its ratings to a FILE that ends in .csv.

    With --user, a .csv has only that person's ratings, and a .json has all that is held on them.
    """
    suffix = file.suffix.lower()
    if suffix in (".xlsx", ".parquet", ".tsv", ".jsonl", ".npz"):
        raise click.UsageError("FILE is written as CSV, if it ends in .csv, or else as a zip; end it in one of those")
    if suffix == ".json":
        unused(["scores"], "on a .json file, since scores are written as CSV")
        if not is_given("user"):
            raise click.UsageError("a .json FILE holds one person's data; pass --user NAME, or end it in .csv or .zip")
    elif not scores and suffix != ".csv":
        unused(["user"], "on an archive, which holds everyone's data (a .json or .csv FILE holds one person's)")
    # A variable that is set for the other commands must not cut a backup down to one person.
    is_personal = scores or suffix == ".json" or is_on_command_line("user")
    if is_given("user") and not is_personal:
        click.echo(f"{file} will hold everyone's data, whatever EYEFUL_USER says", err=True)
    if file.exists() and not force:
        raise click.UsageError(f"{file} exists; choose another name, or pass --force")
    from workers.cli.commands.export import exporting

    exporting.export(file, scores, user if is_personal else None, library, output)
