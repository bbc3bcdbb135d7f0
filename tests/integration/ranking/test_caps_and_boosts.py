"""Caps and boosts on every ranking. Images 0 to 599 are of one subject and by Ann, who so crowds the top."""

from collections import Counter

import numpy as np
import pytest

from stream_app.core.errors import InvalidInputError
from stream_app.core.events import ImageLabelled, Query
from stream_app.core.scale import Scale
from stream_app.evaluation.harness import Harness
from stream_app.feed.popular import popular
from stream_app.feed.recommendations import recommendations
from stream_app.photos.best import best
from stream_app.ranking.filters import Boost, Filter
from stream_app.search.reranking import Candidate
from stream_app.search.similar import similar
from tests.rig import clustered

SIZE = 2400
RARE = [1501, 1902, 2303]


def fields_of(key):
    fields = {"by": "ann" if key < 600 else f"p{key % 5}", "day": f"2024-06-0{1 + key // 600}T{key % 24:02}:00"}
    fields["team"] = "ann" if key < 3 else ["ann", f"q{key}"] if key < 600 else [f"p{key % 5}"]
    return fields | ({"lone": "x"} if key < 600 else {}) | {"rare": key in RARE, "odd": key % 2 == 1}


@pytest.fixture(scope="module")
def site():
    harness = Harness.in_memory(Scale(1, 5))
    harness.add(clustered(4, SIZE // 4, width=64, spread=1.0))
    harness.learn(*(ImageLabelled(id=str(key), fields=fields_of(key), time=1) for key in range(SIZE)))
    harness.rate([("cy", 0, 5), ("cy", 1, 5), ("cy", 700, 1)])
    return harness


def refined(site, count, wanted):
    session = site.searcher.preliminary(Query(image="0"), count, wanted=wanted)
    return site.searcher.refined(session.replace(selected=["1"]), count)


def reranked(site, count, wanted):
    hits = [Candidate(str(key)) for key in [*range(1, 300), *range(600, 700), *RARE]]
    return site.searcher.rerank(Query(), hits, count, None, wanted).results


RANKINGS = {
    "feed": lambda site, count, wanted: recommendations(site.scorer, ("0", "1"), count, wanted=wanted).results,
    "stars": lambda site, count, wanted: recommendations(site.scorer, "cy", count, wanted=wanted).results,
    "similar": lambda site, count, wanted: similar(site.scorer, "0", count, wanted=wanted).results,
    "search": lambda site, count, wanted: site.searcher.preliminary(Query(image="0"), count, wanted=wanted).results,
    "refined": refined,
    "reranked": reranked,
    "best": lambda site, count, wanted: best(site.scorer, "cy", count, wanted=wanted).results,
}
everywhere = pytest.mark.parametrize("ranking", RANKINGS)


def page(site, ranking, count, **wanted):
    return [int(each.image) for each in RANKINGS[ranking](site, count, Filter(**wanted))]


@everywhere
@pytest.mark.parametrize("field", ["by", "team"])
def test_a_capped_page_is_full_however_crowded_the_top(site, ranking, field):
    found = page(site, ranking, 12, caps={field: 2})
    assert len(set(found)) == 12
    assert set(Counter(fields_of(key)["by"] for key in found).values()) == {2}
    assert found[0] == page(site, ranking, 12)[0]


@everywhere
def test_an_image_without_the_field_is_not_capped(site, ranking):
    assert [key < 600 for key in page(site, ranking, 10, caps={"lone": 1})] == [True] + [False] * 9


@everywhere
def test_a_cap_on_a_misspelt_field_is_refused(site, ranking):
    with pytest.raises(InvalidInputError, match=r"cap\.days: no image has this field.*write 'day'"):
        page(site, ranking, 10, caps={"days": 1})


def test_a_capped_page_is_the_uncapped_order_without_what_is_over_the_cap(site):
    seen = Counter()
    expected = []
    for key in page(site, "similar", SIZE):
        seen[fields_of(key)["by"]] += 1
        expected += [key] * (seen[fields_of(key)["by"]] <= 3)
    assert page(site, "similar", 24, caps={"by": 3}) == expected


def test_dates_are_capped_by_day_and_caps_hold_together(site):
    found = page(site, "similar", 24, caps={"day": 1, "by": 1})
    assert sorted(key // 600 for key in found) == [0, 1, 2, 3]
    assert len({fields_of(key)["by"] for key in found}) == 4


def test_only_an_images_own_folder_counts():
    harness = Harness.in_memory()
    harness.add(clustered(1, 7, spread=2), ["q", "r", "s", "a/1", "a/2", "a/b/1", "a/b/2"])
    found = similar(harness.scorer, "q", 7, wanted=Filter(caps={"folder": 1})).results
    assert Counter(each.image.rpartition("/")[0] for each in found) == {"": 2, "a": 1, "a/b": 1}


@pytest.mark.parametrize(
    "ask",
    [
        lambda site, **how: recommendations(site.scorer, ("2000",), 6, **how),
        lambda site, **how: recommendations(site.scorer, "stranger", 6, **how),
        lambda site, **how: similar(site.scorer, "2000", 6, **how),
        lambda site, **how: popular(site.scorer, (), 6, **how),
    ],
)
def test_paging_brings_what_a_cap_has_put_off_even_after_a_short_page(site, ask):
    wanted = Filter(exclude=list(map(str, [*range(590), *range(605, SIZE)])), caps={"by": 2})
    pages = [ask(site, wanted=wanted)]
    while pages[-1].next:
        pages.append(ask(site, wanted=wanted, cursor=pages[-1].next))
    assert sorted(int(each.image) for one in pages for each in one.results) == [*range(590, 605)]
    assert all(sum(int(each.image) < 600 for each in one.results) <= 2 for one in pages)


@everywhere
def test_a_boost_finds_images_that_are_no_candidates(site, ranking):
    assert not set(RARE) & set(page(site, ranking, 8))
    found = page(site, ranking, 8, boosts=[Boost({"rare": True}, 100)])
    assert sorted(found[:3]) == RARE
    assert found[3] < 600


@everywhere
def test_a_negative_boost_finds_the_others_and_a_filter_still_holds(site, ranking):
    found = page(site, ranking, 8, boosts=[Boost({"by": "ann"}, -100)], where={"odd": True})
    assert [(key >= 600, key % 2) for key in found] == [(True, 1)] * 8


def test_boosts_add_up_as_stars_do(site):
    boosts = [Boost({"rare": True}, 1.5), Boost({"odd": True}, 0.25)]
    taste = site.scorer.user_model("cy").taste
    keys = np.setdiff1d(np.arange(SIZE), [0, 1, 700])
    stars = site.scorer.standard_scores(taste, keys) + 1.5 * np.isin(keys, RARE) + 0.25 * (keys % 2)
    found = recommendations(site.scorer, "cy", 24, variety=0, wanted=Filter(boosts=boosts)).results
    assert [int(each.image) for each in found] == keys[np.argsort(-stars)[:24]].tolist()
    assert [each.score for each in found] == pytest.approx(site.scores("cy", [each.image for each in found]), abs=1e-3)


def test_a_boost_that_cannot_be_met_is_named(site):
    with pytest.raises(InvalidInputError, match=r"boost\[0\]\.where\.rare: no image has a text"):
        page(site, "similar", 8, boosts=[Boost({"rare": "yes"}, 1)])
