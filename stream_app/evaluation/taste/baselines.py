"""The batch methods, each with the settings that do best on the validation part."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.core.scale import Scale
from stream_app.evaluation.metrics import rmse
from stream_app.evaluation.taste import linear
from stream_app.evaluation.taste.linear import Predictor
from stream_app.evaluation.taste.mixture import mixture
from stream_app.evaluation.taste.shades import schools_in, shades_of_meaning
from stream_app.evaluation.taste.split import Ratings

MIXTURE = "Batch mixture"
PENALTIES = (0.3, 1, 3, 10, 30, 100, 300, 1000, 3000)
OWN_PENALTIES = (0.1, 0.3, 0.5, 1, 2, 3, 5, 10, 30)
WEIGHTS = (0.3, 1, 3, 10, 30, 100, 300, 1000, 3000, 10_000)
TOPIC_COUNTS = (2, 4, 8, 16, 32, 64, 128)
GRIDS: Mapping[str, Mapping[str, Sequence[float]]] = {
    "Single": {"penalty": PENALTIES},
    "User": {"penalty": OWN_PENALTIES},
    "Adapt by weight": {"weight": WEIGHTS, "penalty": PENALTIES},
    "Shades of Meaning": {"weight": WEIGHTS, "penalty": PENALTIES},
    MIXTURE: {
        "topic_penalty": (0.1, 0.3, 1, 3, 10, 30),
        "prior": (0.01, 0.03, 0.1, 0.3, 1, 3),
        "penalty": PENALTIES,
        "topics": TOPIC_COUNTS,
    },
    "Shared + personal": {"own_penalty": OWN_PENALTIES, "penalty": PENALTIES},
}

Settings = dict[str, float]


class Baselines:
    """The methods on one set of training ratings."""

    def __init__(self, design: Floats, train: Ratings, scale: Scale) -> None:
        self._design = design
        self._train = train
        self._scale = scale
        self._methods: dict[str, Callable[..., Predictor]] = {
            "Single": linear.single,
            "User": linear.user,
            "Adapt by weight": linear.adapt_by_weight,
            "Shades of Meaning": partial(shades_of_meaning, schools=schools_in(train, len(design))),
            MIXTURE: mixture,
            "Shared + personal": linear.shared_plus_personal,
        }

    def fit(self, name: str, settings: Settings) -> Predictor:
        return self._methods[name](self._design, self._train, **settings)

    def predict(self, method: Predictor, given: Ratings, asked: Ratings) -> Floats:
        """A prediction for each of `asked`, from its user's ratings among `given`."""
        predictions = np.zeros(len(asked))
        own = given.by_user()
        nothing = np.zeros(0, np.int64)
        for user, rows in asked.by_user().items():
            predictions[rows] = method(given[own.get(user, nothing)], asked.images[rows])
        return predictions.clip(self._scale.low, self._scale.high)

    def error(self, method: Predictor, asked: Ratings) -> float:
        return rmse(self.predict(method, self._train, asked), asked.values)

    def tuned(self, name: str, validation: Ratings) -> Settings:
        return descend(GRIDS[name], lambda settings: self.error(self.fit(name, settings), validation))


def descend(grids: Mapping[str, Sequence[float]], error: Callable[[Settings], float]) -> Settings:
    """Starts in the middle of the grids, and steps along one at a time until no step lowers the error.

    >>> descend({"a": range(9), "b": range(9)}, lambda at: (at["a"] - 7) ** 2 + at["b"])
    {'a': 7, 'b': 0}
    """

    def settings(at: tuple[int, ...]) -> Settings:
        return {name: grid[position] for (name, grid), position in zip(grids.items(), at, strict=True)}

    measured = cache(lambda at: error(settings(at)))
    at = tuple(len(grid) // 2 for grid in grids.values())
    before = None
    while at != before:
        before = at
        for axis, grid in enumerate(grids.values()):
            for step in (-1, 1):
                while 0 <= at[axis] + step < len(grid):
                    beside = (*at[:axis], at[axis] + step, *at[axis + 1 :])
                    if measured(beside) >= measured(at):
                        break
                    at = beside
    return settings(at)
