"""The experiment on drift: whether scores follow a taste that flips, and what that costs users who do not change."""

from dataclasses import replace

import numpy as np

from stream_app.core.scale import Scale
from stream_app.evaluation.findings import PRODUCT, Finding, Lines, Table
from stream_app.evaluation.metrics import rmse
from stream_app.evaluation.taste.ablations import without_change_points
from stream_app.evaluation.taste.product import Product
from stream_app.evaluation.taste.split import Ratings, Split, too_few_newcomers

TITLE = "A change of taste"
UNWATCHED = "No change points"
BEFORE = 40
AFTER = (0, 5, 10, 15, 20, 30, 40)


def flipped_against_steady(product: Product, split: Split, scale: Scale) -> Finding:
    support, query = split.newcomers(BEFORE + AFTER[-1])
    if not len(query):
        return Finding(title=TITLE, method=too_few_newcomers(BEFORE + AFTER[-1]))
    mirror = scale.low + scale.high
    turned = replace(support, values=np.where(support.turns() < BEFORE, support.values, mirror - support.values))
    flipped = _errors(product.afresh(), turned, replace(query, values=mirror - query.values))
    steady = _errors(product.afresh(), support, query)

    cost = np.mean(steady[PRODUCT]) - np.mean(steady[UNWATCHED])
    figures = np.column_stack([*flipped.values(), *steady.values()]).tolist()
    columns = (f"{users}, change points {state}" for users in ("flipped", "steady") for state in ("on", "off"))
    return Finding(
        title=TITLE,
        method=f"A simulation on {len(query.by_user())} held-out users. After {BEFORE} ratings their taste flips: "
        "every later rating, and every test rating, is mirrored about the middle of the scale. The steady users are "
        "the same people with their ratings as given.",
        result=f"RMSE goes from {steady[PRODUCT][0]:.3f} to {flipped[PRODUCT][0]:.3f} at the flip. After "
        f"{AFTER[-1]} more ratings it is {flipped[PRODUCT][-1]:.3f}, against {flipped[UNWATCHED][-1]:.3f} without "
        f"change points. They change steady users' RMSE by {cost:+z.3f}.",
        table=Table(("later ratings", *columns), dict(zip(map(str, AFTER), figures, strict=True))),
        plots=[
            Lines("ratings since the flip", "RMSE of simulated users whose taste flips", AFTER, flipped),
            Lines(f"ratings after the first {BEFORE}", "RMSE of steady users", AFTER, steady),
        ],
    )


def _errors(product: Product, support: Ratings, query: Ratings) -> dict[str, list[float]]:
    errors: dict[str, list[float]] = {PRODUCT: [], UNWATCHED: []}
    for taught in product.after(support, [BEFORE + count for count in AFTER]):
        errors[PRODUCT].append(rmse(taught.scores(query), query.values))
        errors[UNWATCHED].append(rmse(taught.scores(query, without_change_points), query.values))
    return errors
