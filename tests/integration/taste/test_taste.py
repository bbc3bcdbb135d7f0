import numpy as np
import pytest
from scipy.special import softmax

from stream_app.core.arrays import unit
from stream_app.core.scale import Scale
from stream_app.feed.recommendations import recommendations
from stream_app.taste import audiences
from stream_app.taste.descriptions import topics
from tests.rig import Rig, clustered

SCHOOLS, USERS, IMAGES, WIDTH, RATINGS = 3, 90, 300, 16, 40


@pytest.fixture(scope="module")
def planted():
    """Vectors, each school's true scores, and ratings by users of those schools, in a random order."""
    random = np.random.default_rng(0)
    vectors = unit(random.standard_normal((IMAGES, WIDTH)))
    truth = 3 + 0.8 * np.sqrt(WIDTH) * unit(random.standard_normal((SCHOOLS, WIDTH))) @ vectors.T
    rows = [
        (user, image, np.clip(random.normal(truth[user % SCHOOLS, image], 0.3), 1, 5))
        for user in range(USERS)
        for image in random.choice(IMAGES, RATINGS, replace=False)
    ]
    return vectors, truth.clip(1, 5), [rows[row] for row in random.permutation(len(rows))]


@pytest.fixture(scope="module")
def streamed(planted, tmp_path_factory):
    vectors, _, rows = planted
    with Rig(tmp_path_factory.mktemp("streamed"), partitions=2) as rig:
        rig.add(vectors)
        for start in range(0, len(rows), 300):
            rig.rate(rows[start : start + 300])
            rig.m_step.step()
        rig.settle()
        yield rig


def batch_em(vectors, rows):
    """The paper's algorithm, written apart from the product. Returns the scores, users by images."""
    users, images, ratings = map(np.array, zip(*rows, strict=True))
    design, theta = np.column_stack([vectors[images], np.ones(len(rows))]), np.full((USERS, SCHOOLS), 1e-9)
    theta[:SCHOOLS] = np.eye(SCHOOLS)
    posteriors = theta[users]
    for _ in range(50):
        grams = [(design.T * p) @ design + np.eye(WIDTH + 1) / 10 for p in posteriors.T]
        weights = np.linalg.solve(grams, ((posteriors.T * ratings) @ design)[..., None])[..., 0]
        squares = (ratings[:, None] - design @ weights.T) ** 2
        variances = (posteriors * squares).sum(0) / posteriors.sum(0)
        posteriors = softmax(np.log(theta[users] + 1e-12) - (squares / variances + np.log(variances)) / 2, axis=1)
        theta = np.stack([np.bincount(users, p) for p in posteriors.T], 1) + 0.1
        theta /= theta.sum(1, keepdims=True)
    return (theta @ (weights[:, :-1] @ vectors.T + weights[:, -1:])).clip(1, 5)


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


def thetas(rig):
    return np.array([audiences.user_summary(rig.replica, str(user)).topics for user in range(USERS)])


def test_online_em_gives_each_planted_school_its_own_topics(streamed):
    by_school = np.array([thetas(streamed)[school::SCHOOLS].sum(0) for school in range(SCHOOLS)])
    assert by_school.max(0).sum() / by_school.sum() > 0.9


def test_online_em_agrees_with_batch_em(planted, streamed):
    vectors, truth, rows = planted
    model, keys = streamed.replica.model, np.arange(IMAGES)
    features = streamed.replica.catalog.taste_features(keys, model.centre)
    without_layer_3 = 3 + model.shared.scores(keys, features) + thetas(streamed) @ (features @ model.topics.weights).T
    online, batch, true = without_layer_3.clip(1, 5), batch_em(vectors, rows), truth[np.arange(USERS) % SCHOOLS]
    assert rmse(true, true.mean(0)) > 0.5, "one model for all would be this far off"
    assert rmse(online, batch) < 0.15
    assert rmse(online, true) < rmse(batch, true) + 0.08


def test_a_newcomer_is_known_after_a_few_ratings(planted, streamed):
    _, truth, _ = planted
    streamed.rate(("new", image, truth[1, image]) for image in range(6))
    assert (
        rmse(streamed.scores("new", range(IMAGES)), truth[1])
        < rmse(streamed.scores("nobody", range(IMAGES)), truth[1]) * 0.6
    )


def test_an_unknown_user_gets_the_shared_taste_with_a_wider_stddev(planted, streamed):
    _, truth, _ = planted
    assert rmse(streamed.scores("nobody", range(IMAGES)), truth.mean(0)) < 0.15
    unknown, known = ([s.stddev for s in streamed.scorer.scores(u, ["1", "2", "3"])] for u in ("nobody", "0"))
    assert np.mean(unknown) > 1.3 * np.mean(known)


def test_recommendations_are_the_best_scores_among_unrated_images(streamed):
    unrated = [str(image) for image in range(IMAGES) if str(image) not in streamed.ratings("0")]
    best = [unrated[row] for row in np.argsort(-streamed.scores("0", unrated))[:10]]
    assert [each.image for each in recommendations(streamed.scorer, "0", 10, variety=0).results] == best


def test_the_layers_add_up_to_one_direction(streamed):
    (taste, _), keys = streamed.scorer.taste_of("0"), np.arange(IMAGES)
    scores = taste.scores(keys, streamed.replica.catalog.taste_features(keys, taste.model.centre))
    assert streamed.scorer.standard_scores(taste, keys) == pytest.approx(scores, abs=1e-3)


def test_an_explanation_adds_up_to_the_score(streamed):
    explained = streamed.scorer.explanation("0", "7")
    assert explained.shared + explained.topics + explained.personal == pytest.approx(explained.score)
    assert explained.score == pytest.approx(streamed.scores("0", [7])[0], abs=1e-5)
    own = streamed.ratings("0")
    assert [each.rating for each in explained.because] == pytest.approx([own[each.image] for each in explained.because])


def test_the_sensitivities_to_a_users_ratings_add_up_to_the_personal_layer(streamed):
    taste, history = streamed.scorer.user_model_by_hash(streamed.library.user_hash("0"))[:2]
    keys = np.arange(10)
    features = streamed.replica.catalog.taste_features(keys, taste.model.centre)
    history = streamed.scorer.with_features(history, taste)
    personal = taste.sensitivities(keys, features, history) @ taste.model.beyond_topics(history, taste.theta)[0]
    assert personal == pytest.approx(taste.layers(keys, features)[2], abs=1e-3)


def test_a_score_is_explained_by_the_rated_image_that_is_like_it(rig):
    rig.add(clustered(3, 10))
    rig.rate([("ann", 0, 5), ("ann", 10, 1), ("ann", 20, 3)])
    assert [rig.scorer.explanation("ann", image).because[0].image for image in ("1", "11")] == ["0", "10"]


def test_topics_show_their_share_of_users_and_their_schools_favourites(planted, streamed):
    _, truth, _ = planted
    listed = topics(streamed.replica, 10)
    assert sum(topic.share for topic in listed) == pytest.approx(1)
    largest = listed[0]
    assert largest.share == pytest.approx(thetas(streamed)[:, largest.topic].mean(), abs=0.03)
    school = truth[thetas(streamed)[:, largest.topic].argmax() % SCHOOLS]
    assert school[list(map(int, largest.best))].mean() > 4 > 2 > school[list(map(int, largest.worst))].mean()


def test_questions_cover_what_is_unknown_and_are_unrated(rig):
    rig.add(clustered(4, 20, spread=0.2))
    assert {int(image) // 20 for image in rig.scorer.questions("ann", 4)} == {0, 1, 2, 3}
    rig.rate(("ann", image, 4) for image in range(0, 60, 4))
    assert int(rig.scorer.questions("ann", 1)[0]) // 20 == 3
    assert sorted(rig.scorer.questions("ann", 100, among=["0", "1", "2", "absent"])) == ["1", "2"]


@pytest.mark.parametrize("burst", [30, 1500])
def test_a_burst_does_not_fill_the_page(rig, burst):
    others = clustered(40, 50, width=64)
    rig.add(np.concatenate([others[:1] + clustered(1, burst, 64, spread=0.05) - clustered(1, 1, 64, 0), others]))
    rig.rate([("ann", 0, 3.9), ("ann", burst + 100, 2)])
    plain, varied = (recommendations(rig.scorer, "ann", 12, variety).results for variety in (0, 1))
    assert sum(int(each.image) <= burst for each in plain) == 12
    assert sum(int(each.image) <= burst for each in varied) == 1
    assert varied[0] == plain[0]


def test_a_rating_changes_the_next_score_before_any_m_step(rig):
    rig.add(clustered(2, 10))
    before = rig.scores("ann", [1, 11])
    rig.rate([("ann", 0, 5), ("ann", 10, 1)])
    liked, disliked = rig.scores("ann", [1, 11])
    assert before.tolist() == [3, 3]
    assert liked > 3.5 > 2.5 > disliked


def test_scores_follow_the_scale(tmp_path_factory):
    answers = []
    for low, high in (1, 5), (-100, 100):
        with Rig(tmp_path_factory.mktemp("scale"), scale=Scale(low, high)) as rig:
            rig.add(clustered(2, 10))
            rig.rate([("ann", 0, high), ("ann", 10, low)])
            rig.settle()
            [answer] = rig.scorer.scores("ann", ["1"])
            answers.append([(answer.score - low) / (high - low), answer.stddev / (high - low)])
    assert answers[0] == pytest.approx(answers[1])


def test_ratings_that_change_during_an_m_step_leave_the_model_sound(rig, monkeypatch):
    rig.add(clustered(2, 10))
    rig.rate((user, image, 3) for user in range(6) for image in range(20))
    held_out = rig.m_step._panel.held_out

    def after_more_ratings(*given):
        rig.rate((user, image, 1 + 4 * (image % 2)) for user in range(6) for image in range(20))
        return held_out(*given)

    monkeypatch.setattr(rig.m_step._panel, "held_out", after_more_ratings)
    assert rig.m_step.step()
    assert rig.replica.model.is_finite()


@pytest.mark.parametrize("each", [3, 500])
def test_a_library_without_ratings_still_fills_a_page(rig, each):
    rig.add(clustered(4, each))
    assert len(recommendations(rig.scorer, "ann", 12).results) == 12


def test_a_lone_users_effects_add_up_to_their_part_and_no_crowd_is_claimed(rig):
    rig.add(clustered(3, 10))
    rig.rate([("ann", 0, 5), ("ann", 1, 4), ("ann", 10, 1)])
    rig.settle()
    explained = rig.scorer.explanation("ann", "2")
    assert (explained.crowd, explained.shared, explained.topics) == (False, 3, 0)
    assert sum(each.effect for each in explained.because) == pytest.approx(explained.personal, abs=1e-3)


def test_a_five_star_image_is_never_cited_as_lowering_a_score(rig):
    rig.add(clustered(3, 40, width=8))
    rig.rate(("ann", image + start, stars) for image in range(10) for start, stars in ((0, 5), (40, 1)))
    for image in [*range(10, 40), *range(50, 120)]:
        because = rig.scorer.explanation("ann", str(image)).because
        assert because
        assert all((each.effect > 0) == (each.rating == 5) for each in because)


def test_what_a_small_crowds_model_learned_from_a_user_is_put_down_to_that_user(rig):
    rig.add(clustered(4, 20))
    rig.rate((user, image, 2 + (image + user) % 3) for user in range(5) for image in range(20, 60, 2))
    rig.rate(("ann", image + start, stars) for image in range(8) for start, stars in ((0, 5), (60, 1)))
    rig.settle()
    explained = rig.scorer.explanation("ann", "15")
    assert explained.crowd
    assert explained.shared < rig.scores("nobody", [15])[0] - 0.5
    assert explained.personal > 1
    assert all(each.effect > 0 for each in explained.because if each.rating == 5)
    first = explained.because[0]
    rig.rate([("ann", first.image, 3)])
    rig.settle()
    assert explained.score - rig.scores("ann", [15])[0] == pytest.approx(first.effect, abs=0.2)
