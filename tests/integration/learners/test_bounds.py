"""What churn, popularity and a small crowd must not do to a library."""

import numpy as np
import pytest

from stream_app.catalog.replica import Replica
from stream_app.catalog.tables import EARLY_DELETIONS
from stream_app.core import clock
from stream_app.core.events import ImageDeleted, Page, Query, Rated, RatingDeleted, Selected, UserErased, UserExpired
from stream_app.core.versions import just_now
from stream_app.taste.panel import PanelReader
from stream_app.users.roster import raters_in
from stream_app.users.tables import PENDING, RATINGS, TOTALS, USERS
from tests.rig import clustered


@pytest.fixture
def rig(rig):
    rig.add(clustered(10, 60))
    return rig


def expire(rig, prefix):
    users = USERS.scan(rig.store).values()
    rig.learn(*(UserExpired(user=u.id, active=u.active) for u in users if u.id and u.id.startswith(prefix)))


def selected(session, picks, query):
    return Selected(session=session, query=query, page=Page(shown=[]), selected=picks, rejected=[], **just_now())


def test_only_the_newest_tombstones_are_kept_and_every_erasure(rig, monkeypatch):
    monkeypatch.setattr("stream_app.library.tombstones.MOST_TOMBSTONES", 10)
    erased = Rated(user="erased", image="0", rating=5, **just_now())
    rig.learn(erased, UserErased(user="erased", **just_now()))
    rig.rate([("ann", 599, 4), *((f"anon-{number}", 0, 3) for number in range(50))])
    expire(rig, "anon-")
    last = Rated(user="ann", image="49", rating=5, **just_now())
    for number in range(50):
        deletions = (RatingDeleted(user="ann", image=id_, **just_now()) for id_ in (str(number), f"unknown {number}"))
        rig.learn(*deletions, ImageDeleted(id=f"unknown {number}", **just_now()))
    ann = USERS.get(rig.store, rig.library.user_hash("ann")).key
    assert len(RATINGS.scan(rig.store, [ann])) + len(PENDING.scan(rig.store, [ann])) == 1 + 10
    assert (len(USERS.scan(rig.store)), len(EARLY_DELETIONS.scan(rig.store))) == (1, 10)
    rig.learn(*(event.replace(arrived=clock.stamp()) for event in (erased, last)))
    assert (rig.ratings("erased"), rig.ratings("ann")) == ({}, {"599": 4})


def test_the_m_step_samples_live_users_after_many_visitors_have_expired(rig):
    rig.rate((user, number % 600, 3) for number in range(2000) for user in [f"anon-{number}", f"user {number % 20}"])
    expire(rig, "anon-")
    rig.settle()
    live = {user.key for user in USERS.scan(rig.store).values() if user.id}
    assert {*raters_in(rig.store, 0, range(100))} == live
    assert TOTALS.get(rig.store, 0).raters == len(live) == 20
    assert len(PanelReader(rig.replica).held_out(rig.replica.model, 20, np.random.default_rng(0))) == 1 + 20 // 4


def test_codes_that_share_only_a_popular_image_stay_apart(rig):
    for number in range(96):
        query, *own = map(str, range(1 + 6 * number, 7 + 6 * number))
        rig.learn(selected(str(number), [*own, "0"], Query(image=query)))
    assert len(Replica(rig.library).codes) > 80
