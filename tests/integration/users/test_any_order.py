"""Events with times of their own give one result in any order, with any retries."""

import random
import unicodedata

import pytest

from stream_app.core import clock, events
from stream_app.core.interactions import INTERACTIONS
from stream_app.core.scale import Scale
from stream_app.core.spelling import composed
from stream_app.evaluation.harness import Harness
from stream_app.library.tables import DEAD_LETTERS
from stream_app.opening import open_library
from stream_app.ranking import listings
from stream_app.storage.memory import MemoryLog, MemoryStore
from stream_app.transfer.exporting import Export
from stream_app.transfer.personal_data import personal_data
from stream_app.users import user_listings
from stream_app.users.tables import USERS
from tests.rig import Rig, clustered

DAY = 24 * 3600 * clock.SECOND
USER_IDS, IMAGE_IDS = ["ann", "bo", "cy", "zoë"], ["a", "é"]
VECTORS = [events.pack_vector(each) for each in clustered(2, 1, width=4)]


def history(draw, scale, change):
    """Events on a few whole days. `change` is a merge or an erasure, since a late merge undoes no erasure."""

    def spelled(ids):
        return unicodedata.normalize(draw.choice(["NFC", "NFD"]), draw.choice(ids))

    for _ in range(draw.randrange(4, 16)):
        time, user, image, tags = DAY * draw.randrange(1, 6), spelled(USER_IDS), spelled(IMAGE_IDS), IMAGE_IDS
        did = {"user": user, "image": image, "time": time}
        into = spelled([each for each in USER_IDS if each != composed(user)])
        labels = events.ImageLabelled(id=image, time=time)
        choices = [
            (events.Rated(**did, rating=draw.choice([scale.low, scale.high])), 3),
            (events.Interacted(**did, interaction=draw.choice(INTERACTIONS)), 6),
            (events.RatingDeleted(**did, interaction=draw.choice([None, None, "like", "purchase", "dislike"])), 3),
            (events.UserMerged(user=user, into=into, time=time), 5 * (change == "merge")),
            (events.UserErased(user=user, time=time), 2 * (change == "erasure")),
            (events.ImageAdded(id=image, vector=draw.choice(VECTORS), time=time), 2),
            (events.ImageDeleted(id=image, time=time), 0.5),
            (labels.replace(hidden=draw.random() < 0.5, fields={spelled(tags): draw.choice([None, 1, "a"])}), 1),
            (labels.replace(tags=[spelled(tags)]), 1),
            (labels.replace(**{draw.choice(["add_tags", "remove_tags"]): (spelled(tags),)}), 1),
        ]
        yield draw.choices(*zip(*choices, strict=True))[0]


def outcome(draw, sent, scale, monkeypatch):
    monkeypatch.setattr("stream_app.opening.secrets.token_bytes", draw.randbytes)
    harness = Harness(open_library(MemoryLog(), MemoryStore(), "none", scale, partitions=draw.choice([1, 3])))
    for event in sent:
        harness.publish(event.replace(arrived=clock.stamp()))
        if draw.random() < 0.5:
            harness.learn()
    harness.learn()
    people = [personal_data(harness.replica, user) for user in USER_IDS]
    done = [sorted((composed(each.image), repr(each.replace(image=""))) for each in p.history) for p in people]
    standing = [
        sorted(
            (composed(image), row.value, row.interaction, row.time)
            for image, row in user_listings.rows_of(harness.replica, user)
        )
        for user in USER_IDS
    ]
    images = listings.look_up(harness.replica, IMAGE_IDS, with_vectors=True, with_files=False)
    table = sorted(
        (composed(each.user), composed(each.image)) for each in Export(harness.library, harness.learn).ratings()
    )
    counts = harness.progress().replace(events=0, fitting=0)
    return done, standing, [image and image.replace(id="") for image in images], table, counts


@pytest.mark.parametrize("scale", [Scale(1, 5), Scale.parse("likes")], ids=str)
@pytest.mark.parametrize("change", ["merge", "erasure"])
def test_shuffled_and_repeated_events_end_as_those_in_order(monkeypatch, scale, change):
    for seed in range(40):
        draw = random.Random(seed)
        done = sorted(history(draw, scale, change), key=lambda event: event.time)
        shuffled = draw.sample(sent := done + draw.sample(done, 3), len(sent))
        assert outcome(draw, shuffled, scale, monkeypatch) == outcome(draw, done, scale, monkeypatch), seed


def did(user, kind, image, day):
    return events.Interacted(user=user, image=str(image), interaction=kind, time=day * DAY)


def merged(user, into, day):
    return events.UserMerged(user=user, into=into, time=day * DAY)


def kinds(rig, user):
    return {(each.image, each.type) for each in personal_data(rig.replica, user).interactions}


def test_a_purchase_outlives_an_earlier_deletion_that_arrives_last(rig):
    stars = events.Rated(user="ann", image="0", rating=2, time=DAY)
    rig.learn(stars, did("ann", "purchase", 0, 3), events.RatingDeleted(user="ann", image="0", time=2 * DAY))
    assert rig.ratings("ann") == {"0": 5}


def test_a_retry_stays_with_the_account_that_the_visitor_then_stood_for(rig):
    purchase = did("visitor", "purchase", 0, 1)
    for event in (
        purchase,
        merged("visitor", "ann", 2),
        merged("visitor", "bo", 3),
        did("visitor", "like", 1, 4),
        purchase,
    ):
        rig.learn(event)
    assert (kinds(rig, "ann"), kinds(rig, "bo")) == ({("0", "purchase")}, {("1", "like")})


def test_a_visitors_deletion_takes_nothing_from_the_account_until_they_have_merged(rig):
    deletions = [events.RatingDeleted(user="visitor", image=str(day), time=day * DAY) for day in (2, 4)]
    rig.learn(did("ann", "like", 2, 1), did("ann", "like", 4, 1), merged("visitor", "ann", 3), *deletions)
    assert kinds(rig, "ann") == {("2", "like")}


def test_a_persons_export_spells_a_shown_image_as_it_has_since_arrived(rig):
    rig.add(clustered(1, 2))
    search = {"query": events.Query(image="0"), "page": events.Page(shown=["1", "\u00e9"]), "selected": ["1"]}
    rig.learn(events.Selected(session="s", author=rig.library.user_hash("ann"), time=DAY, rejected=[], **search))
    rig.add(clustered(1, 1), ["e\u0301"])
    assert personal_data(rig.replica, "ann").searches[0].shown == ["1", "e\u0301"]


def test_the_last_row_of_a_batch_without_times_stands(rig):
    now = clock.stamp()
    rig.learn(*(events.Rated(user="ann", image="0", rating=rating, time=now, arrived=now) for rating in (5, 2)))
    assert rig.ratings("ann") == {"0": 2}


def test_a_row_stays_small_and_keeps_an_old_purchase_among_many_showings(rig):
    rig.learn(did("ann", "purchase", 0, 1), *(did("ann", "shown", 0, day) for day in range(2, 200)))
    assert len(personal_data(rig.replica, "ann").history) == 17
    assert rig.ratings("ann") == {"0": 5}


def test_an_accounts_old_rating_outlives_many_showings_and_a_visitors_deleted_one(rig):
    rig.learn(events.Rated(user="ann", image="0", rating=5, time=DAY))
    rig.learn(*(did("ann", "shown", 0, day) for day in range(2, 30)))
    visitors = {"user": "visitor", "image": "0"}
    rig.learn(events.Rated(**visitors, rating=2, time=30 * DAY), events.RatingDeleted(**visitors, time=31 * DAY))
    rig.learn(merged("visitor", "ann", 32))
    assert rig.ratings("ann") == {"0": 5}


@pytest.mark.parametrize("step", [1, -1])
def test_a_merge_into_an_erased_accounts_old_id_does_nothing(rig, step):
    rig.learn(merged("old name", "ann", 1), events.UserErased(user="ann", time=2 * DAY))
    for event in [did("bo", "like", 0, 3), merged("bo", "old name", 4), did("bo", "like", 1, 5)][::step]:
        rig.learn(event)
    assert (kinds(rig, "bo"), kinds(rig, "ann")) == ({("0", "like"), ("1", "like")}, set())


def test_a_repeated_sign_in_reads_none_of_the_accounts_ratings(rig, monkeypatch):
    rig.learn(did("visitor", "like", 0, 1), merged("visitor", "ann", 2))
    monkeypatch.setattr("stream_app.users.rows.RatingRows.of_user", lambda *_: pytest.fail("It read them."))
    rig.learn(merged("visitor", "ann", 3), did("visitor", "like", 1, 4))
    monkeypatch.undo()
    assert kinds(rig, "ann") == {("0", "like"), ("1", "like")}


def test_an_erased_users_dead_letters_go_with_a_later_archive_and_come_back_with_no_earlier_one(rig, tmp_path_factory):
    letters = {user: f'{{"user": "{user}"}}'.encode() for user in ("ann", "bo", "\\ud800")}
    rig.learn(*(events.DeadLetter(id=user, content=each, cause="bad", time=DAY) for user, each in letters.items()))
    with Rig(tmp_path_factory.mktemp("green")) as green:
        green.restore(earlier := rig.export())
        rig.learn(events.UserErased(user="ann", time=2 * DAY))
        green.restore(rig.export())
        rig.restore(earlier)
        assert set(DEAD_LETTERS.scan(green.store)) == set(DEAD_LETTERS.scan(rig.store)) == set(letters) - {"ann"}


def test_erasing_an_account_leaves_no_id_of_one_that_had_merged_into_it(rig):
    rig.learn(did("visitor", "like", 0, 1), merged("visitor", "old name", 2), merged("old name", "ann", 3))
    rig.learn(events.UserErased(user="ann", time=4 * DAY))
    assert USERS.scan(rig.store) == {}


def test_a_later_archive_erases_and_merges_those_whom_an_earlier_one_brought(rig, tmp_path_factory, monkeypatch):
    monkeypatch.setattr("stream_app.opening.secrets.token_bytes", lambda size: b"g" * size)
    with Rig(tmp_path_factory.mktemp("green"), partitions=2) as green:
        rig.learn(*(did(user, "like", image, 1) for image, user in enumerate(["ann", "visitor", "bo"])))
        green.restore(earlier := rig.export())
        rig.learn(events.UserErased(user="ann", time=2 * DAY), merged("visitor", "bo", 2))
        for archive in rig.export(), earlier:
            green.restore(archive)
            assert (kinds(green, "ann"), kinds(green, "bo")) == (set(), {("1", "like"), ("2", "like")})
            assert [user.id for user in USERS.scan(green.store).values()] == ["bo"]


def test_a_restore_ends_under_a_steady_trickle_of_labels(rig, tmp_path_factory, monkeypatch):
    rig.add(clustered(2, 10))
    with Rig(tmp_path_factory.mktemp("busy")) as busy:
        with monkeypatch.context() as patch:
            patch.setattr(busy, "learn", lambda: None)
            busy.restore(rig.export())
        for time in range(10):
            busy.publish(events.ImageLabelled(id="0", tags=["sea"], time=time))
            learner = busy.learners[0]
            learner.learn(busy.log.read(learner.partition, learner.checkpoint.offset, 100, timeout=0))
        assert busy.progress().images == 20


def test_a_library_whose_user_has_many_ratings_is_exported(rig):
    rig.add(clustered(1, 520, width=4))
    rig.rate(("ann", image, 3) for image in range(519))
    rig.rate([("ann", 519, 3)])
    assert sum(b'"type":"rating"' in line for line in rig.export()) == 520
