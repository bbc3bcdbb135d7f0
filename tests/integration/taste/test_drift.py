"""Tastes that change, and the error that shows it."""

import numpy as np
import pytest

from stream_app.core.arrays import unit
from stream_app.evaluation.harness import Harness

IMAGES, WIDTH = 600, 16


class Crowd(Harness):
    """Twenty users who agree, and whose ratings come a few at a time."""

    def begin(self):
        self.random = np.random.default_rng(0)
        vectors = unit(self.random.standard_normal((IMAGES, WIDTH)))
        self.truth = (4 * vectors[:, 0]).clip(-2, 2)
        self.add(vectors)
        self.rounds(range(20), range(0, 400, 10), sign=1)
        self.settle()
        return self

    def rounds(self, users, images, sign):
        for image in images:
            own = [(image + 13 * user) % IMAGES for user in users]
            stars = (3 + self.random.normal(sign * self.truth[own], 0.4)).clip(1, 5)
            self.rate(zip(users, own, stars, strict=True))
            self.m_step.step()

    def agreement(self, user):
        return np.corrcoef(self.scores(user, range(IMAGES)), self.truth)[0, 1]

    def set_aside(self, user):
        return self.scorer.user_model_by_hash(self.library.user_hash(str(user)))[0].start


@pytest.fixture
def crowd():
    return Crowd.in_memory().begin()


def test_scores_follow_a_flip_within_ten_ratings_and_steady_users_keep_all_of_theirs(crowd):
    crowd.rounds([0], range(1, 100, 10), sign=-1)
    assert crowd.agreement(0) < -0.8
    assert 38 <= crowd.set_aside(0) <= 42
    assert [crowd.set_aside(user) for user in range(1, 20)] == [0] * 19
    assert crowd.agreement(1) > 0.95


def test_an_old_flip_is_not_forgotten(crowd):
    for start in range(1, 10):
        images = range(start, IMAGES, 10)
        crowd.rate((0, image, 3 - crowd.truth[image]) for image in images)
    assert 30 <= crowd.set_aside(0) <= 50


def test_the_status_shows_the_error_and_a_drift_and_both_survive_a_restart(crowd):
    steady = crowd.progress().error
    assert steady.tested > 300
    assert 0.35 < steady.rmse < 0.6
    assert (steady.drifts, steady.last_drift) == (0, None)

    crowd.restart()
    crowd.rounds(range(20), range(1, 100, 10), sign=-1)
    changed = crowd.progress().error
    assert changed.rmse > steady.rmse + 0.1
    assert changed.drifts >= 1
    assert changed.last_drift is not None
