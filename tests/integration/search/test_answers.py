import numpy as np
import pytest

from stream_app.core.events import Query, pack_vector
from stream_app.models.copies import COPIES
from stream_app.ranking.view import Filter
from stream_app.search.ranker import SearchOptions
from stream_app.search.reranking import Candidate
from stream_app.search.similar import similar
from tests.rig import clustered

WIDTH = 300
VECTORS = clustered(5, 60, WIDTH, spread=0.8)


@pytest.fixture
def rig(rig):
    rig.add(VECTORS)
    return rig


def add_burst(rig, image, frames):
    ids = [f"{image}-{frame}" for frame in range(frames)]
    rig.add(VECTORS[image] + 0.1 * np.random.default_rng(image).standard_normal((frames, WIDTH)), ids)
    return ids


def words(text, vector):
    return Query(text=text, vector=pack_vector(vector))


def about(cluster):
    return words(f"subject {cluster}", VECTORS[60 * cluster : 60 * cluster + 60].mean(0) - VECTORS.mean(0))


def groups(results):
    return [{each.image, *each.copies} for each in results if each.copies]


def test_relevance_falls_down_the_pages_and_means_the_same_on_each(rig):
    first = similar(rig.scorer, "0", 40)
    results = first.results + similar(rig.scorer, "0", 40, cursor=first.next).results
    relevances = [each.relevance for each in results]
    assert relevances == sorted(relevances, reverse=True)
    assert {each.image for each in results if each.relevance > 0.3} == set(map(str, range(1, 60)))


def test_own_picks_lead_with_a_relevance_of_one(rig):
    rig.select(rig.search(0, user="ann"), [200])
    best, second, *_ = rig.search(0, user="ann").results
    assert (best.image, best.relevance) == ("200", pytest.approx(1, abs=0.01))
    assert second.relevance < best.relevance <= 1


def test_a_burst_is_one_result_on_every_kind_of_page_unless_folding_is_off(rig):
    burst = {"5", *add_burst(rig, 5, 4)}
    session = rig.search(0, 70)
    for results in session.results, rig.searcher.refined(session, 70), similar(rig.scorer, "0", 70).results:
        assert groups(results) == [burst]
        assert len(results) == 70
    assert burst <= {each.image for each in similar(rig.scorer, "0", 70, options=SearchOptions(fold=False)).results}


def test_copies_of_the_query_are_the_first_result(rig):
    copies = add_burst(rig, 0, 3)
    assert groups(similar(rig.scorer, "0", 5).results[:1]) == [set(copies)]


def test_pages_are_full_and_reach_each_image_once_through_a_long_burst(rig):
    ids = add_burst(rig, 0, 250) + add_burst(rig, 70, 5) + list(map(str, range(1, 300)))
    pages = [similar(rig.scorer, "0", 24)]
    while pages[-1].next:
        pages.append(similar(rig.scorer, "0", 24, cursor=pages[-1].next))
    results = [each for page in pages for each in page.results]
    assert sorted(id_ for each in results for id_ in (each.image, *each.copies)) == sorted(ids)
    assert [len(each.copies) for each in results if each.copies] == [COPIES.most_folded] * 2 + [47, 5]


def test_a_rejected_result_does_not_come_back_as_its_copy(rig):
    burst = {"5", *add_burst(rig, 5, 3)}
    session = rig.search(0, 60, user="ann")
    assert not burst & set(rig.select(session, [1], burst & set(session.page.shown), count=60))
    assert not burst & set(rig.search(0, 60, user="ann").page.shown)


def test_a_dismissed_page_stays_away_when_the_next_one_is_marked(rig):
    session = rig.search(0)
    second = rig.select(session, [])
    assert not set(session.page.shown) & set(rig.select(session, second[:1], second[1:3]))


def test_a_reranking_folds_nothing_and_spans_the_callers_relevance(rig):
    hits = [*add_burst(rig, 5, 2), "9"]
    session = rig.searcher.rerank(Query(), [*map(Candidate, hits, (30, 25, 10))], 3, None, Filter())
    assert [(each.image, each.relevance) for each in session.results] == [*zip(hits, (1, 0.75, 0), strict=True)]
    assert sorted(rig.searcher.final(session, 3)) == sorted(hits)


def test_avoided_words_push_their_matches_down_in_a_session_and_its_refinement(rig):
    both = Query(vector=pack_vector(0.7 * VECTORS[:60].mean(0) + 0.3 * VECTORS[60:120].mean(0)))
    for avoid, is_shown in ((), True), ((about(0),), False):
        session = rig.searcher.preliminary(both, 24, options=SearchOptions(avoid=avoid))
        for page in session.page.shown, rig.searcher.final(session, 24):
            assert (0 in {int(id_) // 60 for id_ in page}) == is_shown


def test_nothing_fits_an_absent_subject_until_the_searcher_picks_something(rig):
    absent = words("a giraffe", -VECTORS.mean(0))
    assert not rig.searcher.preliminary(about(1), 24).nothing_fits
    session = rig.searcher.preliminary(absent, 24, owner="ann")
    assert session.nothing_fits
    assert len(session.results) == 24
    rig.select(session, [7])
    assert not rig.searcher.preliminary(absent, 24, owner="ann").nothing_fits
