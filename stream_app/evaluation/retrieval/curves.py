"""The learning curves of search, over many sessions in one library."""

import numpy as np

from stream_app.evaluation.findings import PRODUCT, Cell, Finding, Lines, Table, standing
from stream_app.evaluation.retrieval.classes import Classes
from stream_app.evaluation.retrieval.methods import FIRST_SCREEN, PAGE
from stream_app.evaluation.retrieval.product import PEOPLE
from stream_app.evaluation.retrieval.simulation import SimulatedUser
from stream_app.evaluation.retrieval.trials import figures, means, run_trials

WINDOWS = 10


def learning_curves(classes: Classes, user: SimulatedUser, sessions: int, random: np.random.Generator) -> Finding:
    trials = run_trials(classes, user, [classes.needs(classes.members, sessions, random)], random, depth=PAGE)
    first_screen = means(figures(trials, lambda outcome: outcome.first_screen))
    preliminary = means(figures(trials, lambda outcome: outcome.preliminary))
    final = means(figures(trials, lambda outcome: outcome.final))
    windows = np.array_split(np.arange(sessions), min(WINDOWS, sessions))
    late = slice(3 * sessions // 4, None)
    ends = [int(window[-1]) + 1 for window in windows]
    plots = [
        Lines("sessions", title, ends, {name: [each[w].mean() for w in windows] for name, each in by.items()})
        for title, by in (
            (f"First screen, P@{FIRST_SCREEN}", first_screen),
            (f"Preliminary P@{PAGE}", preliminary),
            (f"Final P@{PAGE}", final),
        )
    ]
    reached = {name: float(each[late].mean()) for name, each in final.items()}
    screens = {name: float(each[late].mean()) for name, each in first_screen.items()}
    rows = dict[str, list[Cell]]()
    for name, (trial,) in trials.items():
        early = float(first_screen[name][windows[0]].mean()), float(final[name][windows[0]].mean())
        lately = screens[name], float(preliminary[name][late].mean()), reached[name]
        rows[name] = [*early, *lately, len(trial.codes) or None, classes.purity(trial.codes)]
    return Finding(
        title="Learning curves",
        method=f"One library hosts {sessions:,} sessions, each with a random query, by {PEOPLE} people. P@{PAGE} is "
        f"the share of a page that has the query's class, and the first screen is the first {FIRST_SCREEN} preliminary "
        "results. Each point is the mean since the point before. Rocchio searches with the mean "
        f"of the query and the picks, so its preliminary page is that of nearest neighbours. Only {PRODUCT} and the "
        "paper's rule remember earlier sessions.",
        result=f"Final P@{PAGE} in the last quarter of the sessions: {standing(reached, max)}. "
        f"The first screen: {standing(screens, max)}.",
        table=Table(
            (
                "method",
                "first screen, first tenth",
                "final, first tenth",
                "first screen, last quarter",
                "preliminary, last quarter",
                "final, last quarter",
                "codes",
                "purity",
            ),
            rows,
        ),
        plots=plots,
    )
