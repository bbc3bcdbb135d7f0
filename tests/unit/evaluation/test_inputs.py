import numpy as np
import pytest

from stream_app.core.errors import InvalidInputError
from stream_app.core.scale import Scale
from stream_app.evaluation.collection import Collection
from stream_app.evaluation.retrieval.classes import Classes
from stream_app.evaluation.taste.dataset import Dataset
from stream_app.evaluation.taste.fitted_methods import read_predictions, tasks_of
from stream_app.evaluation.taste.study import split_of
from tests.datasets import two_schools, write

IMAGES = Collection(["a.jpg", "b", "c.jpg", "c.png"], np.eye(4), "vectors.npz")


def test_a_table_may_name_images_with_or_without_their_extension(tmp_path):
    path = write(tmp_path / "r.csv", "user,image,rating", [("u", "a", 1), ("u", "b.jpg", 2), ("u", "c.png", 3)])
    assert Dataset.read(path, IMAGES).ratings.images.tolist() == [0, 1, 3]


def test_empty_ratings_are_counted_and_paths_find_their_images(tmp_path):
    rows = [("u", "C:\\study\\a.jpg", 1), ("u", "gone.jpg", "NA"), ("u", "b", ""), ("u", "C:\\study\\c.png", 3)]
    data = Dataset.read(write(tmp_path / "r.csv", "user,image,rating", rows), IMAGES)
    assert list(data.ratings) == [(0, 0, 1), (0, 3, 3)]
    assert str(data).endswith("Empty ratings passed over: 2")


def test_ratings_follow_their_times_and_a_later_one_replaces_an_earlier_one(tmp_path):
    rows = [("u", "a", 5, "2024-03-01"), ("u", "b", 3, "2024-02-01"), ("u", "a", 1, "2024-01-01")]
    data = Dataset.read(write(tmp_path / "r.csv", "user,image,rating,time", rows), IMAGES)
    assert list(data.ratings) == [(0, 1, 3), (0, 0, 5)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "holds no ratings"),
        ([("u", "a", 3), ("v", "a", 3)], "every rating is 3"),
        ([("u", "a", 3), ("u", "z", 2)], "line 3: image 'z' is not in vectors.npz"),
        ([("u", "c", 3)], "could be 'c.jpg' or 'c.png'"),
        ([("u", "a", 7)], "rating 7 is outside the scale 1:5"),
    ],
)
def test_unusable_ratings_are_refused_with_the_cause(tmp_path, rows, message):
    with pytest.raises(InvalidInputError, match=message):
        Dataset.read(write(tmp_path / "r.csv", "user,image,rating", rows), IMAGES, Scale(1, 5))


@pytest.mark.parametrize(("labels", "message"), [("wxyz", "no two images share a label"), ("xxxx", "in one class")])
def test_labels_that_cannot_judge_a_search_are_refused(tmp_path, labels, message):
    with pytest.raises(InvalidInputError, match=message):
        Classes.of(zip(labels, range(len(IMAGES.ids)), strict=True), IMAGES, tmp_path / "l.csv")


def test_no_test_image_and_no_held_out_user_is_trained_on():
    data = two_schools()
    split = split_of(data, seed=0, test_users=np.array([3, 4]), long_tail=False)
    assert sum(map(len, split)) == len(data.ratings)
    assert set(split.query.users) == set(split.support.users) == {3, 4}
    assert {3, 4}.isdisjoint([*split.train.users, *split.validation.users, *split.test.users])
    assert {*split.test.images, *split.query.images}.isdisjoint([*split.train.images, *split.support.images])
    assert set(split.validation.images).isdisjoint(split.train.images)


def test_the_long_tail_leaves_some_users_few_training_ratings_and_others_many():
    train = split_of(two_schools(users=60), seed=0).train
    counts = train.counts(np.unique(train.users))
    assert counts.min() <= 4 < 50 <= counts.max()


def test_a_saved_split_reads_back_in_order_unless_it_leaks(tmp_path):
    data = two_schools(users=10, images=20)
    split = split_of(data, seed=1)
    data.save_split(tmp_path, split)
    assert list(map(list, data.read_split(tmp_path))) == list(map(list, split))

    data.save_part(tmp_path / "test.csv", split.train[:1])
    with pytest.raises(InvalidInputError, match="in two parts"):
        data.read_split(tmp_path)


def test_predictions_are_matched_by_user_and_image_and_must_be_complete(tmp_path):
    data, path = two_schools(users=10, images=20), tmp_path / "theirs.csv"
    split = split_of(data, seed=0)
    data.save_part(path, data.ratings)
    assert read_predictions(path, data, tasks_of(split))["test"].tolist() == split.test.values.tolist()

    data.save_part(path, split.test[2:])
    with pytest.raises(InvalidInputError, match="lacks 2 of"):
        read_predictions(path, data, tasks_of(split))
