import numpy as np
import pytest

from stream_app.core.scale import Scale
from stream_app.models.taste import personal
from stream_app.models.taste.ridge import ridge
from stream_app.models.taste.statistics import Contributions
from stream_app.models.taste.variances import Evidence, estimate


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_ridge_agrees_with_the_normal_equations(random):
    features, masses, totals = random.standard_normal((50, 8)), random.random((50, 3)), random.random((50, 3))
    masses[:, 2] = totals[:, 2] = 0
    exact = [
        np.linalg.solve((features.T * mass) @ features + 2 * np.eye(8), total @ features)
        for mass, total in zip(masses.T, totals.T, strict=True)
    ]
    assert pytest.approx(np.array(exact), abs=1e-3) == ridge(features, masses, totals, 2, np.ones((8, 3))).T


def test_planted_variances_are_recovered(random):
    kernels = np.stack([np.ones((20, 20)), np.eye(20)])
    evidence = [Evidence(kernels, random.normal(0, 2) + random.normal(0, 0.5, 20)) for _ in range(400)]
    ones = np.ones(2)
    assert estimate(evidence, start=ones, prior=ones, strength=ones, steps=5) == pytest.approx([4, 0.25], rel=0.15)


@pytest.mark.parametrize("ratings", [0, 5, 400])
def test_the_personal_correction_is_the_exact_posterior_however_many_ratings_there_are(random, ratings):
    design, residuals = random.standard_normal((ratings, 30)), random.standard_normal(ratings)
    correction = personal.Correction.solve(residuals, design, personal.Diversity())
    covariance = np.linalg.inv(np.diag(1 / correction.prior) + design.T @ design / correction.noise)
    assert correction.mean == pytest.approx(covariance @ design.T @ residuals / correction.noise, abs=1e-4)
    assert correction.variances(np.eye(30)) == pytest.approx(covariance.diagonal(), abs=1e-4)


def test_thousands_of_ratings_of_a_few_pictures_are_solved_in_single_precision(random):
    pictures = random.standard_normal((5, 800)).astype(np.float32) / 28
    pictures[:, personal.OFFSET] = 1
    rows = random.integers(5, size=4000)
    means = np.linspace(-1, 1, 5)
    residuals = means[rows] + random.normal(0, 0.5, len(rows))
    correction = personal.Correction.solve(residuals, pictures[rows], personal.Diversity())
    assert pictures @ correction.mean == pytest.approx(means, abs=0.06)


def test_rounded_contributions_survive_packing(random):
    rounded = Contributions.rounded(np.arange(500), random.normal(0, 3, 500))
    assert np.array_equal(Contributions.unpack(rounded.images, rounded.pack()).targets, rounded.targets)


def test_scores_beyond_the_scale_stay_inside_it_and_in_order():
    restored = Scale(1, 5).restore(np.linspace(-6, 6, 101))
    assert 1 < restored[0] < restored[-1] < 5
    assert (np.diff(restored) > 0).all()


@pytest.mark.parametrize("text", ["5", "5:1", "3:3", "a:b", "1:inf", "nan:5", "1:2:3", ""])
def test_a_bad_scale_is_refused_with_an_example(text):
    with pytest.raises(ValueError, match="such as 1:5"):
        Scale.parse(text)
