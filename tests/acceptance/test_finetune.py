"""A small real fine-tuning, through the real program."""

import io
import json
import re

import numpy as np
import pytest
from PIL import Image

from tests.photos import photo
from tests.service import Process, Service, eventually, ok, run

pytestmark = pytest.mark.models

PHOTOS = 60


@pytest.fixture
def library(tmp_path):
    """Three users who like red photos. Returns the variables that lead to it."""
    (folder := tmp_path / "photos").mkdir()
    ratings, attributes = ["user,image,rating"], ["Image;Blue"]
    for seed in range(PHOTOS):
        (folder / f"{seed}.png").write_bytes(photo(seed))
        red, _, blue = np.asarray(Image.open(io.BytesIO(photo(seed)))).mean((0, 1))
        ratings += [f"{user},{seed}.png,{np.clip(3 + (red - 128) / 15, 1, 5):.1f}" for user in "abc"]
        attributes.append(f"{seed};{blue:.0f}" if seed else "0;")
    (tmp_path / "ratings.csv").write_text("\n".join(ratings))
    (tmp_path / "attributes.csv").write_text("\n".join(attributes))
    variables = {"EYEFUL_DATA": str(tmp_path / "data")}
    ok("add", folder, "--encoder", "dinov2", **variables)
    ok("import", tmp_path / "ratings.csv", **variables)
    return variables


def neighbours(tmp_path, **variables):
    with Service(tmp_path, **variables) as service:
        service.settle()
        return [service.get("similar", image=f"{seed}.png", n=5)["results"] for seed in range(5)]


@pytest.mark.parametrize("name", ["training/0.png", "model.onnx"])
def test_a_folder_that_holds_anything_else_is_left_alone(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    assert "holds other files already" in run("finetune", tmp_path, "--data", tmp_path / "data").stderr
    assert (tmp_path / name).read_text() == "mine"


def test_an_interrupted_fine_tuning_goes_on_and_its_encoder_is_served_without_pytorch(tmp_path, library):
    before, tuned = neighbours(tmp_path), tmp_path / "tuned"
    command = ["finetune", tuned, "--base", "dinov2", "--attribute", "blue", "--attributes"]
    (tmp_path / "flat.csv").write_text("image,blue\n0.png,1\n1.png,1")
    assert "the same or empty" in run(*command, tmp_path / "flat.csv", **library).stderr
    command.append(tmp_path / "attributes.csv")
    with Process(tmp_path, *command, "--epochs", 50, **library) as first:
        eventually(lambda: first.process.poll() or list(tuned.glob(".eyeful-training/*/state-*[0-9a-f]")))
    second = run(*command, "--json", **library)
    assert "Going on from the last epoch" in second.stderr
    verdict = json.loads(second.stdout)
    assert verdict["images"] >= PHOTOS // 10
    assert verdict["better"] == (verdict["after"] < verdict["before"] - verdict["margin"])
    assert len(set(verdict["errors"])) > 2, "the weights never moved"
    assert sorted(path.name for path in tuned.iterdir()) == ["encoder.json", "model.onnx"]
    assert "holds an encoder already" in run(*command, **library).stderr

    (tmp_path / "without").mkdir()
    (tmp_path / "without/torch.py").write_text("raise ModuleNotFoundError(name='torch')")
    without = {"PYTHONPATH": str(tmp_path / "without")}
    ok("reindex", "--encoder", tuned, **library, **without)
    assert neighbours(tmp_path, **without) == before
    assert re.search("needs torch; install .* `finetune` extra", run("finetune", tmp_path / "x", **without).stderr)
