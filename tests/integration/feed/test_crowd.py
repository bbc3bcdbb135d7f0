"""The crowd's tables hold the standing likes, each once, whatever has happened on the way."""

import tempfile
from collections import Counter
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_app.core import clock
from stream_app.core.errors import FencedError
from stream_app.core.events import Interacted, Rated, RatingDeleted, UserErased, UserMerged
from stream_app.core.interactions import INTERACTIONS
from stream_app.core.scale import Scale
from stream_app.evaluation.harness import Harness
from stream_app.feed.candidates import Crowd
from stream_app.feed.learner import FeedLearner
from stream_app.feed.tables import LIKE_CHANGES, LIKERS, LIKES, POPULARITIES, RANKER, USER_KEY
from stream_app.library.tables import ONLY
from stream_app.models.feed.likes import LIKE
from stream_app.models.feed.parameters import FEED
from stream_app.models.feed.popularity import POPULARITY
from stream_app.models.feed.ranker import DEFAULT_WEIGHTS
from stream_app.users.activity import activity_of
from stream_app.users.tables import RATINGS, USERS
from tests.rig import Rig, clustered

LIKES_SCALE = Scale.parse("likes")
users, images = st.sampled_from(["ann", "bo", "cy"]), st.sampled_from("0123")
act = st.tuples(st.just("act"), users, images, st.sampled_from(INTERACTIONS))
steps = st.lists(
    st.one_of(
        act,
        act.map(tuple),
        st.tuples(st.just("retry"), st.integers(0, 100)),
        st.tuples(st.just("delete"), users, images),
        st.tuples(st.just("erase"), users),
        st.tuples(st.sampled_from(["merge", "learn", "take", "restart"])),
    ),
    min_size=10,
    max_size=40,
)


def rows(harness):
    return RATINGS.scan(harness.store, [user.key for user in USERS.scan(harness.store).values()]).values()


def play(rig, steps):
    sent = []
    for step in steps:
        match step:
            case "act", user, image, interaction:
                sent.append(Interacted(user=user, image=image, interaction=interaction, time=clock.stamp()))
                rig.publish(sent[-1])
            case "retry", which if sent:
                rig.publish(sent[which % len(sent)])
            case "delete", user, image:
                rig.publish(RatingDeleted(user=user, image=image, time=clock.stamp()))
            case "erase", user:
                rig.publish(UserErased(user=user, time=clock.stamp()))
            case ("merge",):
                rig.publish(UserMerged(user="cy", into="ann", time=clock.stamp()))
            case ("learn",):
                rig.learn()
            case ("take",):
                rig.learn()
                rig.feed_learner.learn_likes()
            case ("restart",):
                rig.restart()


@given(steps, st.integers(1, 3), st.sampled_from([LIKES_SCALE, Scale(1, 5)]))
@settings(max_examples=40)
def test_the_tables_are_those_of_the_standing_likes(steps, partitions, scale):
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder), partitions=partitions, scale=scale) as rig:
        vectors = clustered(2, 2, width=8)
        rig.add(vectors[:3])
        play(rig, steps)
        rig.add(vectors[3:], ["3"])
        rig.settle()

        standing = {
            (user.key, image): strength
            for user in USERS.scan(rig.store).values()
            for image, _, strength in activity_of(rig.library, user.key).likes(scale).tolist()
        }
        by_user = {user: np.frombuffer(row, LIKE).tolist() for user, row in LIKES.scan(rig.store).items()}
        assert {(user, image): s for user, own in by_user.items() for image, _, s in own} == standing
        by_image = {image: np.frombuffer(row, USER_KEY).tolist() for image, row in LIKERS.scan(rig.store).items()}
        assert sorted((user, image) for image, own in by_image.items() for user in own) == sorted(standing)
        totals = Counter()
        for (_, image), strength in standing.items():
            totals[image] += strength
        stored = POPULARITIES.scan(rig.store)
        assert {image: np.frombuffer(row, POPULARITY)["likes"][0, -1] for image, row in stored.items()} == totals
        assert not LIKE_CHANGES.scan(rig.store)


@pytest.mark.parametrize("scale", [LIKES_SCALE, Scale(1, 5)])
@pytest.mark.parametrize(
    ("in_time", "standing"),
    [
        (("purchase", "like", "click", "shown"), "purchase"),
        (("click", "shown"), "click"),
        (("dislike", "click", "shown"), "dislike"),
        (("save", "dislike"), "dislike"),
        (("dislike", "like", "shown"), "like"),
    ],
)
def test_the_strongest_interaction_stands_in_any_order_of_arrival(scale, in_time, standing):
    harness = Harness.in_memory(scale)
    harness.add(clustered(1, 2))
    for user, order in enumerate(permutations(enumerate(in_time))):
        harness.learn(*(Interacted(user=str(user), image="0", interaction=each, time=time) for time, each in order))
    assert {row.interaction_on(scale) for row in rows(harness)} == {standing}


def test_no_interaction_replaces_stars():
    harness = Harness.in_memory()
    harness.add(clustered(1, 2))
    harness.learn(Rated(user="ann", image="0", rating=2, time=1))
    harness.learn(*(Interacted(user="ann", image="0", interaction=each, time=2) for each in INTERACTIONS))
    assert [row.value for row in rows(harness)] == [2]


def test_rows_are_bounded():
    harness = Harness.in_memory(LIKES_SCALE)
    harness.add(clustered(1, FEED.likes_per_user + 50, width=8))
    harness.rate(("ann", image, 1) for image in range(FEED.likes_per_user + 50))
    harness.rate((user, 0, 1) for user in range(FEED.likers_per_image + 50))
    while harness.feed_learner.learn_likes():
        pass
    assert max(map(len, LIKES.scan(harness.store).values())) == FEED.likes_per_user * LIKE.itemsize
    assert len(np.frombuffer(LIKERS.get(harness.store, 0), USER_KEY)) == FEED.likers_per_image


def test_what_a_ring_pushed_out_of_the_popular_images_returns_when_it_is_erased():
    harness = Harness.in_memory(LIKES_SCALE)
    harness.add(clustered(1, FEED.popular_images + 10, width=8))
    harness.rate((image, image, 1) for image in range(10))
    harness.rate((ring, image + 10, 1) for ring in "ab" for image in range(FEED.popular_images))
    harness.feed_learner.learn_likes()
    assert min(Crowd(harness.replica).trends.images) == 10
    harness.learn(*(UserErased(user=ring, time=clock.stamp()) for ring in "ab"))
    harness.feed_learner.learn_likes()
    assert sorted(Crowd(harness.replica).trends.images) == [*range(10)]


def test_a_stale_learner_cannot_count_a_like_again():
    harness = Harness.in_memory(LIKES_SCALE)
    harness.add(clustered(1, 2))
    stale = FeedLearner(harness.replica)
    harness.rate([("ann", 0, 1)])
    harness.feed_learner.learn_likes()
    harness.rate([("bo", 0, 1)])
    with pytest.raises(FencedError):
        stale.learn_likes()


def test_the_first_fit_does_not_wait_for_a_full_window(monkeypatch):
    monkeypatch.setattr("stream_app.feed.learner.EXAMPLES_PER_FIT", 10)
    harness = Harness.in_memory(LIKES_SCALE)
    harness.add(clustered(4, 30))
    harness.rate((user, user + step, 1) for user in range(20) for step in range(6))
    harness.feed_learner.learn_likes()
    harness.feed_learner.train()
    assert 0 < RANKER.get(harness.store, ONLY).examples <= 10


def test_erasing_the_crowd_takes_back_what_the_ranker_learned():
    harness = Harness.in_memory(LIKES_SCALE)
    harness.add(clustered(4, 30))
    harness.rate((user, 30 * (user % 4) + (user + step) % 30, 1) for user in range(20) for step in range(6))
    harness.settle()
    assert not np.allclose(Crowd(harness.replica).weights, DEFAULT_WEIGHTS)
    harness.learn(*(UserErased(user=str(user), time=clock.stamp()) for user in range(20)))
    harness.settle()
    assert RANKER.get(harness.store, ONLY).weights == DEFAULT_WEIGHTS.tolist()


def test_with_likes_a_later_pass_replaces_a_keep():
    harness = Harness.in_memory(LIKES_SCALE)
    harness.add(clustered(1, 2))
    harness.learn(Interacted(user="ann", image="0", interaction="keep", time=1))
    harness.learn(Interacted(user="ann", image="0", interaction="shown", time=2))
    assert [row.value for row in rows(harness)] == [0]
