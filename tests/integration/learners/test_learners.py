import numpy as np
import pytest

from stream_app.catalog.replica import Replica
from stream_app.core import clock
from stream_app.core.errors import FencedError, SetupError, UnavailableError
from stream_app.core.events import (
    DeadLetter,
    ImageAdded,
    ImageDeleted,
    Page,
    Query,
    Rated,
    RatingDeleted,
    Selected,
    UserErased,
    pack_vector,
)
from stream_app.learners.base import library_events
from stream_app.learners.forwarder import Forwarder
from stream_app.learners.ratings import RatingLearner
from stream_app.library.publishing import publish
from stream_app.opening import open_library
from stream_app.search.codes import CodePage, codes
from stream_app.storage.log import Entry, Message
from stream_app.storage.memory import MemoryStore
from stream_app.storage.partitions import public_partition
from stream_app.storage.sqlite.log import SqliteLog
from stream_app.users.tables import DELTAS, USERS
from tests.rig import Rig, clustered

REMOVALS = [RatingDeleted(user="ann", image="0", time=10), UserErased(user="ann", time=10)]


def rated(rating, time, image="0"):
    return Rated(user="ann", image=image, rating=rating, time=time)


@pytest.fixture
def rig(rig):
    rig.add(clustered(2, 10))
    return rig


def test_the_latest_time_wins_and_the_higher_rating_wins_a_tie(rig):
    rig.learn(rated(5, time=20), rated(1, time=10))
    assert rig.ratings("ann") == {"0": 5}
    rig.learn(rated(3, time=20))
    assert rig.ratings("ann") == {"0": 5}


@pytest.mark.parametrize("removal", REMOVALS)
def test_a_removal_that_comes_late_or_twice_spares_a_later_rating(rig, removal):
    rig.learn(rated(5, time=99), rated(1, time=5, image="1"), removal, removal, rated(1, time=5))
    assert rig.ratings("ann")["0"] == 5


def test_an_erased_user_leaves_no_id(rig):
    rig.learn(rated(5, time=1), rated(5, time=1, image="late"), UserErased(user="ann", time=2))
    assert USERS.scan(rig.store) == {}


def test_an_expired_session_leaves_the_disk_of_an_idle_library(rig, tmp_path):
    rig.store.sessions.put("session", b"what someone searched for", seconds=-60)
    rig.store.sessions.forget_expired()
    assert not any(b"someone searched" in file.read_bytes() for file in tmp_path.glob("sessions.db*"))


def test_a_pending_rating_survives_a_restart_and_is_learned_when_its_image_comes(rig):
    rig.learn(rated(5, time=1, image="late"))
    assert (rig.progress().pending, rig.progress().ratings) == (1, 0)
    rig.restart()
    rig.add(clustered(1, 1), ["late"])
    assert (rig.progress().pending, rig.progress().ratings) == (0, 1)


def test_redelivered_events_are_dropped(rig):
    rig.publish(rated(5, time=1))
    entries, learner = rig.log.read(0, 0, 10, 0), rig.learners[1]
    rig.learn()
    learner.learn(entries)
    assert rig.progress().events == 20 + 1


def test_a_stale_learner_is_fenced(rig):
    stale = RatingLearner(rig.replica, 0)
    rig.publish(rated(5, time=1))
    entries = rig.log.read(0, 0, 10, 0)
    rig.learn()
    with pytest.raises(FencedError):
        stale.learn(entries)
    assert rig.progress().ratings == 1


def test_a_deleted_image_is_masked_in_the_model_and_a_late_duplicate_does_not_bring_it_back(rig):
    added = ImageAdded(id="x", vector=pack_vector(clustered(1, 1)[0]), time=clock.stamp())
    rig.learn(added, rated(5, time=1, image="x"))
    rig.rate((user, 0, 1) for user in range(5))
    rig.learn(ImageDeleted(id="x", time=clock.stamp()), added)
    rig.settle()
    assert rig.replica.model.shared.rated.tolist() == [0]
    assert rig.scores("ann", ["x"]).tolist() == [None]

    rig.learn(added.replace(time=clock.stamp()))
    rig.settle()
    assert rig.replica.model.shared.rated.tolist() == [0, 20]


@pytest.mark.parametrize("feed_length", [1, 100])
def test_another_replica_catches_up_by_the_feed_or_by_reloading(rig, monkeypatch, feed_length):
    monkeypatch.setattr("stream_app.catalog.ledger.CHANGES_KEPT", feed_length)
    monkeypatch.setattr("stream_app.search.ledger.CHANGES_KEPT", feed_length)
    other = Replica(rig.library)
    rig.add(clustered(2, 1, seed=1), ["0", "new"])
    rig.select(rig.search(2), [3, 4])
    rig.learn(ImageDeleted(id="1", time=clock.stamp()))
    other.refresh()

    keys = np.arange(21)
    assert other.catalog.ids == rig.replica.catalog.ids
    assert other.catalog.live(keys).tolist() == [key != 1 for key in keys]
    assert np.array_equal(other.search_features(keys), rig.replica.search_features(keys))
    assert codes(other, None, 10) == codes(rig.replica, None, 10) != CodePage([], None)


def test_deltas_go_once_the_statistics_are_saved(rig, monkeypatch):
    monkeypatch.setattr("stream_app.taste.m_step.UNSAVED_ROWS", 1)
    for time in range(20):
        rig.learn(rated(1 + time % 5, time))
        rig.m_step.step()
    assert len(DELTAS.scan(rig.store, [0])) == 1


def test_the_learners_of_a_process_take_turns_to_revisit_even_if_one_fails(tmp_path_factory, monkeypatch):
    with Rig(tmp_path_factory.mktemp("two"), partitions=2) as rig:
        rig.add(clustered(2, 10))
        rig.rate((user, image, 1 + image % 5) for user in range(20) for image in range(5))
        rig.m_step.step()
        _, first, second = rig.learners
        meanwhile = []

        def commit(*_):
            meanwhile.append(second.idle())
            raise UnavailableError("the store is away")

        monkeypatch.setattr(rig.store, "commit", commit)
        with pytest.raises(UnavailableError):
            first.idle()
        monkeypatch.undo()
        assert meanwhile == [False]
        assert second.idle()


def test_a_full_backlog_refuses_more_until_it_is_learned(rig):
    rig.publish(rated(1, time=1), rated(2, time=2))
    with pytest.raises(UnavailableError, match="backlog is full"):
        publish(rig.library, [rated(3, time=3)], backlog=2)
    rig.learn()
    assert publish(rig.library, [rated(3, time=3)], backlog=2) == {0: 3}


def test_a_log_that_is_behind_its_store_is_refused(rig, tmp_path_factory):
    empty = SqliteLog(tmp_path_factory.mktemp("empty"))
    with pytest.raises(SetupError, match="log is older than the store"):
        open_library(empty, rig.store).check_log()
    with pytest.raises(UnavailableError, match="log is older than the store"):
        publish(open_library(empty, rig.store), [rated(1, time=1)])
    empty.close()


def test_an_empty_store_is_refused_beside_another_librarys_log(rig):
    with pytest.raises(SetupError, match="the store is empty"):
        open_library(rig.log, MemoryStore())


def test_no_message_is_larger_than_a_broker_takes(rig):
    images = [ImageAdded(id=str(key), vector=bytes(4096), time=1) for key in range(1000)]
    rig.publish(*images)
    entries = rig.log.read(-1, 20, 10_000, 0)
    assert max(len(entry.payload) for entry in entries) < 10**6
    assert [event for entry in entries for event in library_events(entry.payload)] == images


def test_a_public_message_that_is_forwarded_twice_changes_nothing(rig):
    message = Entry(1, b'{"type": "rating", "user": "ann", "image": 0, "rating": 5}', time=clock.stamp())
    forwarders = [Forwarder(rig.replica, public_partition(0)) for _ in range(2)]
    rig.log.append([Message(public_partition(0), message.payload, 1)])
    forwarders[0].learn([message])
    rig.learn(RatingDeleted(user="ann", image="0", time=clock.stamp()))
    with pytest.raises(FencedError):
        forwarders[1].learn([message])
    rig.learn()
    assert rig.ratings("ann") == {}


def test_a_public_event_outranks_all_those_of_a_long_message_a_millisecond_before(rig):
    rating = b'{"type": "rating", "user": "ann", "image": 0, "rating": %d}'
    sent = clock.stamp() - 10**6
    entries = [Entry(1, b"[%b]" % b",".join(1500 * [rating % 5]), sent), Entry(2, rating % 1, sent + 1000)]
    rig.log.append([Message(public_partition(0), entry.payload, 1) for entry in entries])
    Forwarder(rig.replica, public_partition(0)).learn(entries)
    rig.learn()
    assert rig.ratings("ann") == {"0": 1}


def test_a_flood_of_dead_letters_is_bounded(rig, monkeypatch):
    monkeypatch.setattr("stream_app.learners.dead_letters.MOST_BYTES", 1200)
    rig.learn(*(DeadLetter(id=str(number), content=bytes(300), cause="bad", time=1) for number in range(10)))
    assert rig.progress().dead_letters == 3


def test_a_deletion_that_overtakes_its_image_still_holds(rig):
    added = ImageAdded(id="x", vector=pack_vector(clustered(1, 1)[0]), time=10)
    rig.learn(ImageDeleted(id="x", time=20), added)
    assert rig.replica.catalog.find("x") is None
    rig.learn(added.replace(time=30))
    assert rig.replica.catalog.find("x") is not None


def test_selections_are_learned_while_no_image_has_a_vector(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("stale")) as rig:
        rig.learn(*(ImageAdded(id=id_, vector=b"", time=1) for id_ in "abc"))
        said = {"query": Query(image="a"), "page": Page(shown=[]), "selected": ["b", "c"], "rejected": [], "time": 2}
        rig.learn(Selected(session="one", **said), Selected(session="two", **said))
        rig.add(clustered(1, 3), "abc")
        assert list(rig.codes().values()) == [{"b": 2, "c": 2}]
