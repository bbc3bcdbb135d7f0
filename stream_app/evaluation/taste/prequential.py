"""Test-then-train: each rating is predicted, and only then learned, from an empty start."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from river import optim, reco
from river.reco.base import Ranker

from stream_app.core.arrays import Floats
from stream_app.estimators import TopicMixture
from stream_app.evaluation.findings import PRODUCT, Finding, Lines, Table, standing
from stream_app.evaluation.metrics import rmse
from stream_app.evaluation.taste.dataset import Dataset
from stream_app.evaluation.taste.split import Ratings

LEARNING_RATES = (0.01, 0.025, 0.05, 0.1, 0.2)
WINDOWS = 10

Rival = Callable[[Ratings], Floats]
"""Predicts each rating of a stream on the standard scale, from those before it."""


def prequential(data: Dataset, stream: Ratings, more: Mapping[str, list[Rival]] | None = None) -> Finding:
    """The test-then-train experiment. Each rival has several settings, and is credited with the best of them."""
    scale = data.scale
    standard = Ratings(stream.users, stream.images, scale.standardise(stream.values))
    rivals: dict[str, list[Rival]] = {
        "River BiasedMF": [partial(biased_mf, rate=rate) for rate in LEARNING_RATES],
        **(more or {}),
        "Running mean": [running_mean],
    }
    predictions = {PRODUCT: _test_then_train(TopicMixture(data.images.vectors, (scale.low, scale.high)), stream)}
    for name, settings in rivals.items():
        tries = (scale.restore(np.nan_to_num(rival(standard))) for rival in settings)
        predictions[name] = min(tries, key=partial(rmse, actual=stream.values))

    windows = np.array_split(np.arange(len(stream)), min(WINDOWS, len(stream)))
    late = slice(len(stream) // 2, None)
    curves = {name: [rmse(p[rows], stream.values[rows]) for rows in windows] for name, p in predictions.items()}
    rows = {name: (rmse(p, stream.values), rmse(p[late], stream.values[late])) for name, p in predictions.items()}
    return Finding(
        title="Test-then-train",
        method=f"Each of the first {len(stream):,} training ratings is predicted and then learned, from an empty "
        f"start. The rivals have the settings that do best in hindsight, and {PRODUCT} is a TopicMixture on its "
        "defaults. BiasedMF sees ids and no vectors.",
        result=f"RMSE {standing({name: whole for name, (whole, _) in rows.items()}, min)}.",
        table=Table(("method", "RMSE", "RMSE, second half"), rows),
        plots=[Lines("ratings seen", "RMSE since the point before", [int(rows[-1]) + 1 for rows in windows], curves)],
    )


def running_mean(stream: Ratings) -> Floats:
    means: Floats = (np.cumsum(stream.values) - stream.values) / np.arange(len(stream)).clip(min=1)
    return means


def biased_mf(stream: Ratings, rate: float) -> Floats:
    start = optim.initializers.Normal(mu=0, sigma=0.1, seed=0)
    model = reco.BiasedMF(
        bias_optimizer=optim.SGD(rate), latent_optimizer=optim.SGD(rate / 2), latent_initializer=start
    )
    return _test_then_train(model, stream)


def _test_then_train(model: Ranker, stream: Ratings) -> Floats:
    predictions = []
    for user, image, value in stream:
        predictions.append(model.predict_one(user, image))
        model.learn_one(user, image, value)
    return np.array(predictions)
