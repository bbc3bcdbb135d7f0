"""Filters, paging, re-ranking, visitors, merges and expiry."""

import numpy as np
import pytest

from stream_app.core import clock
from stream_app.core.errors import InvalidInputError
from stream_app.core.events import ImageLabelled, Query, Rated, RatingDeleted, UserErased, UserMerged
from stream_app.feed.recommendations import recommendations
from stream_app.ranking.view import Filter
from stream_app.search.reranking import Candidate, Viewer
from stream_app.search.similar import similar
from stream_app.taste.descriptions import portrait, topics
from stream_app.users.expiry import Expiry
from stream_app.users.tables import USERS
from tests.rig import Rig, clustered

IDS = [f"{key // 100}/{'deep/' * (key % 2)}{key}" for key in range(1000)]


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path, partitions=3) as rig:
        rig.add(clustered(10, 100), IDS)
        rig.rate([("ann", IDS[0], 5), ("ann", IDS[100], 1)])
        yield rig


def label(rig, keys, **labels):
    rig.learn(*(ImageLabelled(id=IDS[key], time=clock.stamp(), **labels) for key in keys))


def answers(rig, count, wanted):
    """The ids that each kind of ranking gives."""
    session = rig.searcher.preliminary(Query(image=IDS[0]), count, None, wanted)
    pages = recommendations(rig.scorer, "ann", count, 1, wanted), similar(rig.scorer, IDS[0], count, None, wanted)
    return [session.page.shown, rig.searcher.final(session, count), *([r.image for r in p.results] for p in pages)]


@pytest.mark.parametrize("few", [0, 4000], ids=["by the index", "one by one"])
def test_a_narrow_filter_still_fills_the_page(rig, monkeypatch, few):
    monkeypatch.setattr("stream_app.ranking.view.FEW", few)
    rig.select(rig.search(IDS[0]), IDS[1:9])
    label(rig, range(500, 1000, 5), tags=["rare", "blue"])
    label(rig, [905], tags=["blue"])
    wanted = Filter(tags=["rare", "blue"], folder="9/deep", exclude=[IDS[915], "unknown"])
    for page in answers(rig, 8, wanted):
        assert sorted(page) == IDS[925:1000:10]
    assert answers(rig, 8, Filter(tags=["unused"])) == answers(rig, 8, Filter(folder="9/de")) == [[]] * 4


def test_a_hidden_image_never_appears_and_its_ratings_still_teach(rig):
    rig.select(rig.search(IDS[0]), IDS[1:60])
    rig.settle()
    before = rig.scores("ann", IDS[70:71])
    label(rig, range(50), hidden=True)
    rig.add(clustered(10, 100)[:50], IDS[:50])
    rig.restart()
    seen = [
        *answers(rig, 1000, Filter()),
        *rig.codes().values(),
        *(topic.best + topic.worst for topic in topics(rig.replica, 100)),
        portrait(rig.scorer, "ann", 100).more.images,
        rig.scorer.questions("bo", 100),
        [reason.image for reason in rig.scorer.explanation("ann", IDS[70]).because],
        rig.searcher.rerank(Query(), [Candidate(id_) for id_ in IDS], 1000, None, Filter()).page.shown,
    ]
    assert not {id_ for ids in seen for id_ in ids} & {*IDS[:50]}
    assert rig.scores("ann", IDS[70:71]) == pytest.approx(before)


def test_labels_wait_for_their_image_and_the_latest_time_wins(rig):
    rig.learn(ImageLabelled(id="new", hidden=True, time=20), ImageLabelled(id="new", hidden=False, time=10))
    rig.add(clustered(10, 100)[:1], ["new"])
    assert "new" not in rig.search(IDS[0]).page.shown


@pytest.mark.parametrize("kind", ["recommendations", "similar"])
def test_pages_repeat_nothing_while_ratings_arrive_and_end_with_the_library(rig, kind):
    seen, cursor = [], None
    for turn in range(20):
        if kind == "similar":
            page = similar(rig.scorer, IDS[0], 70, Viewer(rig.library.user_hash("ann"), 50), None, cursor)
        else:
            page = recommendations(rig.scorer, "ann", 70, 1, None, cursor)
        seen += [result.image for result in page.results]
        rig.rate([("ann", IDS[0], 1 + turn % 5)])
        if not (cursor := page.next):
            break
    assert len(seen) == len(set(seen)) == (999 if kind == "similar" else 998)
    with pytest.raises(InvalidInputError, match="cursor"):
        similar(rig.scorer, IDS[0], 1, cursor="AAAA")


def test_outside_results_are_reranked_and_their_picks_teach(rig):
    given = [IDS[101], "unknown", IDS[102], IDS[1], IDS[2]]

    def page(weight, relevances=(9, 8, 7, 6, 5)):
        viewer = Viewer(rig.library.user_hash("ann"), weight)
        return rig.searcher.rerank(Query(text="sea"), [*map(Candidate, given, relevances)], 5, viewer, Filter())

    assert page(0).page.shown == page(0, (1, 2, 3, 4, 5)).page.shown == page(0.01).page.shown == given
    assert page(3).page.shown == page(3, (9e300, 8e300, 7e300, 6e300, 5e300)).page.shown
    first, second, third, *_ = page(50).page.shown
    assert ({first, third}, second) == ({IDS[1], IDS[2]}, "unknown")
    assert set(rig.select(page(1), [IDS[1], "unknown", IDS[2]])) == {IDS[101], IDS[102]}
    assert list(rig.codes().values()) == [{IDS[1]: 1, IDS[2]: 1}]


def test_a_visitors_likes_rank_and_store_nothing(rig):
    before, liked = rig.store.checkpoints(), (IDS[700], IDS[701], "unknown")
    page = [result.image for result in recommendations(rig.scorer, liked, 10, 0).results]
    assert {id_[0] for id_ in page} == {"7"}
    assert not {*page} & {*liked}
    assert rig.store.checkpoints() == before


def merged(user, into="account"):
    return UserMerged(user=user, into=into, time=clock.stamp())


@pytest.mark.parametrize("anonymous", ["a", "b", "c", "d"])
def test_a_merge_is_safe_under_retries_and_late_events(rig, anonymous):
    def rated(user, key, rating, time):
        return Rated(user=user, image=IDS[key] if key < 1000 else "later", rating=rating, time=time)

    early = [rated(anonymous, key, 5, 20) for key in (1, 2, 3, 4, 1000)]
    rig.learn(*early, RatingDeleted(user=anonymous, image=IDS[4], time=25))
    rig.learn(rated("account", 1, 1, 10), rated("account", 2, 1, 30), rated("account", 4, 2, 10))
    rig.learn(merged(anonymous), merged(anonymous), rated(anonymous, 5, 4, 21))
    rig.learn(RatingDeleted(user="account", image=IDS[3], time=40))
    rig.restart()
    rig.learn(*early, merged(anonymous))
    assert rig.ratings("account") == rig.ratings(anonymous) == {IDS[1]: 5, IDS[2]: 1, IDS[4]: 2, IDS[5]: 4, "later": 5}
    assert (rig.progress().users, rig.progress().ratings, rig.progress().pending) == (2, 6, 1)

    rig.learn(UserErased(user="account", time=clock.stamp()), *early)
    rig.rate([(anonymous, IDS[6], 5)])
    assert {user.id for user in USERS.scan(rig.store).values()} == {"ann"}
    assert rig.progress().ratings == 2


def test_users_who_merge_into_each_other_stop_no_learner(rig):
    rig.learn(merged("ann", "bo"), merged("bo", "ann"))
    assert rig.progress().ratings == 2


def test_a_clock_that_jumps_ahead_expires_nobody(rig, monkeypatch):
    expiry, later = Expiry(60), clock.stamp() + 100 * clock.SECOND
    expiry.watch_the_clock()
    monkeypatch.setattr(clock, "stamp", lambda: later)
    assert expiry.due(rig.library) == []


def test_only_idle_users_with_the_prefix_expire(rig, monkeypatch):
    rig.rate([("anon-idle", IDS[1], 5), ("anon-back", IDS[1], 5)])
    assert Expiry(60, "anon-").due(rig.library) == []
    later = clock.stamp() + 100 * clock.SECOND
    monkeypatch.setattr(clock, "stamp", lambda: later)
    due = Expiry(60, "anon-").due(rig.library)
    rig.rate([("anon-back", IDS[2], 5)])
    rig.learn(*due)
    assert [len(rig.ratings(user)) for user in ("anon-idle", "anon-back", "ann")] == [0, 2, 2]
    assert np.isfinite(rig.scores("anon-idle", IDS[:1]))
