"""What is done later wins, whatever the clocks say, and a retry changes nothing."""

import time

import pytest

from stream_app.core import clock
from stream_app.core.events import (
    ImageAdded,
    ImageDeleted,
    PhotoFound,
    Rated,
    RatingDeleted,
    Source,
    UserErased,
    UserMerged,
    pack_vector,
)
from stream_app.core.scale import Scale
from stream_app.core.versions import just_now
from stream_app.library.validation import NewImage, NewRating, accept_images, accept_ratings
from tests.rig import Rig, clustered

HOUR = 3600 * clock.SECOND


@pytest.fixture
def rig(rig):
    rig.add(clustered(2, 10))
    return rig


def rated(rating, image="0", ahead=0):
    now = clock.stamp()
    return Rated(user="ann", image=image, rating=rating, time=now + ahead, arrived=now)


def again(event):
    return event.replace(arrived=clock.stamp())


@pytest.mark.parametrize(
    "removal",
    [lambda: RatingDeleted(user="ann", image="0", **just_now()), lambda: UserErased(user="ann", **just_now())],
)
def test_a_rating_from_a_clock_that_is_ahead_is_removed_for_good_and_shuts_out_nothing(rig, removal):
    ahead = rated(5, ahead=HOUR)
    rig.learn(ahead, removal(), again(ahead), rated(3, "1"))
    assert rig.ratings("ann") == {"1": 3}
    rig.learn(rated(2), ahead.replace(arrived=ahead.time + HOUR))
    assert rig.ratings("ann") == {"0": 2, "1": 3}


def test_no_retry_of_a_visitors_many_ratings_from_a_clock_that_is_ahead_outlives_the_accounts_erasure(rig):
    ahead = [rated(5, str(image), ahead=HOUR).replace(user="visitor") for image in range(300)]
    rig.learn(UserMerged(user="visitor", into="ann", **just_now()))
    rig.learn(*map(again, ahead))
    rig.learn(UserErased(user="ann", **just_now()))
    rig.learn(UserMerged(user="visitor", into="bo", **just_now()))
    rig.learn(*map(again, ahead))
    assert rig.ratings("bo") == {}


def test_two_ratings_from_one_clock_that_is_far_ahead_keep_their_order_when_they_cross(rig):
    first, second = rated(1, ahead=HOUR), rated(5, ahead=HOUR)
    rig.learn(second, again(first))
    assert rig.ratings("ann") == {"0": 5}


def test_after_the_clock_has_stepped_back_a_new_rating_wins_and_an_old_one_does_not(rig, monkeypatch):
    rig.learn(rated(5))
    now = clock.stamp() - HOUR
    monkeypatch.setattr(clock, "stamp", lambda: now + 1)
    rig.learn(rated(1).replace(time=now - 24 * HOUR, arrived=now))
    assert rig.ratings("ann") == {"0": 5}
    rig.learn(rated(2).replace(time=now - 100, arrived=now))
    assert rig.ratings("ann") == {"0": 2}


def test_of_two_senders_whose_clocks_are_ahead_the_later_wins(rig):
    rig.learn(rated(1, ahead=HOUR), rated(5, ahead=HOUR - 100 * clock.SECOND))
    assert rig.ratings("ann") == {"0": 5}


def test_after_the_clock_has_stepped_back_a_visitors_rating_wins_in_a_merge(rig):
    rig.learn(rated(1, ahead=HOUR).replace(arrived=clock.stamp() + HOUR))
    rig.learn(rated(5).replace(user="anon"), UserMerged(user="anon", into="ann", **just_now()))
    assert rig.ratings("ann") == {"0": 5}


def test_a_newer_archive_wins_over_an_older_one_although_the_clock_stepped_back_between_them(rig, tmp_path_factory):
    rig.learn(rated(1, ahead=HOUR).replace(arrived=clock.stamp() + HOUR))
    older = rig.export()
    rig.learn(rated(5))
    with Rig(tmp_path_factory.mktemp("restored")) as restored:
        for archive in older, rig.export(), older:
            restored.restore(archive)
        assert restored.ratings("ann") == {"0": 5}


def test_stamps_come_back_with_a_clock_that_was_ahead(monkeypatch):
    before, true_time = clock.stamp(), time.time_ns
    with monkeypatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: true_time() + 720 * HOUR * 1000)
        clock.stamp()
    assert before < clock.stamp() < before + HOUR


def test_a_like_outranks_a_later_showing_but_its_retry_does_not_outlive_its_deletion(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("likes"), scale=Scale.parse("likes")) as rig:
        like = rated(1, ahead=HOUR)
        rig.learn(like, rated(0))
        assert rig.ratings("ann") == {"0": 1}
        rig.learn(RatingDeleted(user="ann", image="0", **just_now()), rated(0), again(like))
        assert rig.ratings("ann") == {"0": 0}


def import_table(rig, *rows):
    ratings = [NewRating(*row) for row in rows]
    rig.learn(*accept_ratings(ratings, Scale(1, 5), clock.to_datetime(clock.stamp())))


def test_an_edited_table_without_times_changes_only_the_rows_that_were_edited(rig):
    rows = [("ann", 0, 2), ("ann", 0, 1), ("ann", 1, 1), ("ann", "late", 1), ("bo", 0, 1)]
    import_table(rig, *rows, ("ann", 2, 1))
    rig.learn(rated(5), rated(5, "late"), RatingDeleted(user="ann", image="1", **just_now()))
    rig.learn(UserErased(user="bo", **just_now()))
    rig.add(clustered(1, 1), ["late"])
    import_table(rig, *rows, ("ann", 2, 4), ("ann", 3, 3))
    assert (rig.ratings("ann"), rig.ratings("bo")) == ({"0": 5, "late": 5, "2": 4, "3": 3}, {})


def test_an_edited_table_brings_back_nothing_that_went_with_the_account_of_one_of_its_users(rig):
    import_table(rig, ("visitor", 0, 2))
    for kind, fields in (UserMerged, {"into": "ann"}), (UserErased, {"user": "ann"}), (UserMerged, {"into": "ann"}):
        rig.learn(kind(**{"user": "visitor"} | fields, **just_now()))
    import_table(rig, ("visitor", 0, 2), ("ann", 1, 3))
    assert rig.ratings("ann") == {"1": 3}


def test_an_edited_file_of_vectors_brings_back_no_image_that_was_deleted_since(rig):
    def import_vectors(ids):
        images = [NewImage(id=id_, vector=clustered(1, 1, seed=ord(id_))[0].tolist()) for id_ in ids]
        rig.learn(*accept_images(images, None, clock.to_datetime(clock.stamp())))

    import_vectors("ab")
    rig.learn(ImageDeleted(id="a", **just_now()))
    import_vectors("abc")
    assert [rig.replica.catalog.find(id_) is not None for id_ in "abc"] == [False, True, True]


def test_a_new_image_that_takes_a_moved_photos_id_gets_its_own_labels(rig):
    rig.learn(PhotoFound(key=0, id="moved", source=Source(path=b"/moved", size=1, modified=1, digest="")))
    rig.learn(ImageAdded(id="0", vector=pack_vector(clustered(1, 1)[0]), hidden=True, **just_now()))
    assert rig.replica.catalog.hidden(rig.replica.catalog.find_all(["moved", "0"])).tolist() == [False, True]
