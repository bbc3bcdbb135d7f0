"""Two camps disagree about images in a way that their vectors do not show."""

import numpy as np
import pytest

from stream_app.core import clock
from stream_app.core.events import UserErased
from stream_app.core.scale import Scale
from stream_app.evaluation.taste.ablations import ablated_scores, without_factors
from stream_app.feed.recommendations import recommendations
from stream_app.models.taste.parameters import TASTE
from stream_app.taste.panel import PanelReader
from stream_app.users.tables import CONTRIBUTIONS
from tests.rig import Rig

USERS, IMAGES, RATED = 60, 120, 80
IDS = [str(image) for image in range(IMAGES)]
SIDES = np.resize([1, -1], IMAGES)
RARE = IMAGES


def camps(rig, users=USERS):
    random = np.random.default_rng(0)
    rig.add(random.standard_normal((IMAGES + 1, 8)))
    rig.rate(
        (user, image, np.clip(random.normal(3 + (-1) ** user * SIDES[image], 0.5), 1, 5))
        for user in range(users)
        for image in random.choice(IMAGES, RATED, replace=False)
    )
    rig.settle()


def erase(rig, *users):
    rig.learn(*(UserErased(user=str(user), time=clock.stamp()) for user in users))
    rig.settle()


@pytest.fixture(scope="module")
def divided(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("divided"), partitions=2) as rig:
        camps(rig)
        rig.rate(("new", image, 3 + SIDES[image]) for image in range(20))
        yield rig


def test_a_newcomer_is_scored_as_their_camp_rates(divided):
    truth = 3 + SIDES[20:]
    assert abs(divided.scores("new", IDS[20:]) - truth).mean() < 0.65
    assert abs(ablated_scores(divided, "new", IDS[20:], without_factors) - truth).mean() > 0.8


def test_scores_recommendations_and_explanations_agree(divided):
    page = recommendations(divided.scorer, "new", 10, variety=0).results
    scores = divided.scores("new", range(20, IMAGES + 1))
    assert [each.score for each in page] == pytest.approx(np.sort(scores)[::-1][:10], abs=1e-3)
    explanation = divided.scorer.explanation("new", page[0].image)
    assert explanation.shared + explanation.topics + explanation.personal == pytest.approx(page[0].score, abs=1e-3)

    taste, own = divided.scorer.taste_of("new")
    own = divided.scorer.with_features(own, taste)
    personal = taste.layers(own.images, own.features)[2]
    _, residuals = taste.model.unexplained(own)
    assert taste.sensitivities(own.images, own.features, own) @ residuals == pytest.approx(personal, abs=1e-3)


def test_the_images_that_a_camp_likes_join_its_candidates(divided, monkeypatch):
    monkeypatch.setattr("stream_app.models.taste.model.TASTE", TASTE.replace(favourites=10))
    model = divided.replica.model
    taste, own = divided.scorer.taste_of("new")
    model = model.replace(shared=model.shared.replace(favourites=np.zeros(0, np.int64)))
    favourites = model.personalised(divided.scorer.with_features(own, taste)).favourites()
    assert SIDES[favourites].tolist() == [1] * 10


def test_an_image_has_effects_only_while_enough_raters_have_rated_it(rig):
    camps(rig, users=8)
    rig.rate((user, RARE, 5) for user in range(TASTE.fewest_raters))
    rig.settle()
    assert RARE in rig.replica.model.factors.rated
    erase(rig, 0)
    assert RARE not in rig.replica.model.factors.rated
    erase(rig, 1, 2, 3)
    assert rig.replica.model.factors is None


def test_likes_have_no_factors(tmp_path):
    with Rig(tmp_path, scale=Scale.parse("likes")) as rig:
        rig.add(np.eye(10))
        rig.rate((user, image, 1) for user in range(8) for image in range(8))
        rig.settle()
        assert len(rig.replica.model.shared.rated) == 8
        assert rig.replica.model.factors is None


def test_the_panel_reads_again_only_those_who_have_changed(rig, monkeypatch):
    camps(rig, users=8)
    reader = PanelReader(rig.library)
    reader.read(np.random.default_rng(0))
    rig.rate([(1, RARE, 5)])
    rig.learn(UserErased(user="2", time=clock.stamp()))
    afresh = PanelReader(rig.library).read(np.random.default_rng(0))

    scanned = []
    scan = type(CONTRIBUTIONS).scan
    monkeypatch.setattr(type(CONTRIBUTIONS), "scan", lambda *given: scanned.append(given) or scan(*given))
    panel = reader.read(np.random.default_rng(0))
    assert len(scanned) == 1
    assert len(panel.images) == 7 * RATED + 1
    assert all(map(np.array_equal, panel, afresh))


@pytest.mark.parametrize("bound", [{"panel_raters": 3}, {"panel_ratings": 3 * RATED + 1}])
def test_the_panel_keeps_within_its_bounds(rig, monkeypatch, bound):
    camps(rig, users=8)
    monkeypatch.setattr("stream_app.taste.panel.TASTE", TASTE.replace(**bound))
    reader = PanelReader(rig.library)
    assert {len(reader.read(np.random.default_rng(seed)).images) for seed in range(5)} == {3 * RATED}
