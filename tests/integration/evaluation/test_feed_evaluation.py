from dataclasses import replace

import numpy as np
import pytest

from stream_app.core.errors import InvalidInputError
from stream_app.core.scale import Scale
from stream_app.evaluation.feed import rivals
from stream_app.evaluation.feed.measures import Measured, coverage_of
from stream_app.evaluation.feed.site_log import LIKES, SiteLog
from stream_app.evaluation.feed.split import split_by_time
from stream_app.evaluation.feed.study import evaluate_feed, product_pages
from stream_app.evaluation.findings import PRODUCT
from stream_app.evaluation.output import html
from tests.datasets import collection, subject_likes, write

START = 1_600_000_000
VECTORS, ROWS = subject_likes()


def read(folder, header, rows, scale=None, vectors=VECTORS):
    return SiteLog.read(write(folder / "log.csv", header, rows), collection(vectors), scale)


def split_of(log, most_users=100):
    return split_by_time(log.events, log.shape, most_users, np.random.default_rng(0))


def evaluate(log):
    return evaluate_feed(log, most_users=100, seed=0)


@pytest.fixture
def log(tmp_path):
    return read(tmp_path, "user,image,time", ROWS, LIKES)


def test_the_answer_is_about_the_best_rival(log):
    answer, _, everyone, regulars, newcomers = evaluate(log).findings
    users, ours, theirs, difference, low, high, _ = answer.table.rows["All users"]
    assert theirs == pytest.approx(max(row[0] for name, row in everyone.table.rows.items() if name != PRODUCT))
    assert ours > 1.5 * everyone.table.rows["Popularity"][0]
    assert low < difference == pytest.approx(ours - theirs)
    assert high - difference == pytest.approx(difference - low)
    assert users == answer.table.rows["Regulars"][0] + answer.table.rows["Newcomers"][0]
    assert everyone.table.rows[PRODUCT][0] == pytest.approx(ours)
    assert regulars.table.rows["EASE"][0] > 1.5 * regulars.table.rows["Popularity"][0]
    assert newcomers.table.rows["Look-alikes"][0] > 1.5 * newcomers.table.rows["Popularity"][0]
    assert regulars.table.rows["Item neighbours"][0] > 1.5 * regulars.table.rows["Popularity"][0]


def test_random_stars_without_times_prove_nothing(tmp_path):
    random = np.random.default_rng(0)
    rows = [(user, f"{random.integers(200)}.jpg", random.integers(1, 6)) for user in range(20) for _ in range(12)]
    report = evaluate(read(tmp_path, "user,image,rating", rows))
    answer, _, _, regulars, _ = report.findings
    assert not answer.result.startswith("Yes")
    assert "split at random" in answer.result
    assert regulars.table is None
    assert "It needs 10 users with over 10 likes" in html(report)


def test_no_page_depends_on_what_others_do_after_the_cut(log):
    split = split_of(log)
    assert split.past.times.max() < split.cut <= min(split.first.times.min(), split.hidden.times.min())
    watched = split.first.users[0]
    images = np.where(split.first.users == watched, split.first.images, np.arange(len(split.first)) % 3)
    hidden = replace(split.hidden, images=(split.hidden.images + 1) % 200)
    other = replace(split, first=replace(split.first, images=images), hidden=hidden)
    is_changed = np.isin(split.tested, split.first.users) & (split.tested != watched)

    def pages(split):
        theirs = (rival.measured(split, VECTORS, rival.values[-1]).pages for rival in rivals.RIVALS.values())
        return np.array([product_pages(split, VECTORS, LIKES), *theirs])

    before, after = pages(split), pages(other)
    assert (before == after)[:, ~is_changed].all()
    assert (before != after)[0, is_changed].any()


def test_every_method_fills_its_page_with_images_that_the_user_has_not_judged(tmp_path):
    rows = [(*row, "click") for row in ROWS]
    split = split_of(read(tmp_path, "user,image,time,type", rows))
    theirs = (rival.measured(split, VECTORS, rival.values[0]).pages for rival in rivals.RIVALS.values())
    for pages in product_pages(split, VECTORS, LIKES), *theirs:
        assert {len(np.setdiff1d(page, judged)) for page, judged in zip(pages, split.judged, strict=True)} == {20}


def test_a_like_is_hidden_only_if_it_is_new_and_stands(tmp_path):
    past = [("a", 0, "like"), ("a", 1, "shown"), ("a", 2, "dislike"), *(("z", image, "like") for image in range(39))]
    future = [("a", 0, "save"), ("a", 1, "click"), ("a", 2, "like"), ("a", 3, "like"), ("a", 3, "dislike")]
    future += [("a", 4, "purchase"), ("a", 4, "shown"), ("b", 5, "like")]
    future += [("c", 6, "shown"), ("c", 7, "click"), ("c", 7, "like"), ("c", 8, "like"), ("c", 9, "like")]
    rows = [(user, f"{image}.jpg", type_, START + at) for at, (user, image, type_) in enumerate(past + future)]
    log = read(tmp_path, "user,image,type,time", rows)
    split = split_of(log)
    assert [each.tolist() for each in split.wanted] == [[1, 4], [5], [8, 9]]
    assert split.first.images.tolist() == [6, 7]
    assert [each.tolist() for each in split.judged] == [[0, 2], [], [7]]
    assert len(split_of(log, most_users=2).wanted) == 2


def test_the_measures_of_pages_that_are_known(log):
    split = split_of(log)
    perfect = Measured.of([wanted[:20] for wanted in split.wanted], split)
    assert perfect.ndcg == pytest.approx(1)
    assert perfect.recall == pytest.approx(1)
    likes = split.past.likes()
    missing = Measured.of([likes.images[:1]] * len(split.tested), split)
    share = (np.sum(likes.images == likes.images[0]) + 1) / (len(set(likes.users)) + 1)
    assert missing.novelty == pytest.approx(-np.log2(share))
    assert coverage_of([np.array([0, 1])] * 5, 10) == (0.2, 0)
    # Left out in turn, the three pages leave 0.2, 0.4 and 0.4, and Student's t for three is 4.303.
    pages = [np.array([0, 1, 2]), np.array([2, 3]), np.array([3])]
    assert coverage_of(pages, 10) == pytest.approx((0.4, 4.303 * 0.4 / 3), rel=1e-3)


def test_ease_is_a_ridge_regression_of_each_image_on_the_others_among_the_most_liked(log, monkeypatch):
    monkeypatch.setattr(rivals, "EASE_IMAGES", 30)
    split = split_of(log)
    scores = rivals.ease(split, VECTORS, 5)(split.known)
    crowd = split.crowd.toarray()
    target, *others = kept = np.flatnonzero(np.isfinite(scores[0]))
    assert len(kept) == 30
    assert crowd.sum(0)[kept].min() >= np.delete(crowd.sum(0), kept).max()
    inputs = crowd[:, others]
    weights = np.linalg.solve(inputs.T @ inputs + 5 * np.eye(29), inputs.T @ crowd[:, target])
    assert scores[:, target] == pytest.approx(split.known.toarray()[:, others] @ weights, abs=1e-5)


@pytest.mark.parametrize(
    ("header", "rows", "scale", "message"),
    [
        ("user,image,rating", [], None, "holds no ratings or interactions"),
        ("user,image,time", ROWS, None, "--scale likes"),
        ("user,image,time", [row for row in ROWS if row[0] < "u05"], LIKES, "needs 10 users"),
        ("user,image,time", [(*row[:2], START) for row in ROWS], LIKES, "no like is older"),
        ("user,image,time", [*ROWS[:5], ("u", "1.jpg", "")], LIKES, "empty in 1 of 6 rows, first in line 7"),
        ("user,image,time", [("u", "1.jpg", "2999-01-01")], LIKES, "in the future"),
        ("user,image,type", [("u", "1.jpg", "shown")], None, "holds no likes"),
        ("user,image,type", [("u", "1.jpg", "like")], Scale(1, 5), "is for stars"),
        ("user,image,rating", [("u", "1.jpg", 5)], None, "every rating is 5"),
        ("user,image,rating", [("u", "1.jpg", 2)], Scale(1, 5), "no ratings of 4 or more"),
        ("user,image,rating", [("u", "1.jpg", 7)], Scale(1, 5), "outside the scale"),
        ("user,image,rating", [("u", "gone.jpg", 1)], None, "'gone.jpg' is not in"),
    ],
)
def test_a_log_that_is_too_small_or_odd_is_refused_with_its_cause(tmp_path, header, rows, scale, message):
    with pytest.raises(InvalidInputError, match=message):
        evaluate(read(tmp_path, header, rows, scale))


def test_a_catalogue_of_one_page_is_refused(tmp_path):
    with pytest.raises(InvalidInputError, match="fit on one page"):
        evaluate(read(tmp_path, "user,image,rating", [("u", "1.jpg", 1)], vectors=VECTORS[:20]))
