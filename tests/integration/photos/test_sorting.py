import numpy as np
import pytest

from stream_app.core.events import Query, pack_vector
from stream_app.photos.best import best
from stream_app.photos.cleanup import worst
from stream_app.ranking.view import Filter
from tests.indexing import index
from tests.rig import Rig, clustered


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path, encoder="classic") as rig:
        yield rig


def chosen(rig, count=50, **options):
    return [each.image for each in best(rig.scorer, "ann", count, **options).results]


def test_the_best_begin_with_what_is_starred_and_have_nothing_that_is_rated_low(rig):
    rig.add(clustered(4, 10))
    rig.rate([("ann", 3, 4), ("ann", 25, 5), ("ann", 4, 1)])
    assert chosen(rig, 2) == ["25", "3"]
    assert len(chosen(rig)) == 39
    assert "4" not in chosen(rig)


def test_the_best_are_spread_over_subjects_that_are_liked_alike(rig):
    rig.add(clustered(4, 20, spread=0.6))
    rig.rate([("ann", image, 5 if image < 40 else 1) for image in (0, 1, 2, 20, 40, 41, 60, 61)])
    unrated = [int(each) // 20 for each in chosen(rig, 12)[4:]]
    assert set(unrated) == {0, 1}


def test_the_best_of_some_words_all_show_them_and_a_filter_does_not_lower_the_bar(rig):
    vectors = np.eye(31)[:30] + np.eye(31)[30] * np.repeat([0.09, 0.0], [8, 22])[:, None]
    rig.add(vectors, [f"{'dogs' if number < 8 else 'cars'}/{number}" for number in range(30)])
    words = Query(text="dogs", vector=pack_vector(np.eye(31)[30]))
    assert sorted(chosen(rig, words=words)) == [f"dogs/{number}" for number in range(8)]
    assert chosen(rig, words=words, wanted=Filter(folder="cars")) == []


def test_a_burst_is_among_the_best_once_as_the_frame_that_was_starred_or_else_a_sound_one(rig, shoot):
    index(rig, shoot)
    rig.rate([("ann", "2-1.jpg", 5)])
    first, *rest = chosen(rig)
    assert first == "2-1.jpg"
    assert sorted(each[0] for each in rest) == list("01345")
    assert {each[2] for each in rest} <= {"0", "3"}


def test_the_worst_have_their_reasons_and_none_that_is_liked(rig, shoot):
    index(rig, shoot)
    rig.rate([("ann", "2-1.jpg", 3), ("ann", "0-0.jpg", 1), ("ann", "5-0.jpg", 5)])
    reasons = {each.image: each.reasons for each in worst(rig.scorer, "ann", 50).results}
    assert reasons["0-0.jpg"] == ["you rated it low"]
    assert reasons["4-1.jpg"] == ["out of focus, beside the best of its burst"]
    assert not reasons.keys() & {"2-1.jpg", "5-0.jpg"}
