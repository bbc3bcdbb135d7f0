"""What a token reads of other people moves only in steps of five, and an entry needs three."""

import numpy as np
import pytest

from stream_app.core import clock
from stream_app.core.errors import InvalidInputError, NotFoundError
from stream_app.core.events import Interacted, Query, TokensInUse, UserErased, pack_vector
from stream_app.core.scale import Scale
from stream_app.core.versions import just_now
from stream_app.feed.popular import popular
from stream_app.feed.recommendations import recommendations
from stream_app.feed.related import related
from stream_app.ranking.filters import Filter
from stream_app.search import codes
from stream_app.search.similar import similar
from stream_app.taste.descriptions import topics
from tests.rig import Rig, clustered
from workers.query.tokens import Grant
from workers.query.visibility import Visibility

VECTORS = clustered(4, 25)


def asked_by(rig, user="ann"):
    return Filter(asker=Visibility(rig.replica, Grant(user)).asker)


def all_that_a_token_reads(rig):
    wanted = asked_by(rig)
    return (
        rig.scores("nobody", range(100)).tolist(),
        topics(rig.replica, 5, wanted),
        [popular(rig.scorer, (), 100, measure, wanted) for measure in ("ever", "lately", "rising")],
        related(rig.scorer, "0", 100, (), wanted),
        recommendations(rig.scorer, ("0",), 30, wanted=wanted),
        similar(rig.scorer, "0", 30, wanted=wanted),
        codes.codes(rig.replica, None, 100, wanted.asker),
    )


def act(rig, user, image):
    rig.rate([(user, 0, 5), (user, image, 5)])
    rig.select(rig.search(0, user=user), [1, 2, image])
    rig.settle()


@pytest.fixture
def rig(rig):
    rig.add(VECTORS)
    rig.learn(TokensInUse())
    return rig


@pytest.fixture
def crowd(rig):
    random = np.random.default_rng(0)
    rig.rate((user, image, random.integers(1, 6)) for user in range(10) for image in random.choice(100, 60, False))
    for user in range(5):
        rig.select(rig.search(0, user=str(user)), [1, 2, 3])
    rig.settle()
    return rig


def test_nothing_moves_until_five_people_have_acted_and_a_restart_changes_nothing(crowd):
    before = all_that_a_token_reads(crowd)
    for user in "bob", "bob", "cy", "dee", "eve":
        act(crowd, user, 4)
        assert all_that_a_token_reads(crowd) == before
    crowd.restart()
    crowd.add(VECTORS[:1], ["0"])
    crowd.settle()
    assert all_that_a_token_reads(crowd) == before
    act(crowd, "fay", 4)
    assert all(now != then for now, then in zip(all_that_a_token_reads(crowd), before, strict=True))


def test_without_tokens_each_rating_counts_for_everyone(tmp_path):
    with Rig(tmp_path) as rig:
        rig.add(VECTORS)
        rig.rate((user, image, 3 if image else 5) for user in range(5) for image in range(20))
        rig.settle()
        before = rig.scores("nobody", [50])
        rig.rate([("bob", 50, 5)])
        rig.settle()
        assert [each.score for each in popular(rig.scorer, (), 2).results] == [5, 1]
        assert rig.scores("nobody", [50]) > before


def test_a_persons_own_ratings_and_picks_count_for_them_at_once(crowd):
    def support(user):
        return {
            each.image: each.relevance for each in similar(crowd.scorer, "50", 30, wanted=asked_by(crowd, user)).results
        }

    scores, anns = crowd.scores("bob", [51]), support("ann")
    crowd.rate([("bob", 50, 5), ("bob", 52, 5)])
    for query in 50, 51:
        crowd.select(crowd.search(query, user="bob"), [53, 54, 55])
    crowd.settle()
    assert crowd.scores("bob", [51]) > scores + 0.3
    session = crowd.searcher.preliminary(Query(image="52"), 6, wanted=asked_by(crowd, "bob"), owner="bob")
    assert {"53", "54", "55"} <= set(session.page.shown)
    assert support("ann") == anns


def test_an_erasure_takes_effect_at_once(crowd):
    before = all_that_a_token_reads(crowd)
    crowd.learn(UserErased(user="0", time=clock.stamp()))
    crowd.settle()
    scores, _, lists, *_, listed = all_that_a_token_reads(crowd)
    assert scores != before[0]
    assert lists != before[2]
    assert listed.codes[0].images[0].confidence == 4


def test_a_count_needs_three_people_besides_the_asker(rig):
    likers = {0: ["ann", "bob", "cy"], 1: ["bob", "cy", "dee"], 2: ["eve"]}
    rig.rate((user, image, 5) for image, users in likers.items() for user in users)
    rig.settle()

    def counted(wanted):
        return {each.image: each.score for each in popular(rig.scorer, (), 10, wanted=wanted).results if each.score}

    assert counted(asked_by(rig)) == {"1": 3}
    assert counted(None) == {"0": 3, "1": 3, "2": 1}


def test_a_code_and_its_words_need_three_people_besides_the_asker(rig):
    def search(user, words, picks):
        session = rig.searcher.preliminary(Query(text=words, vector=pack_vector(VECTORS[picks[0]])), 24, owner=user)
        rig.select(session, picks)

    def listed(user):
        page = codes.codes(rig.replica, None, 10, asked_by(rig, user).asker)
        return [(code.name, {each.image for each in code.images}) for code in page.codes]

    search("lone", "my secret", [50, 51])
    search("ann", "my secret", [50, 51])
    for user, words, own in ("bob", "dogs", 3), ("cy", "dogs", 4), ("dee", "rex", 5):
        search(user, words, [1, 2, own])
    assert listed("ann") == [(None, {"1", "2"})]
    assert listed("bob") == []
    for code in codes.codes(rig.replica, None, 10).codes:
        with pytest.raises(NotFoundError):
            codes.code_images(rig.replica, code.code, None, 10, asked_by(rig, "bob").asker)


def test_people_who_were_only_shown_things_are_no_crowd(tmp_path):
    with Rig(tmp_path, scale=Scale.parse("likes")) as rig:
        rig.add(VECTORS)
        rig.rate(("bob", image, 1) for image in range(10))
        rig.learn(*(Interacted(user=user, image="99", interaction="shown", **just_now()) for user in "wxyz"))
        rig.settle()
        assert len(set(rig.scores("nobody", range(100)))) == 1


def test_a_tokens_session_takes_only_so_many_marks(rig, monkeypatch):
    monkeypatch.setattr("stream_app.search.sessions.MOST_TOKEN_MARKS", 3)
    session = rig.search(0, user="ann")
    with pytest.raises(InvalidInputError, match="open another"):
        rig.searcher.selection(session.id, list("1234"), [], just_now(), "ann", asker=asked_by(rig).asker)
