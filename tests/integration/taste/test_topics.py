"""Schools of raters, each of which likes some of ten subjects and dislikes others."""

import itertools

import numpy as np
import pytest

from stream_app.core import clock
from stream_app.core.errors import NotFoundError
from stream_app.core.events import ImageLabelled, UserErased
from stream_app.core.scale import Scale
from stream_app.feed.recommendations import recommendations
from stream_app.models.taste.parameters import TASTE
from stream_app.taste import audiences
from stream_app.taste.descriptions import portrait, topics
from stream_app.users.people import profile_of
from tests.rig import Rig, clustered

EACH = 30
STARS = np.array([[5, 5, 1, 1, 3, 3, 3, 3, 3, 3], [1, 3, 5, 3, 5, 1, 3, 3, 3, 3], [3, 1, 3, 5, 1, 5, 3, 3, 3, 3]])


def rate(rig, school, users, ratings=30):
    random = np.random.default_rng([school, users[0]])
    rig.rate(
        (user, image, np.clip(round(random.normal(STARS[school, image // EACH], 0.6)), 1, 5))
        for user in users
        for image in random.choice(10 * EACH, ratings, replace=False)
    )
    rig.settle()


def theta(rig, user):
    return np.array(audiences.user_summary(rig.replica, str(user)).topics)


def slots(rig):
    return set(rig.replica.model.topics.slots.tolist())


@pytest.fixture
def rig(rig):
    rig.add(clustered(10, EACH, width=32))
    return rig


@pytest.fixture
def two(rig):
    rate(rig, 0, range(30))
    rate(rig, 1, range(30, 50))
    return rig


def test_people_with_one_taste_are_one_topic(rig):
    rate(rig, 0, range(60))
    assert [(topic.name, topic.share, topic.people) for topic in topics(rig.replica, 3)] == [("Everyone", 1, 60)]


def test_a_new_school_founds_a_topic_and_the_others_keep_theirs(two):
    before = [theta(two, user).argmax() for user in range(50)]
    assert before == [0] * 30 + [1] * 20
    rate(two, 2, range(50, 70))
    assert [theta(two, user).argmax() for user in range(70)] == before + [2] * 20


def test_twins_merge_when_one_school_comes_to_rate_as_the_other(two):
    two.rate((user, image, STARS[0, int(image) // EACH]) for user in range(30, 50) for image in two.ratings(str(user)))
    two.settle()
    assert slots(two) == {0}


def test_a_topic_is_retired_when_too_few_of_its_people_are_left(two):
    two.learn(*(UserErased(user=str(user), time=clock.stamp()) for user in range(33, 50)))
    two.settle()
    assert slots(two) == {0}
    assert theta(two, 30)[0] == 1


def test_the_posterior_is_as_unsure_as_the_ratings_leave_it(two):
    two.rate([("new", 8 * EACH, 3), ("new", 9 * EACH, 3)])
    assert theta(two, "new")[:2] == pytest.approx([0.6, 0.4], abs=0.15)
    two.rate([("new", 0, 1), ("new", 2 * EACH, 5)])
    assert theta(two, "new")[1] > 0.99, "the E step needs no revisit for that"


def test_the_learner_stores_the_posterior_of_someone_who_has_just_rated(two):
    two.rate([("new", 0, 1), ("new", 2 * EACH, 5)])
    two.settle()
    _, profile = profile_of(two.replica, two.library.user_hash("new"))
    assert profile.edition == two.replica.model.topics.edition
    assert two.replica.model.topics.posterior(np.array(profile.evidence))[1] > 0.99


def test_a_page_of_a_topics_people_that_takes_long_is_short_and_loses_nobody(two, monkeypatch):
    monkeypatch.setattr(audiences, "USERS_AT_ONCE", 7)
    monkeypatch.setattr(audiences, "monotonic", itertools.count(step=3).__next__)
    pages = [audiences.of_topic(two.replica, 1, None, 100)]
    while pages[-1].next:
        pages.append(audiences.of_topic(two.replica, 1, pages[-1].next, 100))
    assert len(pages) == 8
    assert sorted(int(each.user) for page in pages for each in page.users) == [*range(30, 50)]


def test_a_deleted_rating_takes_its_evidence_back(two):
    two.rate([("new", 8 * EACH, 3), ("new", 0, 1)])
    two.rate([("new", 0, 5)])
    assert theta(two, "new")[0] > 0.9


def test_someone_who_is_like_no_school_is_given_no_topic(two):
    rate(two, 2, [99], ratings=60)
    assert portrait(two.scorer, "99", 3).topics == []
    assert [each.topic for each in portrait(two.scorer, "31", 3).topics] == [1]


def test_a_topic_is_named_by_tags_where_the_encoder_knows_no_words(two):
    names = ["horses", "buses", "roses", "food", "snow", "boats", "a", "b", "c", "d"]
    two.learn(*(ImageLabelled(id=str(key), tags=[names[key // EACH]], time=clock.stamp()) for key in range(10 * EACH)))
    first, second = topics(two.replica, 3)
    assert (set(first.likes), set(first.dislikes)) == ({"horses", "buses"}, {"roses", "food"})
    assert second.name == "Roses, snow"


def test_a_topics_people_are_listed_in_pages(two):
    first = audiences.of_topic(two.replica, 1, None, 15)
    second = audiences.of_topic(two.replica, 1, first.next, 15)
    assert sorted(int(each.user) for each in first.users + second.users) == [*range(30, 50)]
    assert second.next is None
    with pytest.raises(NotFoundError, match="no topic 7"):
        audiences.of_topic(two.replica, 7, None, 15)


def test_likes_alone_find_the_schools(tmp_path):
    random = np.random.default_rng(0)
    with Rig(tmp_path, scale=Scale.parse("likes")) as rig:
        rig.add(clustered(10, EACH, width=32))
        liked = [np.flatnonzero(np.repeat(own == 5, EACH)) for own in STARS]
        rig.rate((user, image, 1) for user in range(60) for image in random.choice(liked[user % 3], 12, replace=False))
        rig.settle()
        assert len({(user % 3, theta(rig, user).argmax()) for user in range(60)}) == len(slots(rig)) == 3


def test_people_outside_a_full_panel_are_placed_too(rig, monkeypatch):
    monkeypatch.setattr("stream_app.models.taste.topic_step.TASTE", TASTE.replace(panel_raters=20))
    rate(rig, 0, range(30))
    rate(rig, 1, range(30, 60))
    assert len({(user // 30, theta(rig, user).argmax()) for user in range(60)}) == len(slots(rig)) == 2


def test_camps_that_the_vectors_hardly_show_are_told_apart_on_the_images_that_they_have_rated(tmp_path):
    random = np.random.default_rng(0)
    sides = np.resize([1, -1], 120)
    with Rig(tmp_path) as rig:
        rig.add(random.standard_normal((120, 32)))
        rig.rate(
            (user, image, np.clip(random.normal(3 + (-1) ** user * sides[image], 0.5), 1, 5))
            for user in range(60)
            for image in random.choice(120, 80, replace=False)
        )
        rig.settle()
        rig.rate(("new", image, 3 + sides[image]) for image in range(20))
        assert abs(rig.scores("new", range(20, 120)) - 3 - sides[20:]).mean() < 0.3
        best = recommendations(rig.scorer, "new", 10, variety=0).results
        assert [each.score for each in best] == pytest.approx(
            np.sort(rig.scores("new", range(20, 120)))[:-11:-1], abs=1e-3
        )
