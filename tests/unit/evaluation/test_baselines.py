import numpy as np
import pytest
from scipy.stats import spearmanr

from stream_app.evaluation.metrics import rank_correlation
from stream_app.evaluation.retrieval.methods import Neighbours, Rocchio, SimilarBehavior
from stream_app.evaluation.retrieval.simulation import SimulatedUser
from stream_app.evaluation.taste import linear
from stream_app.evaluation.taste.baselines import GRIDS, Baselines
from stream_app.evaluation.taste.study import split_of
from tests.datasets import blurred_classes, two_schools


@pytest.mark.parametrize("width", [8, 200])
def test_adapt_by_weight_equals_a_weighted_regression_on_all_the_ratings(width):
    data = two_schools(users=6, images=40, width=width)
    train, design = data.ratings[::3], linear.design_of(data.images.vectors)
    features, weights = design[train.images], np.where(train.users == 2, 1 + 30, 1)
    gram = features.T * weights @ features + 5 * np.eye(design.shape[1])
    mean = train.values.mean()
    expected = mean + design @ np.linalg.solve(gram, features.T * weights @ (train.values - mean))

    method = linear.adapt_by_weight(design, train, penalty=5, weight=30)
    assert method(train[train.users == 2], np.arange(40)) == pytest.approx(expected)


def test_every_personal_baseline_finds_two_schools_that_the_single_model_cannot():
    data = two_schools()
    split = split_of(data, seed=0, long_tail=False)
    baselines = Baselines(linear.design_of(data.images.vectors), split.train, data.scale)
    errors = {
        name: baselines.error(baselines.fit(name, baselines.tuned(name, split.validation)), split.test)
        for name in GRIDS
    }
    assert max(errors[name] for name in GRIDS if name != "Single") < 0.7 * errors["Single"]


def test_rank_correlation_is_spearmans_with_ties_and_zero_for_a_constant():
    first, second = np.random.default_rng(0).integers(5, size=(2, 30)).astype(float)
    assert rank_correlation(first, second) == pytest.approx(spearmanr(first, second).statistic)
    assert rank_correlation(np.ones(30), second) == 0


def test_the_papers_rule_reinforces_a_code_only_after_a_pick_from_set_b():
    rule = SimilarBehavior(blurred_classes().images.vectors)
    rule.preliminary(0)
    rule.final([1, 2], 24)
    assert {1, 2} <= set(rule.preliminary(3))
    assert rule.final([2, 4], 24)[0] == 1
    rule.preliminary(50)
    rule.final([51], 24)
    assert rule.codes() == {0: {1: 1, 2: 2, 4: 1}, 1: {51: 1}}


@pytest.mark.parametrize("new", [Neighbours, Rocchio, SimilarBehavior])
def test_a_ranking_holds_every_image_once_but_the_query_and_the_picks(new):
    method = new(blurred_classes().images.vectors)
    for query in range(5):
        picks = method.preliminary(query)[:3]
        assert sorted(method.final(picks, 1000)) == sorted(set(range(200)) - {query, *picks})


def test_a_simulated_user_picks_as_told():
    page, relevant, random = list(range(24)), set(range(1, 24, 2)), np.random.default_rng(0)
    assert SimulatedUser(notices=1, errs=0).pick(page, relevant, random) == [1, 3, 5, 7]
    [wrong] = SimulatedUser(notices=0, errs=1).pick(page, relevant, random)
    assert wrong not in relevant
    aimless = [pick for _ in range(200) for pick in SimulatedUser(aimless=1).pick(page, relevant, random)]
    assert np.isin(aimless, list(relevant)).mean() == pytest.approx(0.5, abs=0.06)


def test_purity_is_the_share_of_confidence_on_each_codes_main_class():
    assert blurred_classes().purity({7: {0: 3, 1: 2, 40: 1}, 9: {80: 2}}) == 7 / 8
