import numpy as np
import pytest

from stream_app.catalog.replica import Replica
from stream_app.core import clock
from stream_app.core.errors import NotFoundError
from stream_app.core.events import ImageDeleted, Query
from stream_app.core.versions import just_now
from stream_app.search.ranker import SearchOptions
from stream_app.search.sessions import Searcher
from stream_app.taste.scores import Scorer
from tests.rig import Rig, clustered

# Table 1 of Cheung and Chan: the query, the picks, their label code, and that code's confidences afterwards.
# The paper's first row prints 399 for 339, as its later rows show.
TABLE_1 = [
    (300, [300, 339, 341, 305], 1, {300: 1, 305: 1, 339: 1, 341: 1}),
    (344, [305, 339, 344, 300], 1, {300: 2, 305: 2, 339: 2, 341: 1, 344: 1}),
    (400, [400, 472, 483, 445], 2, {400: 1, 445: 1, 472: 1, 483: 1}),
    (450, [472, 493, 434, 400], 2, {400: 2, 434: 1, 445: 1, 472: 2, 483: 1, 493: 1}),
    (327, [352, 341, 318, 300], 1, {300: 3, 305: 2, 318: 1, 339: 2, 341: 2, 344: 1, 352: 1}),
    (530, [588, 586, 564, 529], 3, {529: 1, 564: 1, 586: 1, 588: 1}),
    (207, [269, 211, 231], 4, {211: 1, 231: 1, 269: 1}),
    (600, [605, 609, 644, 623], 5, {605: 1, 609: 1, 623: 1, 644: 1}),
    (605, [615, 600, 609, 623], 5, {600: 1, 605: 1, 609: 2, 615: 1, 623: 2, 644: 1}),
    (440, [436, 483, 400, 499], 2, {400: 3, 434: 1, 436: 1, 445: 1, 472: 2, 483: 2, 493: 1, 499: 1}),
]


@pytest.fixture
def rig(rig):
    """Ten classes of 100, numbered as Corel-1000 is."""
    rig.add(clustered(10, 100))
    return rig


def nearest(rig, image, count):
    features = rig.replica.search_features(np.arange(len(rig.replica.catalog)))
    return [str(key) for key in np.argsort(-features @ features[image])[1 : count + 1]]


def test_the_papers_ten_queries_give_its_codes_and_confidences(rig):
    numbers, expected = {}, {}
    for query, picks, number, confidences in TABLE_1:
        rig.select(rig.search(query), picks)
        expected[number] = {str(image): confidence for image, confidence in confidences.items()}
        codes = rig.codes()
        for code in codes:
            numbers.setdefault(code, len(numbers) + 1)
        assert {numbers[code]: members for code, members in codes.items()} == expected


def test_without_codes_the_preliminary_results_are_the_nearest_images(rig):
    assert rig.search(5).page.shown == nearest(rig, 5, 24)


def test_the_page_holds_sets_a_and_b(rig):
    for _ in range(3):
        rig.select(rig.search(0), range(1, 41))
    page = rig.search(50).page
    assert len(set(page.shown)) == 24
    assert len(page.set_b) >= 12
    assert set(page.set_b) == set(page.shown) & rig.codes()[page.code].keys()


def test_picks_steer_the_final_query(rig):
    results = rig.select(rig.search(0), [500, 501, 502, 503])
    assert {int(image) // 100 for image in results} == {5}


def test_results_leave_out_the_query_and_what_is_picked_rejected_or_deleted_and_are_refilled(rig):
    session = rig.search(0)
    first, second, third, fourth, *_ = session.page.shown
    rig.learn(ImageDeleted(id=third, time=clock.stamp()))
    rig.select(session, [first], [second])
    results = rig.select(session, [fourth], count=100)
    assert len(set(results)) == 100
    assert not {"0", first, second, third, fourth} & set(results)
    assert third not in rig.search(0).page.shown


def test_the_page_is_filled_when_most_of_the_library_is_deleted(rig):
    rig.learn(*(ImageDeleted(id=str(key), time=clock.stamp()) for key in range(1, 970)))
    assert len(rig.search(0).page.shown) == 24


def test_an_image_counts_once_in_a_session_and_a_rejection_takes_its_pick_back(rig):
    session = rig.search(0)
    for picks in [1, 2], [1, 2], [2, 3]:
        rig.select(session, picks)
    assert list(rig.codes().values()) == [{"1": 1, "2": 1, "3": 1}]
    rig.select(session, [], rejected=[2])
    assert list(rig.codes().values()) == [{"1": 1, "3": 1}]


def test_no_picks_found_no_code(rig):
    assert len(rig.select(rig.search(0), [])) == 24
    assert rig.codes() == {}


def test_codes_survive_a_restart(rig):
    rig.select(rig.search(0), [1, 2])
    before = rig.codes()
    rig.restart()
    assert rig.codes() == before


def test_another_query_worker_can_continue_a_session(rig):
    session, other = rig.search(0), Searcher(Scorer(Replica(rig.library)))
    continued = other.record(other.selection(session.id, ["1"], [], just_now()))
    assert other.final(continued, 24) == rig.select(session, [1])


def test_an_expired_session_is_refused(rig):
    rig.searcher = Searcher(rig.scorer, lifetime=0)
    with pytest.raises(NotFoundError, match="expired"):
        rig.select(rig.search(0), [1])


@pytest.mark.parametrize("width", [3, 109, 768])
def test_the_index_finds_the_nearest_images_at_any_width(tmp_path_factory, width):
    with Rig(tmp_path_factory.mktemp("wide")) as rig:
        rig.add(clustered(20, 200, width, spread=1))
        unfolded = SearchOptions(fold=False)  # In three dimensions, all neighbours are near copies.
        pages = {
            key: rig.searcher.preliminary(Query(image=str(key)), 24, options=unfolded) for key in range(0, 4000, 200)
        }
        found = [len({*session.page.shown} & {*nearest(rig, key, 24)}) for key, session in pages.items()]
    assert np.mean(found) / 24 > 0.97
