"""Every method fitted to one split, with its predictions. The experiments read from this."""

import logging
from collections.abc import Mapping

from stream_app.core.arrays import Floats
from stream_app.evaluation.findings import PRODUCT
from stream_app.evaluation.taste.baselines import GRIDS, Baselines
from stream_app.evaluation.taste.dataset import Dataset
from stream_app.evaluation.taste.linear import design_of
from stream_app.evaluation.taste.predictions import SHOTS, TEST, Predictions, tasks_of
from stream_app.evaluation.taste.product import Product
from stream_app.evaluation.taste.split import Split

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
