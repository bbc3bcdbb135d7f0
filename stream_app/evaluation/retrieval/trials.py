"""Trials, in which every method gets the same searches, each time in a new library."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.evaluation.retrieval.classes import Classes, Need
from stream_app.evaluation.retrieval.methods import Codes
from stream_app.evaluation.retrieval.simulation import METHODS, Outcome, SimulatedUser

ROUNDS = range(1, 11)
DEPTH = 1000


class Trial(NamedTuple):
    """One method's run of searches, and the codes that it ended with."""

    needs: list[Need]
    outcomes: list[Outcome]
    codes: Codes


def run_trials(
    classes: Classes, user: SimulatedUser, scripts: Sequence[list[Need]], random: np.random.Generator, depth: int
) -> dict[str, list[Trial]]:
    seed = random.integers(2**32)
    trials = dict[str, list[Trial]]()
    for name, new in METHODS.items():
        luck = np.random.default_rng(seed)
        for needs in scripts:
            method = new(classes.images.vectors)
            outcomes = [user.search(method, classes, need, luck, depth) for need in needs]
            trials.setdefault(name, []).append(Trial(needs, outcomes, method.codes()))
    return trials


def figures(trials: dict[str, list[Trial]], measure: Callable[[Outcome], float]) -> dict[str, Floats]:
    """One measure of every session, as (trials, sessions) for each method."""
    return {name: np.array([list(map(measure, trial.outcomes)) for trial in each]) for name, each in trials.items()}


def means(figures: dict[str, Floats]) -> dict[str, Floats]:
    """Each method's means over the trials."""
    return {name: each.mean(0) for name, each in figures.items()}
