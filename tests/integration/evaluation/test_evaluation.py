import re
from dataclasses import replace

import numpy as np
import pytest

from stream_app.core.errors import InvalidInputError
from stream_app.evaluation.findings import PRODUCT, Dots, Finding, Lines, Report, Table, as_text
from stream_app.evaluation.output import html, save_report
from stream_app.evaluation.retrieval.classes import Classes
from stream_app.evaluation.retrieval.simulation import PAPER, SimulatedUser
from stream_app.evaluation.retrieval.study import evaluate_retrieval
from stream_app.evaluation.taste.prequential import prequential
from stream_app.evaluation.taste.study import evaluate_taste, split_of
from tests.datasets import blurred_classes, collection, two_schools


def tables(report):
    return {finding.title: finding.table and finding.table.rows for finding in report.findings}


def evaluate(data, out, **guests):
    return evaluate_taste(data, split_of(data, seed=0), out, guests=guests, resamples=2, stream=200, seed=0)


@pytest.fixture(scope="module")
def taste(tmp_path_factory):
    data, out = two_schools(), tmp_path_factory.mktemp("taste")
    data.save_part(out / "truth.csv", data.ratings)
    return tables(evaluate(data, out, Oracle=out / "truth.csv"))


def test_the_product_beats_one_model_for_all_where_users_disagree(taste):
    error, resampled, spread, _ = taste["Unseen images"][PRODUCT]
    assert error < 0.85 * taste["Unseen images"]["Single"][0]
    assert resampled != error
    assert spread > 0


def test_another_methods_predictions_are_scored_beside_ours(taste):
    assert taste["Unseen images"]["Oracle"][:3] == [0, None, None]


def test_shots_help_a_held_out_user_only_with_a_personal_method(taste):
    none, ten, hundred = taste["Held-out users"][PRODUCT]
    assert none + 0.1 < min(ten, hundred)
    assert len(set(taste["Held-out users"]["Single"])) == 1


def test_switching_off_the_shared_layer_raises_the_error(taste):
    layers = taste["Each layer switched off"]
    assert layers["No shared layer"][0] > layers[PRODUCT][0] == taste["Unseen images"][PRODUCT][0]


def test_chosen_and_random_questions_start_level_and_both_teach(taste):
    before, after = taste["Chosen questions"]["0"], taste["Chosen questions"]["30"]
    assert before[0] == pytest.approx(before[1])
    assert max(after[:2]) < 0.75 * before[0]


def test_scores_follow_a_flipped_taste_at_no_cost_to_steady_users(taste):
    flipped, unwatched, steady, steady_unwatched = taste["A change of taste"]["40"]
    assert flipped < 0.6 * unwatched
    assert steady <= 1.01 * steady_unwatched


def test_test_then_train_never_sees_a_rating_before_predicting_it():
    data = two_schools()
    noise = replace(data.ratings, values=np.random.default_rng(0).choice([1.0, 5.0], len(data.ratings)))[::10]
    assert min(error for error, _ in prequential(data, noise).table.rows.values()) > 1.95


@pytest.mark.parametrize(("users", "images"), [(1, 30), (2, 5), (6, 12)])
def test_few_ratings_give_a_smaller_report(tmp_path, users, images):
    report = evaluate(two_schools(users, images), tmp_path)
    assert np.isfinite(tables(report)["Unseen images"][PRODUCT][0])
    assert tables(report)["Chosen questions"] is None
    assert "It needs a held-out user" in html(report)


def test_too_few_images_to_split_are_refused(tmp_path):
    with pytest.raises(InvalidInputError, match="the split has no"):
        evaluate(two_schools(images=2), tmp_path)


def test_methods_that_remember_overtake_those_that_do_not():
    found = tables(evaluate_retrieval(blurred_classes(), SimulatedUser(), sessions=200, trials=5, seed=0))
    final = {name: row[4] for name, row in found["Learning curves"].items()}
    assert min(final[PRODUCT], final[PAPER]) > final["Rocchio"] > final["Nearest neighbours"]
    screen = {name: row[2] for name, row in found["Learning curves"].items()}
    assert screen[PRODUCT] > screen["Rocchio"] == screen["Nearest neighbours"]
    first, tenth, _, _, *averages = found["Ten searches for one class"][PAPER]
    assert tenth > first
    assert len(averages) == len(found["The log of the first trial"]) == 10


@pytest.mark.parametrize(("notices", "codes"), [(0, None), (1, 1)])
def test_a_library_smaller_than_a_page_gives_a_report(notices, codes):
    classes = Classes("labels.csv", collection(np.eye(3)), {"pair": {0, 1}})
    report = evaluate_retrieval(classes, SimulatedUser(notices=notices, errs=0), sessions=1, trials=1, seed=0)
    assert tables(report)["Learning curves"][PAPER][2:6] == [1 / 8, 1 / 24, (1 - notices) / 24, codes]
    assert "<svg" in html(report)


def test_users_text_stays_text_in_every_output(tmp_path):
    name = "=<script>$^$\x1b猫"
    finding = Finding(
        title="t",
        method="m",
        result=name,
        table=Table(("method", "label"), {name: [name]}),
        plots=[Dots("x", {name: (1, 0)}), Lines("x", "y", [1, 2], {name: [1, 2]})],
    )
    save_report(Report(title="t", setup={"Ratings": name}, findings=[finding], paper="p"), tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<script" not in page
    assert page.count("&lt;script&gt;$^$") == 7
    assert all(target.startswith("#") for target in re.findall(r'(?:href="|src="|url\()([^")]*)', page))
    assert f"t,'{name},label,'{name}" in (tmp_path / "results.csv").read_text("utf-8")
    assert "\x1b" not in as_text(replace(finding, result="r"))
