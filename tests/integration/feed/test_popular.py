"""Popular and trending lists."""

import numpy as np
import pytest

from stream_app.core import clock
from stream_app.core.events import ImageLabelled, Rated, RatingDeleted, UserErased, UserMerged
from stream_app.core.scale import Scale
from stream_app.evaluation.harness import Harness
from stream_app.feed.popular import most_popular
from stream_app.models.feed.parameters import DAY, FEED
from stream_app.ranking.view import Filter, View
from tests.rig import clustered

SCALES = pytest.mark.parametrize("scale", ["likes", "1:5"])


def library(scale="likes", size=40):
    harness = Harness.in_memory(Scale.parse(scale))
    harness.add(clustered(1, size, width=8))
    return harness


def like(harness, image, users, days_ago=0):
    """Likes or top ratings, by users with these numbers. `days_ago` is one number, or one for each."""
    times = clock.stamp() - np.broadcast_to(days_ago, len(users)) * DAY * clock.SECOND
    rating = harness.library.settings.scale.high
    pairs = zip(users, times, strict=True)
    harness.learn(*(Rated(user=str(user), image=str(image), rating=rating, time=int(time)) for user, time in pairs))


def top(harness, count, measure="ever", **wanted):
    harness.m_step.step()
    while harness.feed_learner.learn_likes():
        pass
    harness.replica.refresh()
    images, scores = most_popular(harness.replica, View(harness.replica, Filter(**wanted)), count, measure)
    return list(zip(images.tolist(), scores.round(2).tolist(), strict=True))


@SCALES
def test_the_most_liked_lead_and_the_newest_fill_the_page(scale):
    harness = library(scale)
    like(harness, 3, range(6), days_ago=21)
    like(harness, 7, range(2))
    harness.rate((user, 9, harness.library.settings.scale.low) for user in range(9))
    assert top(harness, 4) == [(3, 6), (7, 2), (39, 0), (38, 0)]
    assert top(harness, 2, "lately") == [(7, 2), (3, 0.75)]


@SCALES
def test_what_is_taken_back_is_not_counted(scale):
    harness = library(scale)
    like(harness, 3, range(10))
    like(harness, 20, [0])
    assert top(harness, 2) == [(3, 10), (20, 1)]
    harness.rate([(1, 3, harness.library.settings.scale.low), (4, 3, harness.library.settings.scale.high)])
    harness.learn(UserErased(user="0", time=clock.stamp()), RatingDeleted(user="2", image="3", time=clock.stamp()))
    harness.learn(UserMerged(user="5", into="6", time=clock.stamp()))
    # One star replaces five, but a showing does not replace a like.
    assert top(harness, 2) == [(3, 7 if scale == "likes" else 6), (39, 0)]


@SCALES
def test_trending_is_rising_against_an_images_own_past(scale):
    harness = library(scale)
    like(harness, 1, range(300), days_ago=np.linspace(0.05, 30, 300))  # ten a day, for a month
    like(harness, 2, range(8), days_ago=[20, 12, *[0.1] * 6])
    like(harness, 3, range(100), days_ago=6)
    assert [image for image, _ in top(harness, 3, "lately")] == [1, 3, 2]
    rising, steady, fallen = top(harness, 3, "rising")
    assert rising[0] == 2
    assert rising[1] > 4
    assert steady == (1, pytest.approx(0, abs=0.5))
    assert fallen == (3, 0)


def test_a_narrow_filter_finds_images_far_down_the_list():
    size = FEED.popular_images + 100
    harness = library(size=size)
    harness.rate((f"{user}-{image // 400}", image, 1) for user in range(3) for image in range(size - 4))
    like(harness, size - 3, range(2))
    like(harness, size - 4, range(1))
    harness.learn(*(ImageLabelled(id=str(size - back), tags=["rare"], time=1) for back in (1, 2, 3, 4)))
    harness.learn(ImageLabelled(id=str(size - 1), hidden=True, time=1))
    assert top(harness, 5, tags=["rare"]) == [(size - 3, 2), (size - 4, 1), (size - 2, 0)]


@SCALES
def test_a_few_users_likes_are_not_given_away(scale):
    harness = library(scale)
    like(harness, 3, range(4))
    assert top(harness, 1) == [(39, 0)]
    like(harness, 3, [4])
    assert top(harness, 1) == [(3, 5)]


def test_a_worker_that_has_missed_changes_reads_everything_again(monkeypatch):
    monkeypatch.setattr("stream_app.feed.ledger.POPULARITY_CHANGES_KEPT", 1)
    harness = library()
    like(harness, 3, range(5))
    assert top(harness, 1) == [(3, 5)]
    for image in 20, 35:
        like(harness, image, range(image))
        harness.feed_learner.learn_likes()
    assert top(harness, 3) == [(35, 35), (20, 20), (3, 5)]
