"""The retrieval study: the paper's experiments with one class and with mixed classes, and the learning curves."""

import logging
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.evaluation.findings import PRODUCT, Cell, Finding, Lines, Report, Table, standing
from stream_app.evaluation.retrieval.classes import Classes, Need
from stream_app.evaluation.retrieval.methods import FIRST_SCREEN, PAGE, PEOPLE, Codes
from stream_app.evaluation.retrieval.simulation import METHODS, PAPER, Outcome, SimulatedUser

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


MIXED_CLASSES = 5


def mixed_classes(classes: Classes, user: SimulatedUser, count: int, random: np.random.Generator) -> list[Finding]:
    mixed = min(MIXED_CLASSES, len(classes.members))
    scripts = []
    for _ in range(count):
        labels = random.choice(list(classes.members), mixed, replace=False).tolist()
        needs = [need for label in labels for need in classes.needs([label], -(-len(ROUNDS) // mixed), random)]
        scripts.append([needs[row] for row in random.permutation(len(needs))[: len(ROUNDS)]])
    trials = run_trials(classes, user, scripts, random, DEPTH)
    average = means(figures(trials, lambda outcome: outcome.average_precision))
    screen = means(figures(trials, lambda outcome: outcome.first_screen))
    rows = dict[str, list[Cell]]()
    for name, each in trials.items():
        measured = (classes.purity(trial.codes) for trial in each)
        purities = [purity for purity in measured if purity is not None]
        coded = [float(np.mean([len(trial.codes) for trial in each])), float(np.mean(purities))] if purities else None
        rows[name] = [float(screen[name].mean()), float(average[name].mean()), *(coded or (None, None))]
    rounds = Finding(
        title="Ten searches for several classes",
        method=f"The paper's second experiment. A new library is searched ten times for {mixed} classes in random "
        f"order, so {mixed} codes of purity 1 would be ideal. Purity is the share of confidence that lies on each "
        f"code's main class. The figures are means of {count} trials.",
        result=f"Average precision {standing({name: float(curve.mean()) for name, curve in average.items()}, max)}.",
        table=Table(("method", "first screen", "average precision", "codes", "purity"), rows),
        plots=[Lines("round", "Average precision", ROUNDS, average)],
    )
    return [rounds, _log(classes, trials[PRODUCT][0], trials[PAPER][0])]


def _log(classes: Classes, ours: Trial, papers: Trial) -> Finding:
    """The paper's table 1."""
    ids = classes.images.ids
    rows = dict[str, list[Cell]]()
    for number, need, outcome, *codes in zip(ROUNDS, *ours[:2], _numbered(ours), _numbered(papers), strict=True):
        rows[str(number)] = [ids[need.query], need.label, ", ".join(ids[pick] for pick in outcome.picks), *codes]
    return Finding(
        title="The log of the first trial",
        method="Each search, with the code that ends with the most confidence in its picks.",
        result=f"Codes for {len({need.label for need in ours.needs})} classes: {len(ours.codes)}; with the paper's "
        f"rule, {len(papers.codes)}.",
        table=Table(
            ("round", "query", "class", f"picks in {PRODUCT}", f"code in {PRODUCT}", "by the paper's rule"), rows
        ),
    )


def _numbered(trial: Trial) -> list[int | None]:
    """Each round's code, numbered in the order of their appearance."""
    codes = [_holder(trial.codes, outcome.picks) for outcome in trial.outcomes]
    order = list(dict.fromkeys(code for code in codes if code is not None))
    return [None if code is None else order.index(code) + 1 for code in codes]


def _holder(codes: Codes, picks: list[int]) -> int | None:
    held = {code: sum(members.get(pick, 0) for pick in picks) for code, members in codes.items()}
    return max(held, key=held.__getitem__) if any(held.values()) else None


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


logger = logging.getLogger(__name__)


def evaluate_retrieval(classes: Classes, user: SimulatedUser, *, sessions: int, trials: int, seed: int) -> Report:
    first, second, third = np.random.default_rng(seed).spawn(3)
    logger.info("Simulating %d sessions", sessions)
    findings = [learning_curves(classes, user, sessions, first)]
    if trials:
        logger.info("Searching for one class")
        findings += one_class(classes, user, trials, second)
        logger.info("Searching for several classes")
        findings += mixed_classes(classes, user, trials, third)
    return Report(
        title=f"{PRODUCT} on retrieval",
        setup={"Labels": str(classes), "Images": str(classes.images), "Simulated user": str(user), "Seed": str(seed)},
        findings=findings,
        paper='Yiu-ming Cheung and Sheung Wai Chan, "Multiple User Behavior Learning for Enhancing Interactive Image '
        'Retrieval"',
    )
