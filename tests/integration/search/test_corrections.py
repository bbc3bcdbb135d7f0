"""Withdrawn marks, images taken out of codes, and how codes are listed."""

import numpy as np
import pytest

from stream_app.core import clock
from stream_app.core.errors import InvalidInputError
from stream_app.core.events import CodeNamed, CodesMerged, ImageExcluded, Query, UserErased, pack_vector
from stream_app.core.versions import just_now
from stream_app.search.codes import code_images, codes
from stream_app.search.tables import JUDGMENTS, SELECTIONS
from tests.rig import Rig, clustered

VECTORS = clustered(3, 300)


@pytest.fixture
def rig(rig):
    rig.add(VECTORS)
    return rig


@pytest.fixture
def other(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("other")) as other:
        yield other


def by_words(rig, user, text):
    return rig.searcher.preliminary(Query(text=text, vector=pack_vector(VECTORS[0] - 1)), 24, owner=user)


def names(rig):
    return [(code.name, code.named) for code in codes(rig.replica, None, 10).codes]


def test_a_session_whose_marks_are_all_withdrawn_has_said_nothing(rig):
    session = rig.search(0, user="ann")
    nearest = session.page.shown[0]
    rig.select(session, [700], rejected=[nearest])
    final = rig.select(session, [], withdrawn=[700, nearest])
    assert nearest in final
    assert "700" not in final
    assert rig.search(0, user="ann").page.shown == session.page.shown
    assert rig.codes() == {}


def test_a_withdrawal_outlasts_a_retry_of_the_pick_also_in_an_archive(rig, other):
    session = rig.search(0)
    pick = rig.searcher.selection(session.id, ["1", "2"], [], just_now())
    rig.learn(pick)
    rig.select(session, [], withdrawn=[2])
    other.restore(rig.export())
    for library in rig, other:
        library.learn(pick.replace(arrived=clock.stamp()))
        assert [*library.codes().values()] == [{"1": 1}]
    rig.select(session, [2])
    assert [*rig.codes().values()] == [{"1": 1, "2": 1}]


def test_an_image_cannot_be_picked_and_withdrawn_at_once(rig):
    with pytest.raises(InvalidInputError, match="withdrawn: '1' is also selected"):
        rig.select(rig.search(0), [1], withdrawn=[1])


def test_an_image_that_was_taken_out_stays_out_and_leaves_no_count(rig, other):
    sessions = [rig.search(0, user=user) for user in ("ann", "bo")]
    for session in sessions:
        rig.select(session, [1, 2, 3, 700])
    [code] = rig.codes()
    rig.learn(*[ImageExcluded(code=code, image="700")] * 2)
    rig.select(sessions[0], [], withdrawn=[700])
    rig.select(rig.search(0, user="cy"), [1, 2, 3, 700])
    other.restore(rig.export())
    for library in rig, other:
        assert library.codes() == {code: {"1": 3, "2": 3, "3": 3}}
        library.learn(*(UserErased(user=user, **just_now()) for user in ("ann", "bo", "cy")))
        assert library.codes() == JUDGMENTS.scan(library.store) == SELECTIONS.scan(library.store) == {}


def test_an_image_stays_out_of_the_code_that_its_code_merges_into(rig):
    rig.select(rig.search(0), [1, 2])
    [first] = rig.codes()
    rig.select(rig.search(300), [301, 302])
    [second] = rig.codes().keys() - {first}
    rig.learn(ImageExcluded(code=first, image="2"), CodesMerged(code=first, into=second, time=1))
    rig.select(rig.search(300), [301, 302, 2])
    assert rig.codes() == {second: {"1": 1, "301": 2, "302": 2}}


def test_all_of_a_codes_images_can_be_paged_through(rig):
    rig.select(rig.search(0), range(1, 251))
    rig.select(rig.search(0), range(240, 251))
    [code] = rig.codes()
    pages = [code_images(rig.replica, code, None, 100)]
    while pages[-1].next:
        pages.append(code_images(rig.replica, code, pages[-1].next, 100))
    listed = [(int(each.image), each.confidence) for page in pages for each in page.images]
    assert listed == [(image, 2) for image in range(240, 251)] + [(image, 1) for image in range(1, 240)]


def test_a_code_goes_by_the_words_of_most_people(rig):
    for _ in range(2):
        rig.select(by_words(rig, "ann", "My Rex"), [1, 2, 3])
    assert names(rig) == [("my rex", False)]
    for user in "bo", "cy":
        rig.select(by_words(rig, user, "the dog"), [1, 2, 3])
    assert names(rig) == [("the dog", False)]
    rig.learn(*(UserErased(user=user, **just_now()) for user in ("bo", "cy")))
    assert names(rig) == [("my rex", False)]
    rig.learn(CodeNamed(code=next(iter(rig.codes())), name="Rex", time=1))
    assert names(rig) == [("Rex", True)]


def test_an_exclusion_and_a_name_outlast_the_withdrawal_of_every_pick(rig):
    session = rig.search(0)
    rig.select(session, [1, 2])
    [code] = rig.codes()
    rig.learn(CodeNamed(code=code, name="Rex", time=1), ImageExcluded(code=code, image="2"))
    rig.select(session, [], withdrawn=[1, 2])
    rig.select(session, [1, 2])
    assert rig.codes() == {code: {"1": 1}}
    assert names(rig) == [("Rex", True)]


@pytest.mark.parametrize("seed", range(8))
def test_a_restore_and_a_restart_keep_the_codes_and_lessons_of_any_history(rig, other, seed):
    random = np.random.default_rng(seed)
    for _ in range(50):
        user, start = str(random.integers(6)), 300 * random.integers(2)
        picks = [*(start + random.choice(8, 3, replace=False) + 3), 303 - start + random.integers(8)]
        rig.select(rig.search(start + random.integers(3), user=user), picks[1 : random.integers(2, 5)], picks[:1])
        one, two = random.choice([*rig.replica.codes], 2).tolist()
        edits = (
            UserErased(user=user, **just_now()),
            CodesMerged(code=one, into=two, time=clock.stamp()),
            CodeNamed(code=one, name="Rex", time=clock.stamp()),
        )
        rig.learn(*(edit for edit in edits if random.random() < 0.05))

    def state(library):
        book = library.replica.codes
        agreed = [book.lessons.on(query, person=0).agreed for query in range(3)]
        return library.codes(), {number: (code.label, {*code.sessions}) for number, code in book.items()}, agreed

    before = state(rig)
    other.restore(rig.export())
    rig.restart()
    assert state(rig) == before
    assert state(other) == before
