"""The experiment on questions: how many ratings of chosen images teach as much as 20 of random ones."""

from collections.abc import Iterator

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.evaluation.findings import PRODUCT, Finding, Lines, Table
from stream_app.evaluation.metrics import rank_correlation, rmse
from stream_app.evaluation.taste.product import Product
from stream_app.evaluation.taste.split import Ratings, Split, too_few_newcomers

TITLE = "Chosen questions"
RANDOM = "Random questions"
TO_MATCH = 20
MOST = 30
COUNTS = range(0, MOST + 1, 5)
RANDOM_ORDERS = 4
RESAMPLES = 1000


def chosen_against_random(product: Product, split: Split, random: np.random.Generator) -> Finding:
    support, query = split.newcomers(2 * MOST)
    if not len(query):
        return Finding(title=TITLE, method=too_few_newcomers(2 * MOST))

    def losses(taught: Product) -> Floats:
        """(2, users): the squared error and the negated rank correlation, so that less is better in both."""
        scores = taught.scores(query)
        return np.stack([query.per_user(rmse, scores) ** 2, -query.per_user(rank_correlation, scores)])

    chosen = np.array([losses(each) for each in _asking(product.afresh(), support)])
    orders = (support[random.permutation(len(support))] for _ in range(RANDOM_ORDERS))
    by_chance = np.mean([[losses(each) for each in product.afresh().after(order, COUNTS)] for order in orders], axis=0)

    leads = by_chance[COUNTS.index(TO_MATCH)] - chosen
    by_error, by_rank = (matching(leads[:, measure], random) for measure in range(2))
    curves = {PRODUCT: chosen[list(COUNTS)].mean(2), RANDOM: by_chance.mean(2)}
    errors = {name: np.sqrt(curve[:, 0]) for name, curve in curves.items()}
    correlations = {name: -curve[:, 1] for name, curve in curves.items()}
    figures = np.column_stack([*errors.values(), *correlations.values()]).tolist()
    return Finding(
        title=TITLE,
        method=f"{leads.shape[2]} held-out users answer one question at a time, from among the training and validation "
        f"images that they rated, and are scored on the test images. Random questions are the mean of {RANDOM_ORDERS} "
        "orders. The intervals come from resampling the users.",
        result=f"Chosen ratings that match {TO_MATCH} random ones: {by_error} by RMSE, {by_rank} by rank correlation.",
        table=Table(
            ("ratings", "RMSE, chosen", "RMSE, random", "correlation, chosen", "correlation, random"),
            dict(zip(map(str, COUNTS), figures, strict=True)),
        ),
        plots=[
            Lines("ratings given", "RMSE", COUNTS, errors),
            Lines("ratings given", "Rank correlation", COUNTS, correlations),
        ],
    )


def matching(leads: Floats, random: np.random.Generator) -> str:
    """The first count at which the mean lead is not negative. `leads` is (counts from 0, users).

    >>> matching(np.array([[-2.0, -3.0], [-1.0, -1.0], [1.0, 0.0]]), np.random.default_rng(0))
    '2 (90% interval 2 to 2)'
    """
    counts, users = leads.shape
    weights = np.vstack([np.ones(users), random.multinomial(users, np.full(users, 1 / users), RESAMPLES)])
    firsts = np.column_stack([weights @ leads.T >= 0, np.ones(len(weights), bool)]).argmax(1)
    found = firsts[0], *np.quantile(firsts[1:], [0.05, 0.95], method="nearest")
    return "{} (90% interval {} to {})".format(*(each if each < counts else f"over {counts - 1}" for each in found))


def _asking(product: Product, unasked: Ratings) -> Iterator[Product]:
    """The product before any question, and after each."""
    yield product
    for _ in range(MOST):
        asked = np.zeros(len(unasked), bool)
        for user, rows in unasked.by_user().items():
            asked[rows] = unasked.images[rows] == product.question(user, unasked.images[rows].tolist())
        product.rate(unasked[asked])
        unasked = unasked[~asked]
        yield product
