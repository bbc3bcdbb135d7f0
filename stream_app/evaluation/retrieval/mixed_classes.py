"""The paper's second experiment: ten searches for five classes, in random order."""

import numpy as np

from stream_app.evaluation.findings import PRODUCT, Cell, Finding, Lines, Table, standing
from stream_app.evaluation.retrieval.classes import Classes
from stream_app.evaluation.retrieval.methods import Codes
from stream_app.evaluation.retrieval.simulation import PAPER, SimulatedUser
from stream_app.evaluation.retrieval.trials import DEPTH, ROUNDS, Trial, figures, means, run_trials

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
