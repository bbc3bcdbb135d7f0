"""What many sessions teach the label codes, and what operators and tastes do to a search."""

from collections import Counter

import numpy as np
import pytest

from stream_app.catalog.replica import Replica
from stream_app.core import clock
from stream_app.core.arrays import unit
from stream_app.core.errors import NotFoundError
from stream_app.core.events import CodeDeleted, CodeNamed, CodesMerged, Query, pack_vector
from stream_app.search.codes import codes, standing
from stream_app.search.reranking import Viewer
from tests.rig import clustered


@pytest.fixture
def rig(rig):
    rig.add(clustered(10, 100))
    return rig


def classes(images):
    return Counter(int(image) // 100 for image in images)


def numbers(rig):
    """The codes, by the class of their best image."""
    return {int(next(iter(members))) // 100: code for code, members in rig.codes().items()}


def test_a_concept_that_content_does_not_show_is_learned(rig):
    random, concept = np.random.default_rng(0), np.arange(0, 1000, 25)
    for query in concept:
        rig.select(rig.search(query), random.choice(concept[concept != query], 4, replace=False))
    assert len(rig.codes()) <= 3
    assert sum(int(image) in concept for image in rig.select(rig.search(500), [25, 950])) >= 22


def test_two_groups_who_mean_different_things_by_one_photo_both_get_theirs(rig):
    random, meanings = np.random.default_rng(0), [range(100, 1000, 30), range(115, 1000, 30)]
    for _ in range(30):
        for meaning in meanings:
            rig.select(rig.search(0), random.choice(meaning, 4, replace=False))
    assert sorted(sorted(map(int, members)) for members in rig.codes().values()) == [[*each] for each in meanings]
    for meaning in meanings:
        assert sum(int(image) in meaning for image in rig.select(rig.search(0), meaning[:2])) >= 16


def test_an_image_can_be_picked_into_several_codes(rig):
    for _ in range(3):
        rig.select(rig.search(100), range(101, 105))
        rig.select(rig.search(200), range(201, 205))
    rig.select(rig.search(100), [0, 101, 102])
    rig.select(rig.search(200), [0, 201, 202])
    assert [members["0"] for members in rig.codes().values()] == [1, 1]


def test_a_text_query_learns_from_selections(rig):
    def search(text):
        return rig.searcher.preliminary(Query(text=text, vector=pack_vector(clustered(10, 100)[0] - 1)), 24)

    assert classes(search("my dog").page.shown) == {0: 24}
    for person in range(12):
        rig.select(search("my dog"), range(700 + person % 3, 704 + person % 3))
    assert classes(search("My  dog").page.shown[:8])[7] >= 6
    assert classes(search("a dog").page.shown) == {0: 24}


def test_a_text_is_matched_with_uncentred_vectors(rig):
    vectors, text = clustered(10, 100), np.random.default_rng(1).standard_normal(32)
    shown = rig.searcher.preliminary(Query(text="a", vector=pack_vector(text)), 10).page.shown
    assert shown == [str(row) for row in np.argsort(-unit(vectors) @ text)[:10]]


def test_taste_orders_images_that_are_about_equally_relevant(rig):
    liking = rig.replica.search_features(np.arange(1000)) @ np.random.default_rng(0).standard_normal(32)
    rig.rate(("ann", image, np.clip(3 + 1.5 * liking[image], 1, 5)) for image in range(1, 1000, 5))

    def page(user, weight):
        return rig.searcher.preliminary(Query(image="0"), 24, Viewer(rig.library.user_hash(user), weight))

    plain = rig.search(0).page.shown
    assert page("ann", 0).page.shown == page("nobody", 1).page.shown == plain
    off, usual, strong = (rig.scores("ann", page("ann", weight).page.shown).mean() for weight in (0, 1, 10))
    assert off < usual < strong
    assert classes(page("ann", 1).page.shown) == {0: 24}
    off, strong = (rig.scores("ann", rig.searcher.final(page("ann", weight), 24)).mean() for weight in (0, 10))
    assert off < strong


@pytest.fixture
def two(rig):
    rig.select(rig.search(0), [1, 2])
    rig.select(rig.search(100), [101, 102])
    return numbers(rig)[0], numbers(rig)[1]


def test_a_merged_code_adds_its_confidences_and_leaves_its_name_and_number(rig, two):
    first, second = two
    rig.learn(CodeNamed(code=first, name="pets", time=1), CodesMerged(code=first, into=second, time=2))
    rig.restart()
    [code] = codes(rig.replica, None, 10).codes
    assert (code.code, code.name, code.confidence) == (second, "pets", 4)
    assert standing(rig.replica, first, "code") == second


def test_codes_with_different_names_do_not_merge_by_themselves(rig, two):
    rig.learn(*(CodeNamed(code=code, name=str(code), time=clock.stamp()) for code in two))
    for _ in range(5):
        rig.select(rig.search(0), [1, 2, 101, 102])
    assert rig.codes().keys() == {*two}


def test_a_deleted_code_stays_deleted_when_its_session_goes_on(rig):
    session = rig.search(0)
    rig.select(session, [1, 2])
    rig.learn(CodeDeleted(code=(code := numbers(rig)[0]), time=1))
    rig.select(session, [3])
    assert rig.codes() == {}
    with pytest.raises(NotFoundError):
        standing(rig.replica, code, "code")


def test_a_replica_that_follows_the_feed_has_the_code_book_of_one_that_loads_it(rig):
    random, lagging = np.random.default_rng(0), Replica(rig.library)
    for turn in range(150):
        session = rig.search(random.integers(300))
        for _ in range(2):
            said = random.choice(session.page.shown, 5, replace=False)
            rig.select(session, said[: random.integers(4)], said[4:])
        if turn % 40 == 0:
            lagging.refresh()
    lagging.refresh()
    books = [
        {number: (code.tallies, code.sessions, code.label) for number, code in replica.codes.items()}
        for replica in (rig.replica, lagging, Replica(rig.library))
    ]
    assert books[0] == books[1] == books[2] != {}
