"""Ratings made durable and learned a second, over HTTP, beside River and Vowpal Wabbit in this process."""

import argparse
import time
from collections import defaultdict
from typing import Any

import numpy as np
import vowpalwabbit
from river import linear_model

from benchmarks.stage import SETTINGS, bodies, library, ratings, staged
from stream_app.core.arrays import Floats

Rows = list[tuple[int, int, float]]


def river_rate(vectors: Floats, rows: Rows) -> float:
    """One linear regression for each user."""
    models: dict[int, Any] = defaultdict(linear_model.LinearRegression)
    examples = [(user, dict(enumerate(vectors[image].tolist())), stars) for user, image, stars in rows]
    start = time.perf_counter()
    for user, features, stars in examples:
        models[user].learn_one(features, stars)
    return len(rows) / (time.perf_counter() - start)


def wabbit_rate(vectors: Floats, rows: Rows) -> float:
    """Shared weights, and weights for each user."""
    model = vowpalwabbit.Workspace("--quiet -b 22 -q ui")
    texts = (" ".join(f"{column}:{value:.4f}" for column, value in enumerate(vectors[row[1]])) for row in rows)
    lines = [f"{stars} |u {user} |i {text}" for (user, _, stars), text in zip(rows, texts, strict=True)]
    start = time.perf_counter()
    for line in lines:
        model.learn(line)
    return len(rows) / (time.perf_counter() - start)


def service_rates(setting: str, vectors: Floats, rows: Rows) -> list[float]:
    """The rate until all are durable and learned, and that until every revisit, M step and ranker is done too."""
    with staged(setting) as caller:
        caller.add(vectors)
        caller.settle("fitting")
        batches, start = bodies(rows), time.perf_counter()
        for body in batches:
            caller.send("POST", "ratings", body)
        rates = []
        for gauge in "lag", "fitting":
            caller.settle(gauge)
            rates.append(len(rows) / (time.perf_counter() - start))
        return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=SETTINGS)
    parser.add_argument("--ratings", type=int, default=200_000)
    options = parser.parse_args()
    vectors = np.concatenate(list(library(20_000, None)))
    rows = ratings(vectors, options.ratings, users=2000)
    river, wabbit = river_rate(vectors, rows[:5000]), wabbit_rate(vectors, rows[:5000])
    print(f"River {river:,.0f}/s; Vowpal Wabbit {wabbit:,.0f}/s")
    for setting in options.settings:
        for stage, rate in zip(("learned", "fitted"), service_rates(setting, vectors, rows), strict=True):
            ratios = f"{rate / river:.1f}x River, {rate / wabbit:.1f}x Vowpal Wabbit"
            print(f"{setting:9} {stage:8} {rate:7,.0f}/s: {ratios}", flush=True)


if __name__ == "__main__":
    main()
