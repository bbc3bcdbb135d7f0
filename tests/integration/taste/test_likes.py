from itertools import permutations

import numpy as np
import pytest

from stream_app.core.errors import InvalidInputError
from stream_app.core.events import Rated, RatingDeleted
from stream_app.core.scale import Scale
from stream_app.evaluation.harness import Harness
from stream_app.feed.recommendations import recommendations
from stream_app.library.validation import NewRating, accept_ratings
from stream_app.users import user_listings
from tests.rig import clustered

LIKES = Scale.parse("likes")


@pytest.fixture
def harness():
    harness = Harness.in_memory(LIKES)
    harness.add(clustered(6, 50))
    return harness


def said(value, time, user="ann", image="0"):
    if value is None:
        return RatingDeleted(user=user, image=image, time=time)
    return Rated(user=user, image=image, rating=value, time=time)


def standing(harness, user="ann"):
    return [each.rating for each in user_listings.ratings(harness.replica, user, None, 10).ratings]


def test_likes_alone_teach_the_shared_and_the_personal_taste(harness):
    harness.rate((user, image, 1) for user in range(30) for image in (user % 20, 50 * (1 + user % 2) + user % 20))
    harness.rate(("ann", image, 1) for image in range(250, 256))
    harness.settle()
    stranger, ann = (harness.scores(user, range(300)).reshape(6, 50)[:, 25:].mean(1) for user in ("nobody", "ann"))
    assert stranger.argmax() == 0
    assert stranger[1:3].min() > stranger[3:5].max()
    assert 0 < ann.min() < ann.max() < 1
    assert ann.argmax() == 5


def test_sampled_negatives_are_not_listed_and_can_be_recommended(harness):
    harness.rate(("ann", image, 1) for image in range(20))
    assert len(recommendations(harness.scorer, "ann", 1000).results) == 280
    assert {each.rating for each in harness.scorer.explanation("ann", "30").because} == {1}


def test_only_a_few_showings_replace_sampled_negatives(harness):
    def zeros():
        history = harness.scorer.user_model_by_hash(harness.library.user_hash("ann")).history
        return np.sum(history.given & (history.ratings < 0)), np.sum(~history.given)

    harness.rate(("ann", image, 1) for image in range(8))
    assert zeros() == (0, pytest.approx(16, abs=2)), "two for each like, unless a draw repeats"
    harness.rate(("ann", image, 0) for image in range(50, 100))
    assert zeros() == (2, pytest.approx(14, abs=2))


@pytest.mark.parametrize("image", ["0", "yet to arrive"])
def test_a_showing_never_overwrites_a_like(harness, image):
    for user, order in enumerate(permutations([(0, 1), (1, 2), (0, 3)])):
        harness.learn(*(said(value, time, str(user), image) for value, time in order))
        assert standing(harness, str(user)) == [1]


def test_a_deleted_like_does_not_come_back_with_a_retry(harness):
    harness.learn(said(1, time=1), said(None, time=2), said(0, time=3), said(1, time=1))
    assert standing(harness) == [0]
    harness.learn(said(1, time=4))
    assert standing(harness) == [1]


def test_only_0_and_1_are_likes():
    with pytest.raises(InvalidInputError, match="send 1 for a like"):
        accept_ratings([NewRating("ann", "0", 0.5)], LIKES)
