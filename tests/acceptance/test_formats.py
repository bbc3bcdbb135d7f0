"""What an earlier release stored opens whole. A fixture is never made again; a new format gets a new one."""

import json
import zipfile
from pathlib import Path

import pytest

from tests.fixtures.library import everything
from tests.service import Service, ok


@pytest.mark.parametrize(
    "fixture", sorted(Path(__file__).parents[1].glob("fixtures/format*")), ids=lambda path: path.name
)
@pytest.mark.parametrize("kind", ["data folder", "archive"])
def test_a_stored_library_opens_whole_and_goes_on_learning(tmp_path, fixture, kind):
    if kind == "archive":
        ok("import", fixture / "archive.zip", "--data", tmp_path / "data")
    else:
        with zipfile.ZipFile(fixture / "data.zip") as packed:
            packed.extractall(tmp_path / "data")
    with Service(tmp_path) as service:
        assert everything(service) == json.loads((fixture / "answers.json").read_text())
        assert service.http.get("thumbnails", params={"id": "up.png"}).is_success
        before = service.post("scores", user="ann", images=["0.png"])["scores"][0]["score"]
        service.rate([("ann", "0.png", 0)])
        assert service.settle()["ratings"] == 4
        assert service.post("scores", user="ann", images=["0.png"])["scores"][0]["score"] < before
