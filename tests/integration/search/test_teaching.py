"""What teaching a search does for its author, and for strangers. Images 0 to 99 are one class, 100 to 199 the next."""

import numpy as np
import pytest

from stream_app.catalog.replica import Replica
from stream_app.core import clock
from stream_app.core.errors import DiskFullError
from stream_app.core.events import CodeNamed, ImageDeleted, Query, UserErased, UserMerged, pack_vector
from stream_app.evaluation.harness import Harness
from stream_app.ranking.view import Filter
from stream_app.search.reranking import Candidate
from stream_app.search.sessions import Searcher
from stream_app.search.similar import similar
from stream_app.search.tables import AUTHORED, LESSONS, SELECTIONS, TEACHERS, all_codes
from stream_app.taste.scores import Scorer
from tests.rig import clustered

VECTORS = clustered(10, 100)
HITS = [str(image) for image in range(5, 1000, 25)]


@pytest.fixture
def harness():
    harness = Harness.in_memory()
    harness.add(VECTORS)
    return harness


def shown(harness, user, image=0):
    return harness.search(image, user=user).page.shown


def by_words(harness, user, text="my dog"):
    return harness.searcher.preliminary(Query(text=text, vector=pack_vector(VECTORS[0] - 1)), 24, owner=user)


def own_search(harness, user):
    return harness.searcher.rerank(Query(text="weekend"), [*map(Candidate, HITS)], 40, None, Filter(), user)


def most_similar(harness, count):
    return [each.image for each in similar(harness.scorer, "0", count).results]


def confidences(harness):
    return [
        {key: m.confidence for key, m in code.members.items() if m.confidence}
        for code in harness.replica.codes.values()
    ]


def test_asked_again_the_authors_picks_lead_and_what_they_marked_wrong_is_gone(harness):
    first = shown(harness, "ann")
    harness.select(harness.search(0, user="ann"), first[12:], rejected=first[:12])
    again = shown(harness, "ann")
    assert set(again[:12]) == set(first[12:])
    assert not set(again) & set(first[:12])
    assert set(shown(harness, "bo")) & set(first[:12]), "one person's word takes nothing from a stranger"


def test_after_the_authors_picks_come_more_like_them(harness):
    harness.select(by_words(harness, "ann"), range(700, 704))
    assert {int(image) // 100 for image in by_words(harness, "ann").page.shown[:8]} == {7}
    assert {int(image) // 100 for image in by_words(harness, "bo").page.shown[:8]} == {0}


def test_rejecting_half_of_a_good_page_does_not_turn_the_search_away(harness):
    session = harness.search(0)
    final = harness.select(session, session.page.shown[:2], rejected=session.page.shown[2:])
    assert max(map(int, final)) < 100


def test_none_of_these_gives_other_images_now_and_when_asked_again(harness):
    session = harness.search(0, user="ann")
    assert not set(harness.select(session, [])) & set(session.page.shown)
    assert not set(shown(harness, "ann")) & set(session.page.shown)


def test_what_several_people_mark_wrong_leaves_a_strangers_first_screen(harness):
    wrong = shown(harness, "bo")[:3]
    for user in "ann", "cy", "di":
        harness.select(harness.search(0, user=user), [], rejected=wrong)
    assert not set(shown(harness, "bo")[:8]) & set(wrong)


@pytest.mark.parametrize("others", [0, 20], ids=["in a new library", "in a code that others have made"])
def test_one_person_counts_once_and_several_move_an_image(harness, others):
    for user in range(others):
        harness.select(harness.search(user, user=str(user)), [50, 51, 52 + user])
    for _ in range(6):
        harness.select(harness.search(0, user="meddler"), [50, 51, 999])
    assert sum(code.get(999, 0) for code in confidences(harness)) == 1
    assert "999" not in most_similar(harness, 24) + shown(harness, "stranger")[:8]
    for user in "ann", "bo":
        harness.select(harness.search(0, user=user), [999])
    assert "999" in most_similar(harness, 8)


def test_one_person_cannot_merge_two_codes_that_others_have_made(harness):
    for user in range(12):
        start = 100 * (user % 2)
        harness.select(harness.search(start + user, user=str(user)), range(start + 50, start + 60 + user))
    for start in range(150, 170, 2):
        harness.select(harness.search(0, user="meddler"), [*range(50, 60), start, start + 1])
    assert len(harness.replica.codes) == 2


def test_erasure_takes_back_picks_and_words_also_those_from_before_a_merge(harness):
    harness.select(harness.search(0, user="bo"), [1, 2, 3])
    before = all_codes(harness.store), SELECTIONS.scan(harness.store), TEACHERS.scan(harness.store)
    harness.select(by_words(harness, "cookie", "a secret"), [1, 2, 3, 4], rejected=[5])
    harness.learn(UserMerged(user="cookie", into="ann", time=clock.stamp()))
    harness.select(harness.search(500, user="ann"), [501])
    assert by_words(harness, "ann", "a secret").page.shown[:4] != by_words(harness, "bo", "a secret").page.shown[:4]
    people = [person for each in TEACHERS.scan(harness.store).values() for person in each]

    harness.learn(UserErased(user="ann", time=clock.stamp()))
    assert (all_codes(harness.store), SELECTIONS.scan(harness.store), TEACHERS.scan(harness.store)) == before
    assert len(LESSONS.scan(harness.store, people)) == len(AUTHORED.scan(harness.store, people)) == 1


def test_a_sites_own_search_learns_from_clicks_and_is_refined_among_its_hits(harness):
    for user in range(8):
        final = harness.select(own_search(harness, str(user)), HITS[-3:])
        assert set(final) <= set(HITS)
        if user == 0:
            assert own_search(harness, "stranger").page.shown == HITS
    assert set(own_search(harness, "stranger").page.shown[:3]) == set(HITS[-3:])


def test_a_click_on_the_first_hit_says_less_than_one_further_down(harness):
    sessions = [own_search(harness, str(user)) for user in range(8)]
    for user, session in enumerate(sessions):
        harness.select(session, [HITS[6 * (user % 2)]])
    assert own_search(harness, "stranger").page.shown[:2] == [HITS[6], HITS[0]]


def test_the_same_words_make_one_code_for_each_meaning(harness):
    for user, start in enumerate([0, 20, 40, 700]):
        harness.select(by_words(harness, str(user), "Jaguar"), range(start, start + 12))
    assert sorted(map(len, confidences(harness))) == [12, 36]


def test_a_codes_name_finds_it(harness):
    harness.select(harness.search(700), range(701, 713))
    [code] = harness.replica.codes
    harness.learn(CodeNamed(code=code, name="Our Rex", time=clock.stamp()))
    assert np.isin(by_words(harness, "bo", "our rex").page.shown[:8], [*map(str, range(700, 800))]).all()


def test_deleted_picks_teach_nothing_until_they_are_posted_again(harness):
    def classes():
        return {int(image) // 100 for image in shown(harness, "ann") + most_similar(harness, 24)}

    picks = ["500", "501", "502"]
    for user in "ann", "bo", "cy", "di", "ed", "flo":
        harness.select(harness.search(0, user=user), picks)
    harness.learn(*(ImageDeleted(id=image, time=clock.stamp()) for image in picks))
    assert classes() == {0}
    harness.add(VECTORS[500:503], picks)
    assert 5 in classes()


def test_a_worker_that_lacks_the_images_of_a_lesson_answers_without_them(monkeypatch):
    def refuse(*_):
        raise DiskFullError("full")

    harness = Harness.in_memory()
    harness.add(VECTORS[:20])
    behind = Scorer(Replica(harness.library))
    monkeypatch.setattr(behind.replica.catalog.for_search, "reserve", refuse)
    harness.add(VECTORS[:200])
    for user in "ann", "bo", "cy":
        harness.select(harness.search(0, user=user), [150, 3], [160])
    behind.replica.refresh()
    searcher = Searcher(behind)
    session = searcher.preliminary(Query(image="0"), 24, owner="ann")
    assert behind.replica.stalled
    assert session.page.shown[0] == "3"
    assert len(searcher.final(session, 24)) == len(similar(behind, "0", 24).results) == 19
