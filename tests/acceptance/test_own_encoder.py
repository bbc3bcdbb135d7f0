"""`--encoder PATH`, through the real program."""

import shutil

import numpy as np
import pytest

from tests.encoders import linear_encoder, weights
from tests.photos import photo
from tests.service import Service, ok, run


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for seed in range(30):
        (folder / f"{seed}.png").write_bytes(photo(seed))
    return folder


def answers(folder, photos, encoder):
    """What a new library with this encoder finds for one photo, and the scores that it gives."""
    folder.mkdir()
    with Service(folder, photos, "--encoder", encoder) as service:
        service.settle()
        service.rate([("ann", f"{seed}.png", 1 + seed % 5) for seed in range(10)])
        service.settle()
        found = service.get("similar", image="3.png", n=8)["results"]
        scores = service.post("scores", user="ann", images=[f"{seed}.png" for seed in range(10, 30)])["scores"]
        best = service.get("recommendations", user="ann", n=1, variety=0)["results"][0]
        assert best["image"] == max(scores, key=lambda each: each["score"])["image"]
        return [each["image"] for each in found], [each["score"] for each in scores]


def test_search_takes_the_first_half_of_a_fine_tuned_vector_and_taste_the_second(tmp_path, photos):
    original, tuned = weights(seed=0), weights(seed=1)
    both = linear_encoder(tmp_path / "both", np.hstack([original, tuned]), base="dinov2")
    found, scores = answers(tmp_path / "a", photos, both)
    assert found == answers(tmp_path / "b", photos, linear_encoder(tmp_path / "original", original))[0]
    assert scores == pytest.approx(
        answers(tmp_path / "c", photos, linear_encoder(tmp_path / "tuned", tuned))[1], abs=0.1
    )


def test_a_library_switches_to_a_users_encoder_and_keeps_it(tmp_path, photos):
    data, mine = tmp_path / "data", linear_encoder(tmp_path / "mine")
    ok("add", photos, "--data", data, "--encoder", "classic")
    ok("rate", photos / "1.png", 5, "--data", data)
    assert "now has the encoder custom-" in ok("reindex", "--data", data, "--encoder", mine)

    other = run("serve", "--data", data, "--port", 0, "--encoder", linear_encoder(mine, weights(seed=1)))
    assert "the library was made with --encoder custom-" in other.stderr
    shutil.rmtree(mine)
    (photos / "new.png").write_bytes(photo(99))
    with Service(tmp_path, photos) as service:
        assert service.settle().items() >= {"images": 31, "width": 12}.items()
        assert service.ratings("me") == {"1.png": 5}
