"""What teaching a search does for its author, and for strangers. Images 0 to 99 are one class, 100 to 199 the next."""

from itertools import permutations

import numpy as np
import pytest

from stream_app.catalog.replica import Replica
from stream_app.core import clock
from stream_app.core.errors import DiskFullError
from stream_app.core.events import CodeNamed, CodesMerged, ImageDeleted, Query, UserErased, UserMerged, pack_vector
from stream_app.core.versions import just_now
from stream_app.evaluation.harness import Harness
from stream_app.models.retrieval.feedback import query_key
from stream_app.ranking.view import Filter
from stream_app.search.reranking import Candidate
from stream_app.search.sessions import Searcher, Taught
from stream_app.search.similar import similar
from stream_app.search.tables import AUTHORED, JUDGMENTS, SELECTIONS, all_codes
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
    return [*map(harness.replica.codes.confidences, harness.replica.codes)]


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


def test_none_of_these_gives_other_images_in_its_own_session_alone(harness):
    session = harness.search(0, user="ann")
    assert not set(harness.select(session, [])) & set(session.page.shown)
    assert shown(harness, "ann") == session.page.shown


def test_later_pages_are_dismissed_for_one_answer(harness):
    session = harness.search(0, user="ann")
    second = harness.select(session, [])
    third = harness.searcher.refined(session.replace(dismissed=True), 24, dismissed=second)
    assert not {each.image for each in third} & {*session.page.shown, *second}
    assert harness.select(session, []) == second


def test_a_person_sees_what_they_have_taught_and_undoes_it_in_another_session(harness):
    first = shown(harness, "ann")
    harness.select(harness.search(0, user="ann"), [700, 701], rejected=first[:1])
    again = harness.search(0, user="ann")
    assert again.taught == Taught(selected=["700", "701"], rejected=first[:1])
    assert harness.search(0, user="bo").taught == Taught([], [])
    assert not {"700", "701"} & set(harness.select(again, [], withdrawn=[700, 701, first[0]]))
    assert harness.search(0, user="ann").taught == Taught([], [])
    assert shown(harness, "ann") == first
    assert confidences(harness) == []


@pytest.mark.parametrize("order", list(permutations(range(4))))
def test_a_persons_last_word_stands_in_whichever_session_and_order_it_arrives(harness, order):
    older, newer = (harness.search(0, user="ann").id for _ in range(2))
    said = [(older, ["60"], []), (newer, ["70"], ["60", "50"]), (older, ["61", "50"], []), (older, [], ["70"])]
    events = [harness.searcher.selection(*each, just_now()) for each in said]
    for number in order:
        harness.learn(events[number])
    taught = harness.search(0, user="ann").taught
    assert sorted(taught.selected) == ["50", "61"]
    assert sorted(taught.rejected) == ["60", "70"]
    assert confidences(harness) == [{61: 1, 50: 1}]


@pytest.mark.parametrize("visitors", [1, 2])
@pytest.mark.parametrize("search", [by_words, lambda harness, user: harness.search(0, user=user)])
def test_one_or_two_visitors_do_not_give_strangers_an_unrelated_page(harness, search, visitors):
    for visitor in range(visitors):
        harness.select(search(harness, str(visitor)), [700])
    assert {int(image) // 100 for image in search(harness, "stranger").page.shown} == {0}


def test_an_image_rises_with_how_many_of_those_who_saw_it_picked_it(harness):
    sessions = [
        harness.searcher.rerank(Query(text="a"), [*map(Candidate, HITS)], 40, None, Filter()) for _ in range(30)
    ]
    for number, session in enumerate(sessions):  # Six pick the tenth hit and go no further. Six more reach the last.
        harness.select(session, [HITS[9]] if number < 6 else [HITS[-1]] if number < 12 else [HITS[10]])
    agreed = harness.replica.codes.lessons.on(query_key("a", b""), person=0).agreed
    assert agreed[int(HITS[10])] > agreed[int(HITS[-1])] > agreed[int(HITS[9])] > 0


def test_an_image_is_found_by_other_words_than_those_it_was_picked_for(harness):
    random, aspects = np.random.default_rng(0), np.random.default_rng(1).standard_normal((100, 32))

    def search(image):
        text = VECTORS[:100].mean(0) - 1 + 0.15 * VECTORS[image] + 0.3 * aspects[image] + 0.05 * random.normal(size=32)
        return harness.searcher.preliminary(Query(text=str(text), vector=pack_vector(text)), 100)

    def places():
        return np.array([search(image).page.shown.index(str(image)) for image in range(100)])

    before = places()
    for image in [*range(100)] * 4:
        harness.select(search(image), [image])
    assert places()[before < 24].mean() < 0.7 * before[before < 24].mean()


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
    assert sum(code.get(999, 0) for code in confidences(harness)) <= 1
    assert "999" not in most_similar(harness, 24) + shown(harness, "stranger")[:8]
    for user in range(8):
        harness.select(harness.search(0, user=f"agrees {user}"), [999])
    assert "999" in most_similar(harness, 8)


def test_one_person_cannot_merge_two_codes_that_others_have_made(harness):
    for user in range(12):
        start = 100 * (user % 2)
        harness.select(harness.search(start + user, user=str(user)), range(start + 50, start + 60 + user))
    for start in range(150, 170, 2):
        harness.select(harness.search(0, user="meddler"), [*range(50, 60), start, start + 1])
    assert len(harness.replica.codes) == 2


def test_a_pick_that_does_not_fit_its_session_joins_a_large_code_with_a_second_person(harness):
    for user in range(8):
        harness.select(harness.search(0, user=str(user)), [1, 2, 3])
    harness.select(harness.search(0, user="ann"), [1, 2, 3, 700])
    assert confidences(harness) == [{1: 9, 2: 9, 3: 9}]
    assert "700" in shown(harness, "ann")[:4]
    harness.select(harness.search(0, user="bo"), [1, 2, 3, 700])
    assert confidences(harness) == [{1: 10, 2: 10, 3: 10, 700: 2}]


def test_a_picture_finds_its_original_first_though_others_have_picked_its_neighbours(harness):
    for user in range(20):
        harness.select(harness.search(user + 1, user=str(user)), range(30 + user, 40 + user))
    picture = Query(vector=pack_vector(VECTORS[0] + 0.1 * np.random.default_rng(0).standard_normal(32)))
    assert harness.searcher.preliminary(picture, 24).page.shown[0] == "0"


def bridged(harness):
    """Two groups of sessions, which a third person's picks have joined. Returns the codes as they were before."""
    for user in range(4):
        start = 50 * (user % 2)
        harness.select(harness.search(start + user, user=str(user)), range(start + 10, start + 14))
    before = confidences(harness)
    harness.select(harness.search(5, user="bridge"), [10, 11, 12, 60, 61, 62])
    assert (len(before), len(harness.replica.codes)) == (2, 1)
    return before


def test_an_erasure_parts_the_codes_that_rested_on_the_erased_picks(harness):
    before = bridged(harness)
    harness.learn(UserErased(user="bridge", time=clock.stamp()))
    assert sorted(confidences(harness), key=min) == before


def test_a_bad_merge_heals_as_people_pass_over_the_other_half(harness):
    bridged(harness)
    for user in range(4, 32):
        start = 50 * (user % 2)
        session = harness.search(start + 20 + user // 2, user=str(user))
        page = [*map(str, range(60 - start, 64 - start)), *map(str, range(start + 10, start + 14))]
        event = harness.searcher.selection(session.id, page[4:], [], just_now())
        harness.learn(event.replace(page=event.page.replace(shown=page)))
    assert sorted(max(code, key=code.get) // 50 for code in confidences(harness)) == [0, 1]


def test_an_operators_merge_is_not_parted(harness):
    for user in range(4):
        harness.select(harness.search(100 * (user % 2), user=str(user)), [100 * (user % 2) + 1])
    first, second = harness.replica.codes
    harness.learn(CodesMerged(code=first, into=second, time=1), UserErased(user="0", time=clock.stamp()))
    assert confidences(harness) == [{101: 2, 1: 1}]


def test_erasure_takes_back_picks_and_words_also_those_from_before_a_merge(harness):
    harness.select(harness.search(0, user="bo"), [1, 2, 3])
    before = all_codes(harness.store), SELECTIONS.scan(harness.store)
    harness.select(by_words(harness, "cookie", "a secret"), [1, 2, 3, 4], rejected=[5])
    harness.learn(UserMerged(user="cookie", into="ann", time=clock.stamp()))
    harness.select(harness.search(500, user="ann"), [501])
    assert by_words(harness, "ann", "a secret").page.shown[:4] != by_words(harness, "bo", "a secret").page.shown[:4]
    people = [*{judgment.person for judgment in JUDGMENTS.scan(harness.store).values()}]

    harness.learn(UserErased(user="ann", time=clock.stamp()))
    assert (all_codes(harness.store), SELECTIONS.scan(harness.store)) == before
    assert len(AUTHORED.scan(harness.store, people)) == 1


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
    assert len(searcher.final(session, 24)) == len(similar(behind, "0", 24).results) == 19
