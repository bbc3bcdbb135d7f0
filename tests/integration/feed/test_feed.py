"""What a person expects of a feed. Images 0 to 49 are of one subject, 50 to 99 of the next, and so on."""

import numpy as np
import pytest

from stream_app.core import clock
from stream_app.core.events import Interacted, UserErased
from stream_app.core.scale import Scale
from stream_app.evaluation.harness import Harness
from stream_app.feed.recommendations import recommendations
from stream_app.models.feed.parameters import DAY
from stream_app.models.retrieval.lessons import Lessons
from stream_app.ranking.view import View
from stream_app.search.reranking import Candidate, Viewer, reranked
from tests.rig import clustered

VECTORS = clustered(8, 50, width=64, spread=1.0)


def library(scale="likes", vectors=VECTORS):
    harness = Harness.in_memory(Scale.parse(scale))
    harness.add(vectors)
    return harness


def act(harness, user, interaction, images, days_ago=0):
    time = clock.stamp() - days_ago * DAY * clock.SECOND
    events = (Interacted(user=str(user), image=str(image), interaction=interaction, time=time) for image in images)
    harness.learn(*events)


def feed(harness, person="ann", count=8):
    return recommendations(harness.scorer, person, count).results


def page(harness, person="ann", count=8):
    return [int(each.image) for each in feed(harness, person, count)]


def subjects(harness, person="ann", count=8):
    return np.bincount(np.array(page(harness, person, count)) // 50, minlength=8).tolist()


@pytest.fixture
def clubs():
    """Looks say nothing here. Each user likes some of the ten images of one of four clubs."""
    harness = library(vectors=np.random.default_rng(0).standard_normal((400, 64)))
    random = np.random.default_rng(0)
    harness.rate((user, 10 * (user % 4) + i, 1) for user in range(60) for i in random.choice(10, 6, replace=False))
    harness.settle()
    return harness


@pytest.mark.parametrize("scale", ["likes", "1:5"])
@pytest.mark.parametrize("interaction", ["click", "like", "purchase"])
def test_the_first_like_fills_the_first_screen_before_anything_is_learned(scale, interaction):
    harness = library(scale)
    act(harness, "ann", interaction, [120])
    assert subjects(harness)[2] == 8
    assert 120 not in page(harness)
    assert {(each.why.reason, each.why.image) for each in feed(harness)} == {("similar", "120")}


def test_a_page_with_nothing_to_go_on_samples_the_library():
    harness = library()
    assert np.count_nonzero(subjects(harness)) >= 6
    assert {each.why.reason for each in feed(harness)} == {"new"}


def test_a_visitors_likes_count_as_a_users_do():
    assert subjects(library(), ["120", "320"])[2::4] == [4, 4]


def test_each_interest_has_its_share():
    harness = library()
    act(harness, "ann", "like", [*range(16), *range(100, 104)])
    assert subjects(harness)[:3] == [6, 0, 2]


def test_a_recent_interest_leads_and_an_old_one_stays():
    harness = library()
    act(harness, "ann", "like", range(8), days_ago=300)
    act(harness, "ann", "like", range(100, 108))
    old, _, recent, *_ = subjects(harness)
    assert recent > old >= 2


def test_a_page_scrolled_past_gives_way_and_the_interest_stays():
    harness = library()
    act(harness, "ann", "like", range(3))
    first = page(harness, count=16)
    act(harness, "ann", "shown", first)
    assert not set(first) & set(page(harness, count=400))
    assert subjects(harness)[0] == 8


def test_a_showing_holds_an_image_back_only_for_a_while():
    harness = library()
    act(harness, "ann", "like", range(3))
    act(harness, "ann", "shown", range(3, 50), days_ago=60)
    assert subjects(harness)[0] == 8


def test_a_dislike_keeps_out_the_image_for_good_and_pushes_down_its_like():
    harness = library()
    harness.rate((user, image, 1) for user in range(40) for image in (50 + user % 10, 100 + 7 * user % 20 * 15))
    harness.settle()
    assert subjects(harness)[1] == 8
    act(harness, "ann", "dislike", [50, 51], days_ago=60)
    assert subjects(harness)[1] == 0
    assert not {50, 51} & set(page(harness, count=400))


def test_near_copies_are_folded():
    burst = VECTORS[0] + 0.02 * np.random.default_rng(0).standard_normal((80, 64))
    harness = library(vectors=np.concatenate([VECTORS, burst]))
    act(harness, "ann", "like", [1, 2, 3])
    assert sum(image == 0 or image >= 400 for image in page(harness, count=50)) == 1
    act(harness, "ann", "like", [0])
    assert max(page(harness, count=50)) < 400


def test_where_looks_say_nothing_the_crowd_fills_the_screen(clubs):
    act(clubs, "ann", "like", [20, 21])
    assert sorted(page(clubs)) == [*range(22, 30)]
    assert {each.why.reason for each in feed(clubs)} == {"crowd"}
    assert sorted(page(clubs, ["20", "21"])) == [*range(22, 30)]


def test_a_stranger_gets_what_is_popular(clubs):
    assert max(page(clubs)) < 40
    assert {each.why.reason for each in feed(clubs)} == {"popular"}


def test_what_is_popular_now_comes_before_what_once_was():
    harness = library()
    for user in range(10):
        act(harness, user, "like", [0], days_ago=100)
        act(harness, 10 + user, "like", [200])
    harness.settle()
    assert page(harness, count=2) == [200, 0]


def test_a_sites_own_results_are_reranked_by_the_crowd_too(clubs):
    act(clubs, "ann", "like", [20, 21])
    hits = [Candidate(image, relevance=1) for image in ("300", "5", "301", "25")]
    viewer = Viewer(clubs.library.user_hash("ann"))
    assert reranked(clubs.scorer, View(clubs.replica), hits, viewer, Lessons([], [], {}))[0].image == "25"


def test_an_erased_users_likes_leave_everyones_feed(clubs):
    for user in range(5):
        act(clubs, f"ring{user}", "like", [20, 21, 399])
    act(clubs, "ann", "like", [20, 21])
    clubs.settle()
    assert 399 in page(clubs, count=10)
    clubs.learn(*(UserErased(user=f"ring{user}", time=clock.stamp()) for user in range(5)))
    clubs.settle()
    assert 399 not in page(clubs, count=10)


def test_a_few_users_learn_nothing_of_each_other():
    harness = library()
    act(harness, "ann", "like", [0])
    alone = page(harness)
    for user in range(3):
        act(harness, user, "like", [0, 399])
        act(harness, f"passer-by{user}", "shown", [7])
    harness.settle()
    assert page(harness) == alone


def test_new_images_reach_the_first_screen_of_those_whom_they_suit_and_take_turns():
    harness = library()
    random = np.random.default_rng(0)
    harness.rate((user, 50 * (user % 2) + i, 1) for user in range(60) for i in random.choice(20, 6, replace=False))
    harness.settle()
    harness.add(VECTORS[30:35] + 0.7 * random.standard_normal((5, 64)), [str(400 + i) for i in range(5)])
    new = [[each for each in feed(harness, str(user)) if int(each.image) >= 400] for user in range(60)]
    assert all(new[::2])
    assert not any(new[1::2])
    assert len({each.image for own in new for each in own if each.why.reason == "new"}) >= 3
