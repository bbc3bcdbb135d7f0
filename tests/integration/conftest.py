import pytest

from tests.photos import frame


@pytest.fixture
def shoot(tmp_path):
    """Six bursts of four frames. The second and third of each are blurred, and the others are sound."""
    (tmp_path / "shoot").mkdir()
    for scene in range(6):
        for number, blur in enumerate([0, 3, 2, 0]):
            (tmp_path / f"shoot/{scene}-{number}.jpg").write_bytes(frame(scene, 100 * scene + number, blur))
    return tmp_path / "shoot"
