"""What a request must not do, however many ratings its user has and whatever strangers do."""

import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from stream_app.catalog.replica import Replica
from stream_app.core.events import Interacted, RatingDeleted, UserErased, UserMerged
from stream_app.core.versions import just_now
from stream_app.learners.status import progress
from stream_app.models.retrieval import ranking
from stream_app.models.taste.model import Model
from stream_app.ranking.view import Filter, View
from stream_app.taste.scores import Scorer
from tests.rig import clustered

IMAGES = range(900)


@pytest.fixture
def rig(rig):
    rig.add(clustered(9, 100))
    rig.rate(("ann", image, 1 + image // 200) for image in range(600))
    return rig


@pytest.fixture
def rows_read(rig, monkeypatch):
    counts = []
    for name in "read", "scan":

        def counted(table, *arguments, call=getattr(rig.store, name)):  # noqa: B008
            rows = call(table, *arguments)
            counts.append(len(rows) * (table == "ratings"))
            return rows

        monkeypatch.setattr(rig.store, name, counted)
    return counts


def afresh(rig):
    return [each.score for each in Scorer(Replica(rig.library)).scores("ann", list(map(str, IMAGES)))]


def test_a_score_after_a_rating_reads_that_rating_alone(rig, rows_read):
    before = rig.scores("ann", [850])
    rig.rate([("ann", 850, 5)])
    rows_read.clear()
    assert rig.scores("ann", [850]) > before
    assert sum(rows_read) == 1


def test_a_filter_on_ratings_reads_only_those_that_are_new(rig, rows_read):
    best = Filter(where={"rating": 5}, user_hash=rig.library.user_hash("ann"))
    rig.scores("ann", [850])
    rig.rate([("ann", 850, 5)])
    rows_read.clear()
    assert View(rig.replica, best).live_keys().tolist() == [850]
    assert sum(rows_read) == 1


def test_scores_from_remembered_ratings_are_those_from_the_store(rig):
    random = np.random.default_rng(0)
    for size in random.choice([1, 1, 2, 20, 40], 25).tolist():
        images = list(map(str, random.integers(900, size=size)))
        match random.integers(3):
            case 0:
                rig.rate(("ann", image, random.integers(1, 6)) for image in images)
            case 1:
                rig.learn(*(RatingDeleted(user="ann", image=image, **just_now()) for image in images))
            case 2:
                rig.learn(*(Interacted(user="ann", image=each, interaction="keep", **just_now()) for each in images))
        if random.random() < 0.6:
            assert rig.scores("ann", IMAGES).tolist() == afresh(rig)
    rig.learn(UserErased(user="ann", **just_now()))
    rig.rate([("ann", 0, 5)])
    assert rig.scores("ann", IMAGES).tolist() == afresh(rig)


def test_strangers_ratings_leave_no_solve_to_a_busy_users_next_request(rig, monkeypatch):
    alone = rig.scores("ann", IMAGES).tolist()
    rig.rate((user, image, 5 - image // 200) for user in range(12) for image in range(user, 900, 30))
    rig.settle()
    with monkeypatch.context() as patch:
        patch.delattr(Model, "personalised")
        scores = rig.scores("ann", IMAGES).tolist()
    assert alone != scores == afresh(rig)


def test_a_request_leaves_a_new_model_to_the_background_and_the_status_counts_it(rig):
    other = Replica(rig.library)
    rig.rate((user, image, 5 - image // 200) for user in range(12) for image in range(user, 900, 30))
    rig.settle()
    Scorer(other).scores("ann", ["0"])
    assert (other.model.has_a_crowd, progress(other).fitting) == (False, 1)
    other.follow_model()
    assert (other.model.has_a_crowd, progress(other).fitting) == (True, 0)


def test_two_searches_use_the_label_codes_at_the_same_moment(rig, monkeypatch):
    both_inside, meant = threading.Barrier(2, timeout=60), ranking.beliefs

    def meeting(*arguments):
        both_inside.wait()
        return meant(*arguments)

    monkeypatch.setattr(ranking, "beliefs", meeting)
    with ThreadPoolExecutor(2) as pool:
        assert [len(each.results) for each in pool.map(rig.search, [0, 1])] == [24, 24]


def test_a_rating_of_an_image_that_arrives_while_a_model_is_loaded_counts(rig):
    other = Replica(rig.library)

    def meanwhile(_):
        rig.add(clustered(1, 1, seed=1), ["new"])
        rig.rate([("ann", "new", 5)])

    other.before_a_fit.append(meanwhile)
    scorer = Scorer(other)
    scorer.scores("ann", ["0"])
    rig.settle()
    other.follow_model()
    assert scorer.scores("ann", ["0", "new"]) == Scorer(other).scores("ann", ["0", "new"])


def test_the_cache_of_scorers_holds_on_to_no_earlier_model(rig):
    rig.rate((user, image, 5 - image // 200) for user in range(12) for image in range(user, 900, 30))
    rig.settle()
    earlier = weakref.ref(rig.scorer.taste_of("ann")[0].model.shared.weights)
    rig.rate([(0, 1, 1)])
    rig.settle()
    gc.collect()
    assert earlier() is None


@pytest.mark.parametrize("merged", [False, True])
def test_an_erased_users_ratings_leave_the_memory_with_the_next_model(rig, merged):
    rig.settle()
    remembered = weakref.ref(rig.scorer.user_model("ann").activity.ratings)
    if merged:
        rig.learn(UserMerged(user="ann", into="account", **just_now()))
    rig.learn(UserErased(user="account" if merged else "ann", **just_now()))
    rig.settle()
    gc.collect()
    assert remembered() is None
