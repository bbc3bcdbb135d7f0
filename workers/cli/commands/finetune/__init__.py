"""The `eyeful finetune` command."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import click

from workers.cli.options import (
    LOCATION_OPTIONS,
    ClientOptions,
    OutputOptions,
    TableOptions,
    as_record,
    client_options,
    table_options,
    value_options,
)
from workers.cli.parsing import Folder
from workers.cli.reporting import reporting
from workers.cli.unused_options import not_with, only_with, unused

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """What to train, and on which ratings. Each field is the option of its name."""

    base: Literal["siglip", "dinov2"]
    layers: int
    rate: float
    epochs: int
    attributes: Path | None
    attribute: tuple[str, ...]
    ratings: Path | None
    images: Path | None
    split: Path | None
    seed: int


@click.command()
@click.argument("folder", type=Folder(exists=False))
@click.option("--base", type=click.Choice(["siglip", "dinov2"]), default="siglip", help="The encoder to start from.")
@click.option("--layers", type=click.IntRange(1, 11), default=1, help="How many of its last blocks learn.")
@click.option("--rate", type=click.FloatRange(0, 1, min_open=True), default=3e-4, help="The new heads' learning rate.")
@click.option("--epochs", type=click.IntRange(1), default=20, help="The most passes; it stops when two bring nothing.")
@click.option("--attributes", type=FILE, help="A table of images with attribute columns.")
@click.option("--attribute", metavar="COLUMN", multiple=True, help="One of them, to be learned by a head of its own.")
@click.option("--ratings", type=FILE, help="Learn from this table and --images, in place of a library.")
@click.option("--images", type=Folder(exists=True), help="The folder that --ratings is about.")
@click.option("--split", type=Folder(exists=True), help="A split that `evaluate taste` saved.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Fixes which images are held out.")
@not_with("split", "seed")
@not_with("ratings", "url", "api_key", "encoder", *LOCATION_OPTIONS)
@only_with("ratings", "columns", "header", "sheet", "wide", "dates")
@as_record("training", TrainingOptions)
@table_options
@value_options
@client_options
@reporting
def finetune(
    folder: Path, training: TrainingOptions, table: TableOptions, library: ClientOptions, output: OutputOptions
) -> None:
    """Train an encoder on a library's ratings, and write it to FOLDER. Run it again to go on after an interruption."""
    if bool(training.ratings) != bool(training.images):
        raise click.UsageError("--ratings and --images go together")
    if bool(training.attributes) != bool(training.attribute):
        raise click.UsageError("--attributes and --attribute go together")
    _check_table_options(training, table)
    from workers.cli.commands.finetune import finetuning

    finetuning.finetune(folder, training, table, library, output)


def _check_table_options(training: TrainingOptions, table: TableOptions) -> None:
    from workers.cli.table_options import feedback_options, format_options, refuse_other_options

    applying = feedback_options(training.ratings, table) if training.ratings else set()
    if training.attributes:
        applying |= {"decimal"} | ({"encoding"} & format_options(training.attributes))
    if tables := [each for each in (training.ratings, training.attributes) if each]:
        refuse_other_options(applying, *tables)
    else:
        unused(["decimal", "encoding"], "without --ratings or --attributes")
