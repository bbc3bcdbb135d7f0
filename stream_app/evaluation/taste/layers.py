"""The ablation experiment: what each part of the product adds."""

from stream_app.evaluation.findings import PRODUCT, Dots, Finding, Table
from stream_app.evaluation.metrics import rank_correlation, rmse
from stream_app.evaluation.taste.ablations import ABLATIONS, Ablation
from stream_app.evaluation.taste.fitted_methods import SHOTS, TEST, FittedMethods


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
