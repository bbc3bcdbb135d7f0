"""An event that a learner fails on is set aside, and no fault of a backend is taken for that."""

import json

import pytest

from stream_app.core.errors import UnavailableError
from stream_app.core.events import ImageAdded, Rated, pack_vector
from stream_app.core.versions import just_now
from stream_app.learners import dead_letters
from stream_app.storage.log import Message
from stream_app.taste import audiences
from stream_app.users import rows
from tests.rig import clustered


@pytest.fixture
def rig(rig):
    rig.add(clustered(2, 10))
    return rig


def ratings(count):
    return [Rated(user="ann", image=str(image), rating=3, **just_now()) for image in range(count)]


def letters(rig):
    return dead_letters.letters(rig.replica, None, 100).letters


def test_a_rating_that_makes_the_learner_raise_is_set_aside_and_the_rest_are_learned_once(rig, monkeypatch):
    add = rows.RatingRows.add_first
    monkeypatch.setattr(rows.RatingRows, "add_first", lambda *given: 1 / (given[2] != 6) and add(*given))
    rig.learn(*ratings(10))
    assert sorted(rig.ratings("ann")) == [*"012345789"]
    assert sum(audiences.user_summary(rig.replica, "ann").topic_counts) == 9
    [letter] = letters(rig)
    assert (json.loads(letter.event)["image"], "ZeroDivisionError" in letter.cause) == ("6", True)


def test_an_image_that_makes_the_learner_raise_is_set_aside(rig):
    vectors = {"before": pack_vector(clustered(1, 1)[0]), "torn": b"abc", "after": pack_vector(clustered(1, 1)[0])}
    rig.learn(*(ImageAdded(id=id_, vector=vector, **just_now()) for id_, vector in vectors.items()))
    assert (rig.replica.catalog.ids[20:], len(letters(rig))) == (["before", "after"], 1)


def test_a_message_that_cannot_be_decoded_is_set_aside(rig):
    rig.log.append([Message(0, b"\xc1 not events", 1)])
    rig.learn(*ratings(2))
    assert (len(rig.ratings("ann")), len(letters(rig))) == (2, 1)


@pytest.mark.parametrize("fault", [UnavailableError("away"), OSError("no room"), MemoryError(), RuntimeError("odd")])
def test_a_store_that_fails_for_a_while_makes_no_dead_letter(rig, monkeypatch, fault):
    def fail(*_):
        raise fault

    with monkeypatch.context() as patch:
        patch.setattr(rig.store, "commit", fail)
        with pytest.raises(type(fault)):
            rig.learn(*ratings(3))
    rig.restart()
    rig.learn()
    assert (len(rig.ratings("ann")), letters(rig)) == (3, [])
