"""The product's layers one by one, and how each method does from a user's first few ratings."""

import numpy as np

from stream_app.evaluation.findings import PRODUCT, Cell, Dots, Finding, Table, standing
from stream_app.evaluation.metrics import rank_correlation, rmse
from stream_app.evaluation.taste.ablations import ABLATIONS, Ablation
from stream_app.evaluation.taste.fitted_methods import SHOTS, TEST, FittedMethods
from stream_app.evaluation.taste.split import too_few_newcomers

TITLE = "Held-out users"


def few_shots(fitted: FittedMethods) -> Finding:
    queries = {task: query for task, query in fitted.tasks.items() if task in SHOTS}
    if not any(SHOTS[task] for task in queries):
        return Finding(title=TITLE, method=too_few_newcomers(min(filter(None, SHOTS.values()))))
    found: dict[str, dict[str, tuple[float, float]]] = {task: {} for task in queries}
    for task, query in queries.items():
        for name, scores in fitted.answers(task).items():
            each = query.per_user(rank_correlation, scores)
            found[task][name] = float(each.mean()), float(each.std() / np.sqrt(max(len(each) - 1, 1)))
    means = {task: {name: mean for name, (mean, _) in methods.items()} for task, methods in found.items()}
    rows: dict[str, list[Cell]] = {name: [means[task].get(name) for task in queries] for name in fitted.predictions}
    rows["users"] = [len(query.by_user()) for query in queries.values()]
    return Finding(
        title=TITLE,
        method="Each held-out user gives so many ratings (shots), and the test images that they rated are then ranked. "
        "The figure is Spearman's correlation, averaged over the users who have enough ratings. What all users share "
        "stays as it was trained, and each batch method keeps the settings that suited the known users.",
        result=" ".join(f"{task}: {standing(means[task], max)}." for task in queries if SHOTS[task]),
        table=Table(("method", *queries), rows),
        plots=[Dots(f"{task} rank correlation, with standard errors", found[task]) for task in queries if SHOTS[task]],
    )


def layers_off(fitted: FittedMethods) -> Finding:
    tasks = [TEST, *(task for task in fitted.tasks if SHOTS.get(task))]

    def figure(task: str, ablation: Ablation | None) -> float:
        asked = fitted.tasks[task]
        scores = fitted.taught[task].scores(asked, ablation) if ablation else fitted.predictions[PRODUCT][task]
        return rmse(scores, asked.values) if task == TEST else float(asked.per_user(rank_correlation, scores).mean())

    rows = {name: [figure(task, each) for task in tasks] for name, each in {PRODUCT: None, **ABLATIONS}.items()}
    changes = (f"{name.lower()} {rows[name][0] - rows[PRODUCT][0]:+z.3f}" for name in ABLATIONS)
    return Finding(
        title="Each layer switched off",
        method="One part is left out when scoring. The personal layer is solved again without it; the shared layer "
        "and the topics stay as they were trained.",
        result=f"Change in test RMSE: {', '.join(changes)}.",
        table=Table(("model", "test RMSE", *(f"{task} correlation" for task in tasks[1:])), rows),
        plots=[Dots("Test RMSE", {name: (figures[0], 0) for name, figures in rows.items()})],
    )
