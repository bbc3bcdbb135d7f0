"""All the experiments on taste, from a data set to a report."""

import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from stream_app.core.arrays import Keys
from stream_app.core.errors import InvalidInputError
from stream_app.evaluation.findings import PRODUCT, Finding, Report, Table, standing
from stream_app.evaluation.metrics import rmse
from stream_app.evaluation.taste import unseen
from stream_app.evaluation.taste.baselines import GRIDS, Baselines
from stream_app.evaluation.taste.dataset import Dataset
from stream_app.evaluation.taste.drift import flipped_against_steady
from stream_app.evaluation.taste.fitted_methods import FittedMethods, read_predictions, save_predictions, tasks_of
from stream_app.evaluation.taste.linear import design_of
from stream_app.evaluation.taste.prequential import prequential
from stream_app.evaluation.taste.product import Product
from stream_app.evaluation.taste.questions import chosen_against_random
from stream_app.evaluation.taste.shots import few_shots, layers_off
from stream_app.evaluation.taste.split import Split, drawn

RIVAL = "Adapt by weight"

logger = logging.getLogger(__name__)


def split_of(data: Dataset, seed: int, *, test_users: Keys | None = None, long_tail: bool = True) -> Split:
    """A data set's split. Ratings without times are shuffled, as a table's order is seldom that of their arrival."""
    random = np.random.default_rng(seed)
    ratings = data.ratings if data.timed else data.ratings[random.permutation(len(data.ratings))]
    return drawn(ratings, random, test_users=test_users, long_tail=long_tail)


def evaluate_taste(
    data: Dataset, split: Split, out: Path, *, guests: Mapping[str, Path], resamples: int, stream: int, seed: int
) -> Report:
    """Saves the split and the product's predictions under `out`. `guests` names other methods' predictions."""
    _check(data, split)
    taken = guests.keys() & {PRODUCT, *GRIDS, "users"}
    if taken:
        raise InvalidInputError(f"--predictions: the report already uses the name {taken.pop()!r}; choose another")
    predictions = {name: read_predictions(path, data, tasks_of(split)) for name, path in guests.items()}
    data.save_split(out / "split", split)

    fitted = FittedMethods(data, split, predictions)
    random = np.random.default_rng([seed, 1])
    save_predictions(out / "predictions", data, fitted.tasks, fitted.predictions[PRODUCT])
    first, second = random.spawn(2)
    findings = [unseen.comparison(fitted, resamples, first), unseen.by_number_of_ratings(fitted)]
    logger.info("Varying K and the layers")
    findings += [unseen.sensitivity(fitted), few_shots(fitted), layers_off(fitted)]
    logger.info("Asking questions")
    findings.append(chosen_against_random(fitted.product, split, second))
    logger.info("Flipping tastes")
    findings.append(flipped_against_steady(fitted.product, split, data.scale))
    logger.info("Testing, then training")
    findings.append(prequential(data, split.train[:stream]))
    return _report(data, split, findings, seed)


def compare_features(data: Dataset, split: Split, out: Path, seed: int) -> Report:
    """One row of the paper's table 1. The split is saved under `out`, for the other rows to use."""
    _check(data, split)
    data.save_split(out / "split", split)
    vectors = data.images.vectors
    test = split.test
    baselines = Baselines(design_of(vectors), split.train, data.scale)
    errors = {
        PRODUCT: rmse(Product.trained(vectors, data.scale, split.train).scores(test), test.values),
        RIVAL: baselines.error(baselines.fit(RIVAL, baselines.tuned(RIVAL, split.validation)), test),
    }
    finding = Finding(
        title="Unseen images",
        method=f"RMSE on {len(test):,} ratings of the test images. {RIVAL} is tuned on the validation images.",
        result=f"RMSE {standing(errors, min)}.",
        table=Table(("method", "RMSE"), {name: [error] for name, error in errors.items()}),
    )
    return _report(data, split, [finding], seed)


def _check(data: Dataset, split: Split) -> None:
    empty = [part for part in ("train", "validation", "test") if not len(getattr(split, part))]
    if empty:
        raise InvalidInputError(
            f"{data.source}: the split has no {empty[0]} ratings; give ratings of more images, or hold out fewer users"
        )


def _report(data: Dataset, split: Split, findings: list[Finding], seed: int) -> Report:
    sizes = ", ".join(f"{len(ratings):,} {part}" for part, ratings in split._asdict().items())
    held_out = len(np.union1d(split.support.users, split.query.users))
    return Report(
        title=f"{PRODUCT} on taste",
        setup={
            "Ratings": str(data),
            "Images": str(data.images),
            "Split": f"{sizes} ratings; {held_out:,} users held out",
            "Seed": str(seed),
        },
        findings=findings,
        paper='An T. Nguyen and Josh Kelle, "Personalized Image Aesthetic Prediction"',
    )
