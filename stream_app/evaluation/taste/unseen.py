"""The paper's three experiments: known users' ratings of images that nobody has rated."""

import logging
from itertools import pairwise

import numpy as np
from scipy.stats import norm

from stream_app.evaluation.findings import PRODUCT, Cell, Dots, Finding, Lines, Table, standing
from stream_app.evaluation.metrics import rmse
from stream_app.evaluation.taste.baselines import MIXTURE, TOPIC_COUNTS, Baselines
from stream_app.evaluation.taste.fitted_methods import TEST, FittedMethods
from stream_app.evaluation.taste.mixture import founders
from stream_app.evaluation.taste.product import Product

GROUP_STARTS = (0, 1, 6, 11, 31, 101, 1001)

logger = logging.getLogger(__name__)


def comparison(fitted: FittedMethods, resamples: int, random: np.random.Generator) -> Finding:
    """The paper's table 2."""
    test = fitted.split.test
    errors = {name: rmse(scores, test.values) for name, scores in fitted.answers(TEST).items()}
    runs = []
    for done in range(resamples):
        logger.info("Bootstrap resample %d of %d", done + 1, resamples)
        runs.append(_resampled(fitted, random))
    resampled = {name: [run[name] for run in runs if name in run] for name in errors}
    spreads = {
        name: (float(np.mean(each)), float(np.std(each, ddof=1))) for name, each in resampled.items() if len(each) > 1
    }
    scores, stddevs = fitted.product.scores_and_stddevs(test)
    covered = np.mean(abs(scores - test.values) <= norm.ppf(0.95) * stddevs)

    rows: dict[str, list[Cell]] = {}
    for name, error in errors.items():
        settings = (f"{key.replace('_', ' ')} {value:g}" for key, value in fitted.settings.get(name, {}).items())
        rows[name] = [error, *spreads.get(name, (None, None)), "defaults" if name == PRODUCT else ", ".join(settings)]
    plots = [Dots("Test RMSE (lower is better)", {name: (error, 0) for name, error in errors.items()})]
    method = (
        f"RMSE on {len(test):,} ratings of the test images. {PRODUCT} takes one pass on its defaults; each batch "
        "method takes the settings that do best on the validation images."
    )
    if spreads:
        plots.append(Dots(f"Mean and standard deviation in {resamples} bootstrap resamples", spreads))
        method += (
            " A resample draws the training ratings with replacement. The service keeps one rating for each user and"
            " image, so every method gets the distinct ones, about 63%, and its error rises."
        )
    return Finding(
        title="Unseen images",
        method=method,
        result=f"RMSE {standing(errors, min)}. The 90% intervals cover {covered:.1%} of the ratings.",
        table=Table(("method", "RMSE", "bootstrap mean", "bootstrap SD", "settings"), rows),
        plots=plots,
    )


def by_number_of_ratings(fitted: FittedMethods) -> Finding:
    """The paper's figure 5."""
    test = fitted.split.test
    counts = fitted.split.train.counts(test.users)
    groups = {}
    for start, end in pairwise((*GROUP_STARTS, np.inf)):
        rows = (start <= counts) & (counts < end)
        if rows.any():
            groups[_group_name(start, end)] = rows
    errors = {
        name: [rmse(scores[rows], test.values[rows]) for rows in groups.values()]
        for name, scores in fitted.answers(TEST).items()
    }
    gaps = np.round(errors[PRODUCT], 3) - np.min(list(errors.values()), axis=0).round(3)
    users = [len(np.unique(test.users[rows])) for rows in groups.values()]
    return Finding(
        title="Error by number of ratings",
        method="Test RMSE, with users grouped by how many training ratings they have.",
        result=f"{PRODUCT} is best or level in {np.sum(gaps == 0)} of {len(gaps)} groups"
        + (f", and trails by at most {gaps.max():.3f}." if gaps.any() else "."),
        table=Table(("method", *groups), {**errors, "users": users}),
        plots=[Lines("training ratings of the user", "Test RMSE", list(groups), errors)],
    )


def sensitivity(fitted: FittedMethods) -> Finding:
    """The paper's figure 6."""
    train, validation, test, *_ = fitted.split
    baselines = fitted.baselines
    rows = {}
    for topics in sorted({len(founders(train, topics)) for topics in TOPIC_COUNTS}):
        method = baselines.fit(MIXTURE, fitted.settings[MIXTURE] | {"topics": topics})
        k = int(train.counts(founders(train, topics)).min()) - 1
        rows[str(topics)] = k, baselines.error(method, validation), baselines.error(method, test)
    errors = [error for *_, error in rows.values()]
    ours = rmse(fitted.predictions[PRODUCT][TEST], test.values)
    ticks = [f"{k}\n({topics})" for topics, (k, *_) in rows.items()]
    return Finding(
        title="Sensitivity to K",
        method="The batch mixture starts a topic from each user with more than K ratings. K is set to give each "
        f"number of topics, and ties are cut. {PRODUCT} has no such setting.",
        result=f"The batch mixture's RMSE lies between {min(errors):.3f} and {max(errors):.3f}; "
        f"{PRODUCT}'s is {ours:.3f}.",
        table=Table(("topics", "K", "validation RMSE", "test RMSE"), rows),
        plots=[Lines("K (topics)", "Test RMSE", ticks, {PRODUCT: [ours] * len(rows), MIXTURE: errors})],
    )


def _group_name(start: float, end: float) -> str:
    """The label of the users who have from `start` ratings up to, but not including, `end`."""
    if end == 1:
        return "0"
    return f"{start}+" if end == np.inf else f"{start}\N{EN DASH}{end - 1}"


def _resampled(fitted: FittedMethods, random: np.random.Generator) -> dict[str, float]:
    data = fitted.data
    train, _, test, *_ = fitted.split
    train = train[np.unique(random.integers(len(train), size=len(train)))]
    product = Product.trained(data.images.vectors, data.scale, train)
    baselines = Baselines(fitted.design, train, data.scale)
    errors = {name: baselines.error(baselines.fit(name, settings), test) for name, settings in fitted.settings.items()}
    return errors | {PRODUCT: rmse(product.scores(test), test.values)}
