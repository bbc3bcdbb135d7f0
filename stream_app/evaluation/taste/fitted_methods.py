"""The methods that are fitted to a split, and predictions as files, so that a method from elsewhere is scored too.

A task is a set of ratings to predict: "test", or the held-out users' query after a number of shots.
"""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.core.errors import InvalidInputError
from stream_app.evaluation.findings import PRODUCT
from stream_app.evaluation.taste.baselines import GRIDS, Baselines
from stream_app.evaluation.taste.dataset import Dataset
from stream_app.evaluation.taste.linear import design_of
from stream_app.evaluation.taste.product import Product
from stream_app.evaluation.taste.split import Ratings, Split

TEST = "test"
SHOTS = {"0-shot": 0, "10-shot": 10, "100-shot": 100}

Predictions = dict[str, Floats]
"""One method's, by task."""


def tasks_of(split: Split) -> dict[str, Ratings]:
    queries = {task: split.newcomers(shots)[1] for task, shots in SHOTS.items()}
    return {TEST: split.test} | {task: query for task, query in queries.items() if len(query)}


def read_predictions(path: Path, data: Dataset, tasks: Mapping[str, Ratings]) -> Predictions:
    """A file answers the test task. A folder holds a file for each task that it answers."""
    if path.is_dir():
        files = {task: path / f"{task}.csv" for task in tasks}
        paths = {task: file for task, file in files.items() if file.exists()}
    else:
        paths = {TEST: path}
    if not paths:
        raise InvalidInputError(f"{path}: it holds no predictions; add one of {', '.join(f'{t}.csv' for t in tasks)}")
    return {task: _aligned(file, data, tasks[task]) for task, file in paths.items()}


def save_predictions(folder: Path, data: Dataset, tasks: Mapping[str, Ratings], predictions: Predictions) -> None:
    for task, values in predictions.items():
        data.save_part(folder / f"{task}.csv", replace(tasks[task], values=values))


def _aligned(path: Path, data: Dataset, asked: Ratings) -> Floats:
    given = {(user, image): value for user, image, value in data.read_part(path)}
    missing = [(user, image) for user, image, _ in asked if (user, image) not in given]
    if missing:
        user, image = missing[0]
        raise InvalidInputError(
            f"{path}: it lacks {len(missing):,} of the {len(asked):,} predictions, such as {list(data.users)[user]!r} "
            f"on {data.images.ids[image]!r}; add them, or pass --split with the split that they were made for"
        )
    return np.clip([given[user, image] for user, image, _ in asked], data.scale.low, data.scale.high)


logger = logging.getLogger(__name__)


class FittedMethods:
    """The product and the baselines, fitted to one split.

    `predictions` is by method and then task. `taught` has, for each task, the product as it answered it.
    """

    def __init__(self, data: Dataset, split: Split, guests: Mapping[str, Predictions]) -> None:
        self.data = data
        self.split = split
        self.tasks = tasks_of(split)
        self.design = design_of(data.images.vectors)
        given = {task: split.newcomers(SHOTS[task])[0].first(SHOTS[task]) for task in self.tasks if task in SHOTS}

        logger.info("Training %s", PRODUCT)
        self.product = Product.trained(data.images.vectors, data.scale, split.train)
        self.taught = {TEST: self.product} | {task: self.product.afresh() for task in given}
        for task, ratings in given.items():
            self.taught[task].rate(ratings)
        self.predictions = {PRODUCT: {task: self.taught[task].scores(asked) for task, asked in self.tasks.items()}}

        logger.info("Tuning the batch methods")
        self.baselines = Baselines(self.design, split.train, data.scale)
        self.settings = {name: self.baselines.tuned(name, split.validation) for name in GRIDS}
        given[TEST] = split.train
        for name, settings in self.settings.items():
            method = self.baselines.fit(name, settings)
            self.predictions[name] = {
                task: self.baselines.predict(method, given[task], asked) for task, asked in self.tasks.items()
            }
        self.predictions |= guests

    def answers(self, task: str) -> dict[str, Floats]:
        return {name: predictions[task] for name, predictions in self.predictions.items() if task in predictions}
