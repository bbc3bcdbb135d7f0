"""Test-then-train error beside River's BiasedMF and Vowpal Wabbit. It needs the `benchmarks` extra.

python benchmarks/prequential.py RATINGS VECTORS
"""

from functools import partial
from pathlib import Path

import click
import numpy as np
from vowpalwabbit import Workspace

from stream_app.core.arrays import Floats
from stream_app.evaluation.collection import Collection
from stream_app.evaluation.findings import as_text
from stream_app.evaluation.taste.dataset import Dataset
from stream_app.evaluation.taste.linear import centred
from stream_app.evaluation.taste.prequential import Rival, prequential
from stream_app.evaluation.taste.split import Ratings
from stream_app.evaluation.taste.study import split_of
from workers.cli.reporting import reporting

# Namespace u is the user, i the image's id and v its vector, so -q uv gives each user weights of their own.
MODELS = ("", "-q uv", "--lrq uv8", "--lrq ui8")
# The default update scales each feature to the same range, which a dense vector is better off without.
UPDATES = ("-l 0.01", "-l 0.05", "-l 0.5", "--adaptive -l 0.05", "--adaptive -l 0.2", "--sgd -l 0.05 --power_t 0")


def vowpal_wabbit(stream: Ratings, vectors: list[str], arguments: str) -> Floats:
    model = Workspace(f"--quiet -b 24 --min_prediction -2 --max_prediction 2 {arguments}")
    predictions = []
    for user, image, value in stream:
        example = model.parse(f"{value} |u u{user} |i i{image} |v {vectors[image]}")
        model.learn(example)
        # What it predicted before the update.
        predictions.append(example.get_simplelabel_prediction())
        model.finish_example(example)
    model.finish()
    return np.array(predictions)


@click.command()
@click.argument("ratings", type=Path)
@click.argument("vectors", type=Path)
@click.option("--stream", type=click.IntRange(1), default=10_000, help="The most ratings.")
@click.option("--seed", type=click.IntRange(0), default=0)
@reporting
def main(ratings: Path, vectors: Path, stream: int, seed: int) -> None:
    data = Dataset.read(ratings, Collection.read(vectors))
    features = centred(data.images.vectors)
    texts = [" ".join(f"{place}:{value:.4g}" for place, value in enumerate(row)) for row in features]
    settings: list[Rival] = [
        partial(vowpal_wabbit, vectors=texts, arguments=f"{model} {update}") for model in MODELS for update in UPDATES
    ]
    click.echo(as_text(prequential(data, split_of(data, seed).train[:stream], {"Vowpal Wabbit": settings})))


if __name__ == "__main__":
    main()
