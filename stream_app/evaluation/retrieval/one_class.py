"""The paper's first experiment: ten searches for one class."""

from itertools import cycle, islice

import numpy as np

from stream_app.evaluation.findings import PRODUCT, Finding, Lines, Table, standing
from stream_app.evaluation.retrieval.classes import Classes
from stream_app.evaluation.retrieval.methods import FIRST_SCREEN, PAGE
from stream_app.evaluation.retrieval.simulation import METHODS, PAPER, SimulatedUser
from stream_app.evaluation.retrieval.trials import DEPTH, ROUNDS, figures, means, run_trials


def one_class(classes: Classes, user: SimulatedUser, count: int, random: np.random.Generator) -> list[Finding]:
    labels = list(islice(cycle(random.permutation(list(classes.members)).tolist()), count))
    trials = run_trials(classes, user, [classes.needs([label], len(ROUNDS), random) for label in labels], random, DEPTH)
    precisions = figures(trials, lambda outcome: outcome.final)
    averages = figures(trials, lambda outcome: outcome.average_precision)
    screen = means(figures(trials, lambda outcome: outcome.first_screen))
    precision = means(precisions)
    average = means(averages)
    last = {name: float(curve[-1]) for name, curve in precision.items()}
    rounds = Finding(
        title="Ten searches for one class",
        method="The paper's first experiment. A new library is searched ten times with different images of one class. "
        f"The first screen is the first {FIRST_SCREEN} preliminary results, and the other figures are of the final "
        f"ones. They are means of {count} trials that take the classes in turn. Average "
        f"precision (AP) is over the first {DEPTH:,} results.",
        result=f"P@{PAGE} goes from {precision[PRODUCT][0]:.3f} in the first round to {standing(last, max)}, "
        "in the tenth.",
        table=Table(
            (
                "method",
                f"P@{PAGE}, round 1",
                f"P@{PAGE}, round 10",
                "first screen, round 1",
                "first screen, round 10",
                *(f"AP {each}" for each in ROUNDS),
            ),
            {
                name: [*precision[name][[0, -1]].tolist(), *screen[name][[0, -1]].tolist(), *average[name].tolist()]
                for name in METHODS
            },
        ),
        plots=[
            Lines("round", f"First screen, P@{FIRST_SCREEN}", ROUNDS, screen),
            Lines("round", f"P@{PAGE}", ROUNDS, precision),
            Lines("round", "Average precision", ROUNDS, average),
        ],
    )

    rows = {
        label: [
            float(each)
            for name in (PRODUCT, PAPER)
            for each in precisions[name][np.equal(labels, label)].mean(0)[[0, -1]]
        ]
        for label in sorted(set(labels))
    }
    perfect = {name: int((precisions[name][:, -1] == 1).sum()) for name in (PRODUCT, PAPER)}
    by_class = Finding(
        title="The same, class by class",
        method=f"P@{PAGE}. The paper reports one run, on Corel-1000, that rises from 0.58 to 1.",
        result=f"The tenth page is all relevant in {perfect[PRODUCT]} of {count} trials; with the paper's rule, in "
        f"{perfect[PAPER]}.",
        table=Table(("class", *(f"{name}, round {each}" for name in (PRODUCT, PAPER) for each in (1, 10))), rows),
    )
    return [rounds, by_class]
