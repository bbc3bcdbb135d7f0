"""The interval of a lift, on simulated sites whose users are very unequal."""

import numpy as np
import pytest

from stream_app.models.lift import Sums, lift, per_image, per_user


def sums(actions, images):
    pairs, counts = np.unique(np.stack([actions, images], 1), axis=0, return_counts=True)
    return Sums(*(counts @ np.array([Sums.of_user(*pair) for pair in pairs.tolist()])).tolist())


def experiment(random, users, share, gain=0.0, spread=1.5):
    """The lifts for each user and each image. A tenth of the users see most of the images, and click rates differ."""
    images = np.ceil(random.lognormal(2, spread, users)).astype(int)
    is_held_out = random.random(users) < share
    chances = random.beta(0.7, 12, users) * np.where(is_held_out, 1, 1 + gain)
    clicks = random.binomial(images, chances.clip(max=1))
    groups = (~is_held_out, 1 - share), (is_held_out, share)
    by_user = [per_user(sums(clicks[rows], 0 * images[rows]), part, users) for rows, part in groups]
    by_image = [per_image(sums(clicks[rows], images[rows]), part) for rows, part in groups]
    return lift(*by_user), lift(*by_image)


def test_the_interval_covers_no_difference_at_about_its_stated_rate():
    random = np.random.default_rng(0)
    for lifts in zip(*(experiment(random, 1500, 0.2) for _ in range(300)), strict=True):
        covered = [each.low <= 0 <= each.high for each in lifts if each]
        assert len(covered) > 240
        assert 0.93 <= np.mean(covered) <= 0.99


def test_a_real_lift_is_found_and_covered():
    random = np.random.default_rng(1)
    for lifts in zip(*(experiment(random, 6000, 0.5, gain=0.5) for _ in range(20)), strict=True):
        assert np.mean([each.low > 0 for each in lifts]) >= 0.8
        assert np.mean([each.low <= 0.5 <= each.high for each in lifts]) >= 0.8


@pytest.mark.parametrize("users", [20, 200, 2000])
@pytest.mark.parametrize("heavy_clicks", [0, 100_000])
def test_one_heavy_user_makes_no_difference_look_certain(users, heavy_clicks):
    clicks, images = np.arange(users) % 3, np.full(users, 20)
    more_clicks, more_images = np.append(clicks, heavy_clicks), np.append(images, 100_000)
    by_image = lift(per_image(sums(more_clicks, more_images), 0.5), per_image(sums(clicks, images), 0.5))
    by_user = lift(*(per_user(sums(each, 0 * each), 0.5, 2 * users) for each in (more_clicks, clicks)))
    for found in by_image, by_user:
        assert found is None or found.low < 0 < found.high
    assert by_user or users < 2000
