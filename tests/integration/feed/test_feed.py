"""What a person expects of a feed. Images 0 to 49 are of one subject, 50 to 99 of the next, and so on."""

import numpy as np
import pytest

from stream_app.core import clock
from stream_app.core.events import ImageLabelled, Interacted, Query, UserErased
from stream_app.core.scale import Scale
from stream_app.evaluation.harness import Harness
from stream_app.feed.candidates import Crowd
from stream_app.feed.explanation import Resemblance, explanation
from stream_app.feed.recommendations import recommendations
from stream_app.feed.related import related
from stream_app.models.feed.parameters import DAY
from stream_app.models.retrieval.lessons import Lessons
from stream_app.ranking.filters import Asker, Filter
from stream_app.ranking.view import View
from stream_app.search.reranking import Candidate, Viewer, reranked
from tests.rig import Rig, clustered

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
    assert subjects(harness)[2] >= (4 if interaction == "click" else 6)
    assert 120 not in page(harness)
    alike = [each for each in feed(harness) if int(each.image) // 50 == 2]
    assert {(each.why.reason, each.why.image) for each in alike} == {("similar", "120")}


def test_a_few_clicks_leave_room_for_other_subjects():
    harness = library()
    act(harness, "ann", "click", [120, 121, 122])
    assert 7 <= subjects(harness, count=12)[2] <= 10


def test_top_stars_are_likes_and_one_click_does_not_change_the_kind_of_feed():
    harness = library("1:5")
    harness.rate(("ann", image, 5) for image in range(100, 105))
    before = subjects(harness, count=12)[2]
    act(harness, "ann", "click", [300])
    assert before >= 11
    assert subjects(harness, count=12)[2] >= 8


def test_someone_who_grades_their_own_photos_gets_their_highest_predictions_first():
    harness = library("1:5")
    liking = harness.replica.search_features(np.arange(400)) @ np.random.default_rng(0).standard_normal(64)
    harness.rate(("ann", image, np.clip(3 + 1.5 * liking[image], 1, 5)) for image in range(0, 400, 4))
    by_score = recommendations(harness.scorer, "ann", 12, variety=0).results
    assert feed(harness)[0].image == by_score[0].image
    assert set(page(harness)) <= {int(each.image) for each in by_score}


@pytest.mark.parametrize("scale", ["likes", "1:5"])
def test_clicks_count_in_scores_and_in_search(scale):
    harness = library(scale)
    act(harness, "ann", "click", range(100, 105))
    assert harness.scores("ann", range(105, 150)).mean() > harness.scores("ann", range(200, 400)).mean() + 0.02
    viewer = Viewer(harness.library.user_hash("ann"), weight=1000)
    plain, own = (harness.searcher.preliminary(Query(image="0"), 24, each).page.shown for each in (None, viewer))
    assert harness.scores("ann", own).mean() > harness.scores("ann", plain).mean()


@pytest.mark.parametrize("scale", ["likes", "1:5"])
def test_an_explanation_names_what_is_behind_a_place_and_why_an_image_is_absent(scale):
    harness = library(scale)
    for interaction, image in ("click", 100), ("like", 101), ("dislike", 300), ("shown", 301):
        act(harness, "ann", interaction, [image])
    first = feed(harness)[0]
    explained = explanation(harness.scorer, "ann", first.image)
    assert (explained.why, explained.absent) == (first.why, None)
    assert set(explained.resembles) == {Resemblance("100", "click"), Resemblance("101", "like")}
    assert explained.personal > 0
    assert {each.interaction for each in explained.because if each.effect > 0} >= {"click", "like"}
    absences = [explanation(harness.scorer, "ann", image).absent for image in ("100", "101", "300", "301")]
    assert absences == ["seen", "liked", "disliked", "seen"]


def test_a_best_seller_that_was_clicked_long_ago_returns():
    harness = library()
    for user in range(30):
        act(harness, user, "purchase", [120])
    act(harness, "ann", "click", [120], days_ago=60)
    harness.settle()
    assert 120 in page(harness)


def test_related_images_are_what_the_likers_also_chose(clubs):
    def images(**options):
        return sorted(int(each.image) for each in related(clubs.scorer, "20", 24, **options).results)

    act(clubs, "ann", "like", [20, 399])
    clubs.settle()
    assert images() == [*range(21, 30), 399]
    assert images(wanted=Filter(asker=Asker("", 1, frozenset()))) == images(person="ann") == [*range(21, 30)]
    assert related(clubs.scorer, "300", 24).results == []


def test_the_feed_follows_what_came_next():
    harness = library(vectors=np.random.default_rng(0).standard_normal((400, 64)))
    for user in range(150):
        harness.rate((user, user % 50 + step, 1) for step in range(6))
    harness.settle()
    harness.rate(("ann", image, 1) for image in (20, 21, 22))
    assert page(harness, count=2) == [23, 24]


def test_a_shop_whose_customers_buy_variants_of_one_photo_is_offered_them():
    harness = library(vectors=np.repeat(np.random.default_rng(0).standard_normal((100, 64)), 4, axis=0))
    random = np.random.default_rng(0)
    harness.rate((user, 4 * (user % 99) + i, 1) for user in range(200) for i in random.permutation(4)[:3])
    harness.settle()
    act(harness, "ann", "like", [396])
    assert sorted(page(harness, count=3)) == [397, 398, 399]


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


def test_a_lesser_interest_has_its_share_also_where_the_crowd_explains_every_like():
    harness = library()
    random = np.random.default_rng(0)
    harness.rate((user, 50 * (user % 8) + i, 1) for user in range(160) for i in random.choice(30, 10, replace=False))
    harness.settle()
    act(harness, "ann", "like", [*range(100, 104), *range(16)])
    assert subjects(harness, count=12)[2] >= 2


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
    assert subjects(harness)[0] >= 7


def test_a_showing_holds_an_image_back_only_for_a_while():
    harness = library()
    act(harness, "ann", "like", range(3))
    act(harness, "ann", "shown", range(3, 50), days_ago=60)
    assert subjects(harness)[0] == 8


def test_a_dislike_keeps_out_the_image_for_good_and_pushes_down_its_like():
    harness = library()
    harness.rate((user, image, 1) for user in range(40) for image in (50 + user % 10, 100 + 7 * user % 20 * 15))
    harness.settle()
    assert subjects(harness)[1] >= 6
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
    crowd = Crowd(clubs.replica)
    assert 399 not in crowd.trends.images
    assert not crowd.popularity(np.array([399])).any()
    assert explanation(clubs.scorer, "ann", "399").why.reason == "taste"
    assert sorted(page(clubs)) == [*range(22, 30)]


def test_a_few_users_learn_nothing_of_each_other():
    harness = library()
    act(harness, "ann", "like", [0])
    for user in range(3):
        act(harness, user, "like", [0, 399])
        act(harness, f"passer-by{user}", "shown", [7])
    harness.settle()
    assert 399 not in page(harness, count=24)
    assert not {"crowd", "popular"} & {each.why.reason for each in feed(harness, count=400)}


@pytest.fixture
def launched(monkeypatch):
    """A site that has had likes for a while, and then gets the five images from 400 on."""
    harness = library()
    random = np.random.default_rng(0)
    harness.rate((user, 50 * (user % 2) + i, 1) for user in range(60) for i in random.choice(20, 6, replace=False))
    harness.settle()
    monkeypatch.setattr(clock, "stamp", lambda now=clock.stamp: now() + 60 * clock.SECOND)
    harness.add(VECTORS[30:35] + 0.7 * random.standard_normal((5, 64)), [str(400 + i) for i in range(5)])
    return harness


def promoted(harness):
    return {each.image for user in range(60) for each in feed(harness, str(user)) if each.why.reason == "new"}


def test_new_images_reach_the_first_screen_of_those_whom_they_suit_and_take_turns(launched):
    new = [[image for image in page(launched, str(user)) if image >= 400] for user in range(60)]
    assert all(new[::2])
    assert not any(new[1::2])
    assert len(promoted(launched)) >= 3


def test_a_back_catalogue_is_not_new(launched):
    launched.learn(*(ImageLabelled(id=str(i), fields={"added": "2015-03-01"}, time=1) for i in range(400, 405)))
    assert promoted(launched) == set()


def test_what_is_new_is_still_new_after_a_restore(launched, tmp_path):
    with Rig(tmp_path, scale=Scale.parse("likes")) as restored:
        restored.restore(Rig.export(launched), facts_per_part=1000)
        restored.settle()
        assert len(promoted(restored)) >= 3
        assert min(map(int, promoted(restored))) >= 400
