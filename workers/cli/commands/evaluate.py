"""The `eyeful evaluate` commands, and what they print."""

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream_app.core.errors import InvalidInputError, needs_extra
from workers.cli.options import TableOptions, table_options, together, value_options
from workers.cli.parsing import Folder, parse_pairs, parse_scale
from workers.cli.reporting import reporting
from workers.cli.unused_options import CommandGroup, Decorator, not_with, unused

if TYPE_CHECKING:
    from stream_app.core.scale import Scale
    from stream_app.evaluation.collection import Collection
    from stream_app.evaluation.findings import Report

EXISTING = click.Path(exists=True, path_type=Path)
CHANCE = click.FloatRange(0, 1)


def _shared_options(out: str) -> Decorator:
    return together(
        click.option("--out", type=Folder(exists=False), default=out, help="The folder to write to."),
        click.option(
            "--encoder",
            metavar="siglip|dinov2|classic|PATH",
            default="siglip",
            help="What turns IMAGES into vectors, if it is a folder.",
        ),
        click.option("--seed", type=click.IntRange(0), default=0, help="Fixes the evaluation's random draws."),
    )


@click.group(cls=CommandGroup)
def evaluate() -> None:
    """Measure the learner on your own data."""


@evaluate.command()
@click.argument("ratings", type=EXISTING)
@click.argument("images", type=EXISTING)
@_shared_options(out="taste-report")
@table_options
@value_options
@click.option(
    "--scale", metavar="LOW:HIGH", callback=parse_scale, help="The range of ratings, if wider than the table's."
)
@click.option("--test-users", type=EXISTING, help="A table whose user column names the users to hold out.")
@click.option("--split", type=Folder(exists=True), help="A saved split, in place of a new one.")
@click.option(
    "--predictions",
    metavar="NAME=PATH",
    multiple=True,
    callback=parse_pairs,
    help="Another method's, to score beside ours.",
)
@click.option("--long-tail/--all-ratings", default=True, help="Cut each user's training ratings to between 2 and 150.")
@click.option("--resamples", type=click.IntRange(0), default=10, help="Bootstrap resamples of the training ratings.")
@click.option("--stream", type=click.IntRange(1), default=10_000, help="The most ratings for test-then-train.")
@click.option("--brief", is_flag=True, help="Only Eyeful and Adapt by weight on unseen images, to compare encoders.")
@not_with("split", "test_users", "long_tail")
@not_with("brief", "predictions", "resamples", "stream")
@reporting
def taste(
    ratings: Path,
    images: Path,
    out: Path,
    encoder: str,
    seed: int,
    scale: "Scale | None",
    test_users: Path | None,
    split: Path | None,
    predictions: dict[str, str],
    long_tail: bool,
    resamples: int,
    stream: int,
    brief: bool,
    table: TableOptions,
) -> None:
    """Score predictions of RATINGS, a table of user, image and rating.

    IMAGES is a folder of images or a file of vectors.
    """
    if split and brief:
        unused(["seed"], "with both --split and --brief, which leave nothing to draw")
    _prepare()
    from stream_app.evaluation.taste.dataset import Dataset
    from stream_app.evaluation.taste.study import compare_features, evaluate_taste, split_of
    from workers.cli.table_options import feedback_options, refuse_other_options

    refuse_other_options(feedback_options(ratings, table), ratings)
    data = Dataset.read(ratings, _collection(images, encoder, "taste"), scale, table.columns, **table.reading())
    held_out = data.read_users(test_users) if test_users else None
    parts = data.read_split(split) if split else split_of(data, seed, test_users=held_out, long_tail=long_tail)
    if brief:
        return _print_and_save(compare_features(data, parts, out, seed), out)
    guests = {name: Path(path).expanduser() for name, path in predictions.items()}
    return _print_and_save(
        evaluate_taste(data, parts, out, guests=guests, resamples=resamples, stream=stream, seed=seed), out
    )


@evaluate.command()
@click.argument("labels", type=EXISTING)
@click.argument("images", type=EXISTING)
@_shared_options(out="retrieval-report")
@table_options
@click.option("--sessions", type=click.IntRange(1), default=2000, help="Sessions for the learning curves.")
@click.option("--trials", type=click.IntRange(0), default=20, help="Runs of each of the paper's two experiments.")
@click.option("--notices", type=CHANCE, default=0.7, help="The chance of noticing a relevant image.")
@click.option("--picks", type=click.IntRange(1), default=4, help="The most relevant images picked in a session.")
@click.option("--errs", type=CHANCE, default=0.1, help="The chance of one wrong pick in a session.")
@click.option("--aimless", type=CHANCE, default=0.0, help="The chance that a session picks at random.")
@reporting
def retrieval(
    labels: Path,
    images: Path,
    out: Path,
    encoder: str,
    seed: int,
    sessions: int,
    trials: int,
    notices: float,
    picks: int,
    errs: float,
    aimless: float,
    table: TableOptions,
) -> None:
    """Simulate searches for the classes in LABELS, a table of image and label.

    A table of image and query is searched by its words instead. IMAGES is a folder of images or a file of vectors.
    """
    _prepare()
    from stream_app.evaluation.retrieval.classes import Classes
    from stream_app.evaluation.retrieval.queries import evaluate_queries
    from stream_app.evaluation.retrieval.simulation import SimulatedUser
    from stream_app.evaluation.retrieval.study import evaluate_retrieval
    from stream_app.transfer.tables.manifests import LabelRow, read_labels
    from workers.cli.table_options import format_options, refuse_other_options
    from workers.runtime.encoders import encoder_for

    refuse_other_options(format_options(labels), labels)
    rows = list(read_labels(labels, table.columns, **table.reading()))
    has_queries = any(isinstance(row, LabelRow) and row.is_query for row in rows)
    if has_queries:
        unused(["sessions", "trials", "notices", "picks", "errs", "aimless"], f"on {labels}, which has queries")
        if not ((reader := encoder_for(encoder)) and reader.reads_text):
            raise InvalidInputError(f"--encoder: {encoder} reads no text, and {labels} has queries; use siglip")
    collection = _collection(images, encoder, "search", reads_text=has_queries)
    pairs = [(row.label, image) for row, image in collection.located(rows, labels)]
    if has_queries and reader:
        return _print_and_save(evaluate_queries(pairs, collection, reader, seed), out)
    user = SimulatedUser(notices=notices, picks=picks, errs=errs, aimless=aimless)
    classes = Classes.of(pairs, collection, labels)
    return _print_and_save(evaluate_retrieval(classes, user, sessions=sessions, trials=trials, seed=seed), out)


@evaluate.command()
@click.argument("log", type=EXISTING)
@click.argument("images", type=EXISTING)
@_shared_options(out="feed-report")
@table_options
@value_options
@click.option(
    "--scale",
    metavar="LOW:HIGH",
    callback=parse_scale,
    help="The range of stars, if wider than the log's. With `likes`, a log needs no rating or type column.",
)
@click.option("--users", type=click.IntRange(10), default=2000, help="The most users to test, drawn at random.")
@reporting
def feed(
    log: Path, images: Path, out: Path, encoder: str, seed: int, scale: "Scale | None", users: int, table: TableOptions
) -> None:
    """Tell whether the feed beats simple methods on LOG, a table of user, image, rating or type, and time.

    IMAGES is a folder of images or a file of vectors.
    """
    _prepare()
    from stream_app.evaluation.feed.site_log import SiteLog
    from stream_app.evaluation.feed.study import evaluate_feed
    from workers.cli.table_options import feedback_options, refuse_other_options

    refuse_other_options(feedback_options(log, table), log)
    site = SiteLog.read(log, _collection(images, encoder, "search"), scale, table.columns, seed, **table.reading())
    _print_and_save(evaluate_feed(site, most_users=users, seed=seed), out)


def _prepare() -> None:
    from workers.runtime.console import start_logging

    # Threads only slow the many small matrices, and each library reads this once, as it loads.
    os.environ["OMP_NUM_THREADS"] = "1"
    start_logging()
    # The plots come last, and nobody should wait minutes to hear that they cannot be drawn.
    with needs_extra("plots", "the report"):
        import_module("stream_app.evaluation.plots")


def _collection(images: Path, encoder_name: str, purpose: str, *, reads_text: bool = False) -> "Collection":
    from stream_app.evaluation.collection import Collection
    from workers.runtime.encoders import encoder_for

    encoder = encoder_for(encoder_name) if images.is_dir() else None
    if encoder:
        part = slice(encoder.split, None) if purpose == "taste" else slice(encoder.split or None)
        return Collection.encode(images.resolve(), encoder, part)
    if not (images.is_dir() or reads_text):
        unused(["encoder"], f"on {images}, which holds vectors already")
    return Collection.read(images)


def _print_and_save(report: "Report", out: Path) -> None:
    from stream_app.evaluation.findings import as_text
    from stream_app.evaluation.output import REPORT, RESULTS, save_report

    for finding in report.findings:
        click.echo(as_text(finding))
    save_report(report, out)
    click.echo(f"Wrote {out / REPORT} and {out / RESULTS}")
