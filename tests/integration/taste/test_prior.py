import numpy as np
import pytest

from stream_app.core.arrays import unit
from stream_app.encoders.directions import directions_of
from stream_app.encoders.prompts import WORDS
from stream_app.feed.recommendations import recommendations
from stream_app.library.tables import ONLY
from stream_app.library.transaction import Transaction
from stream_app.storage.partitions import MODEL
from stream_app.taste.descriptions import Leaning, portrait
from stream_app.taste.tables import MODELS
from tests.rig import Rig

IMAGES = 200
DIRECTIONS = directions_of("siglip", 768)
APPEAL = np.linspace(-1, 1, IMAGES)
VECTORS = unit(np.random.default_rng(0).standard_normal((IMAGES, 768))) + 0.2 * np.outer(APPEAL, DIRECTIONS.appeal)


@pytest.fixture
def photos(tmp_path):
    with Rig(tmp_path, "siglip") as rig:
        rig.add(VECTORS)
        yield rig


def agreement(rig, user):
    return np.corrcoef(rig.scores(user, range(1, IMAGES, 2)), APPEAL[1::2])[0, 1]


def test_before_any_rating_the_appealing_images_come_first_and_say_so(photos):
    page = recommendations(photos.scorer, "ann", 8).results
    assert min(int(each.image) for each in page) > 0.7 * IMAGES
    assert {each.why.reason for each in page} == {"appeal"}
    photos.rate([("ann", 0, 4)])
    assert {each.why.reason for each in recommendations(photos.scorer, "ann", 8).results} == {"taste"}


def test_a_persons_ratings_overrule_the_prior(photos):
    photos.rate(("ann", image, 3 - 2 * APPEAL[image]) for image in range(0, IMAGES, 20))
    assert agreement(photos, "ann") < -0.7
    assert agreement(photos, "bob") > 0.9


@pytest.mark.parametrize("sign", [1, -1])
def test_a_crowd_bears_the_prior_out_or_overrules_it(photos, sign):
    photos.rate((user, image, 3 + sign * APPEAL[image]) for user in range(5) for image in range(2 * user, IMAGES, 20))
    photos.settle()
    assert sign * agreement(photos, "nobody") > 0.8


def test_a_crowd_that_has_rated_little_keeps_the_prior(photos):
    photos.rate((user, IMAGES // 2, 3) for user in range(5))
    photos.settle()
    assert photos.replica.model.has_a_crowd
    assert agreement(photos, "nobody") > 0.9


def test_a_model_that_was_fitted_without_the_prior_takes_it_at_the_next_m_step(photos):
    photos.rate((user, IMAGES // 2, 3) for user in range(5))
    photos.settle()
    model = photos.replica.model
    transaction = Transaction(photos.store, MODEL, photos.library.checkpoint(MODEL))
    as_released = model.shared.replace(prior=None, weights=np.zeros_like(model.shared.weights))
    transaction[MODELS][ONLY] = model.replace(shared=as_released)
    transaction.commit()
    photos.restart()
    assert np.ptp(photos.scores("nobody", range(1, IMAGES, 2))) < 0.01
    photos.rate([(5, IMAGES // 2, 3)])
    photos.settle()
    assert agreement(photos, "nobody") > 0.9


def test_an_encoder_that_was_fine_tuned_from_siglip_has_the_prior_in_its_tuned_half(tmp_path):
    with Rig(tmp_path, "custom-tuned", split=768) as rig:
        rig.add(np.hstack([unit(VECTORS[::-1]), unit(VECTORS)]))
        assert agreement(rig, "ann") > 0.9


@pytest.mark.parametrize("split", [0, 384])
def test_another_encoder_of_siglips_width_gets_no_prior(tmp_path, split):
    with Rig(tmp_path, "custom-other", split=split) as rig:
        rig.add(VECTORS)
        assert set(rig.scores("ann", range(IMAGES))) == {3}


def test_a_sites_own_vectors_get_no_prior(rig):
    rig.add(VECTORS)
    assert set(rig.scores("ann", range(IMAGES))) == {3}


def with_subjects(rig, *words):
    subjects = DIRECTIONS.words[[WORDS.index(word) for word in words]]
    rig.add(VECTORS[: 20 * len(words)] + 0.15 * np.repeat(subjects - DIRECTIONS.words.mean(0), 20, axis=0) * 4)


def test_a_taste_is_described_in_the_words_and_images_of_what_was_rated(tmp_path):
    with Rig(tmp_path, "siglip") as rig:
        with_subjects(rig, "dinosaurs", "buses", "food", "snow")
        assert portrait(rig.scorer, "ann", 5).more == Leaning([], [])
        rig.rate((("ann", image + start, stars) for image in range(10) for start, stars in ((0, 5), (20, 1))))
        described = portrait(rig.scorer, "ann", 5)
    assert (described.more.words, described.less.words) == (["dinosaurs"], ["buses"])
    assert [{int(image) // 20 for image in side.images} for side in (described.more, described.less)] == [{0}, {1}]


def test_middling_stars_give_no_word_however_the_crowd_rates(tmp_path):
    with Rig(tmp_path, "siglip") as rig:
        with_subjects(rig, "horses", "food")
        rig.rate((user, image, 3 if image < 20 else 1) for user in range(8) for image in range(40))
        rig.rate(("ann", image, 3) for image in range(40))
        rig.settle()
        described = portrait(rig.scorer, "ann", 5)
    assert (described.more.words, described.less.words) == ([], [])
