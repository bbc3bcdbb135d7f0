"""The comparison with popularity, from events to the status, on three partitions."""

import pytest

from stream_app.core import clock
from stream_app.core.events import Interacted, Rated, UserErased, UserMerged
from stream_app.core.events.library import HoldoutSet
from stream_app.core.versions import just_now
from stream_app.users.holdout import comparison, is_held_out
from stream_app.users.tables import HOLDOUT_SUMS, OUTCOMES, PARTICIPANTS, GroupSums
from tests.rig import Rig, clustered

USERS = [f"user{number}" for number in range(200)]


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path, partitions=3) as rig:
        rig.add(clustered(2, 5))
        yield rig


def did(user, image, interaction):
    return Interacted(user=user, image=str(image), interaction=interaction, **just_now())


def held_out(rig):
    return {user for user in USERS if is_held_out(rig.library, user)}


def totals(rig):
    """The users, images, clicks and likes of both groups together."""
    both = GroupSums()
    for sums in HOLDOUT_SUMS.scan(rig.store).values():
        both = both.plus(sums.personal).plus(sums.held_out)
    return both.users, both.clicks_by_image.images, both.clicks.actions, both.likes.actions


def rates(rig):
    return {rate.measure: rate for rate in comparison(rig.library).rates}


def test_nobody_is_held_out_and_nothing_is_stored_by_default(rig):
    rig.learn(did("ann", 0, "click"), HoldoutSet(share=0))
    assert comparison(rig.library) is None
    assert not held_out(rig)
    assert not PARTICIPANTS.scan(rig.store)


def test_the_groups_are_stable_until_a_change_starts_a_fresh_comparison(rig):
    rig.learn(HoldoutSet(share=0.3))
    first = held_out(rig)
    assert 25 < len(first) < 95
    rig.learn(*(did(user, 0, "click") for user in USERS))
    rig.restart()
    rig.learn(HoldoutSet(share=0.3))
    assert held_out(rig) == first
    assert comparison(rig.library).users.held_out == len(first)

    rig.learn(HoldoutSet(share=0.5))
    assert not first <= held_out(rig)
    assert comparison(rig.library).users.held_out == 0
    rig.learn(*(did(user, 0, "click") for user in USERS))
    assert comparison(rig.library).users.held_out == len(held_out(rig))
    assert totals(rig) == (200, 200, 200, 0)


def test_only_what_is_done_between_the_start_and_the_stop_counts(rig):
    early = did("ann", 0, "like")
    rig.learn(early, HoldoutSet(share=0.5))
    history = did("bo", 1, "like").replace(time=clock.stamp() - 60 * clock.SECOND)
    table_row = did("bo", 2, "like").replace(imported=(1.0,))
    archived = did("bo", 3, "like").replace(arrived=None)
    rig.learn(early, history, table_row, archived)
    assert totals(rig) == (0, 0, 0, 0)

    delayed = did("ann", 4, "click")
    rig.learn(HoldoutSet(share=0))
    rig.learn(delayed, did("ann", 5, "click"))
    assert totals(rig) == (1, 1, 1, 0)
    assert not held_out(rig)


def test_duplicates_count_once_in_any_order(rig):
    rig.learn(HoldoutSet(share=0.5))
    events = [did("ann", 0, kind) for kind in ("shown", "click", "like", "purchase")]
    events += [did("ann", "not there yet", "click"), did("ann", 1, "dislike")]
    events += [Rated(user="bo", image=str(stars), rating=stars, **just_now()) for stars in (3, 4)]
    rig.learn(*reversed(events), *events)
    rig.restart()
    rig.learn(*events, did("ann", 0, "click"))
    assert totals(rig) == (2, 5, 2, 2)


@pytest.mark.parametrize("shares", [[], [0], [0.2]])
def test_an_erased_user_leaves_nothing(rig, shares):
    rig.learn(HoldoutSet(share=0.5))
    rig.learn(did("ann", 0, "click"), did("ann", 1, "like"))
    [key] = PARTICIPANTS.scan(rig.store)
    rig.learn(*(HoldoutSet(share=share) for share in shares))
    late = did("ann", 2, "click")
    erasure = UserErased(user="ann", **just_now())
    rig.learn(late, erasure, late, erasure)
    users = comparison(rig.library).users
    assert (users.personal, users.held_out) == (0, 0)
    assert shares == [0.2] or totals(rig) == (0, 0, 0, 0)
    assert not PARTICIPANTS.scan(rig.store)
    assert not OUTCOMES.scan(rig.store, [key])


def test_a_visitor_who_signs_in_joins_the_accounts_group_from_then_on(rig):
    rig.learn(HoldoutSet(share=0.5))
    account = min(held_out(rig))
    visitor = min(set(USERS) - held_out(rig))
    rig.learn(did(visitor, 0, "click"), did(visitor, 1, "click"))
    rig.learn(UserMerged(user=visitor, into=account, **just_now()))
    assert is_held_out(rig.library, visitor)
    assert totals(rig) == (0, 0, 0, 0)
    rig.learn(did(visitor, 2, "like"))
    assert totals(rig) == (1, 1, 0, 1)
    assert comparison(rig.library).users.held_out == 1


def test_an_image_counts_once_in_either_unicode_form(rig):
    rig.learn(HoldoutSet(share=0.5))
    rig.learn(did("ann", "caf\u00e9", "like"), did("ann", "cafe\u0301", "like"))
    assert totals(rig) == (1, 1, 0, 1)


def test_a_merge_that_arrives_late_leaves_the_first_account_in_the_comparison(rig):
    rig.learn(HoldoutSet(share=0.5))
    first, late = (UserMerged(user="visitor", into=into, time=clock.stamp()) for into in ("ann", "bo"))
    for event in did("ann", 0, "click"), first, did("visitor", 1, "like"), late:
        rig.learn(event)
    assert totals(rig)[2] == 1


def test_without_showings_a_feed_that_draws_more_users_in_is_better(rig):
    rig.learn(HoldoutSet(share=0.5))
    held = sorted(held_out(rig))
    rig.learn(*(did(user, 0, "click") for user in set(USERS) - set(held[15:])))
    assert {measure: rate.verdict for measure, rate in rates(rig).items()} == {
        "clicks_per_user": "better",
        "likes_per_user": "too little to tell",
    }

    rig.learn(*(did(user, image, "shown") for user in USERS for image in range(4)))
    clicks = rates(rig)["clicks_per_shown"]
    assert (clicks.personal, clicks.held_out) == (0.25, 15 / (4 * len(held)))
