import json
import shutil

import numpy as np
import onnx
import pytest
from PIL import Image

from stream_app.core.errors import SetupError
from stream_app.encoders.encoder import open_encoder
from tests.encoders import MANIFEST, linear_encoder, weights

PICTURE = Image.fromarray(np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8))


def opened(path):
    return open_encoder(str(path), path / "no cache")


def test_the_model_gets_the_pixels_that_its_manifest_states(tmp_path):
    pixels = (np.asarray(PICTURE) / 255 - 0.5) / 0.25
    expected = pixels.transpose(2, 0, 1).ravel() @ weights()
    np.testing.assert_allclose(opened(linear_encoder(tmp_path)).encode_image(PICTURE), expected, atol=1e-4)


def test_a_shorter_side_crops_the_centre(tmp_path):
    wide = Image.new("RGB", (24, 8), "red")
    wide.paste(PICTURE, (8, 0))
    encoder = opened(linear_encoder(tmp_path, shorter_side=8))
    np.testing.assert_allclose(encoder.encode_image(wide), encoder.encode_image(PICTURE), atol=1e-4)


def test_its_name_follows_its_content_and_not_its_place(tmp_path):
    first = opened(linear_encoder(tmp_path / "a")).name
    assert opened(linear_encoder(tmp_path / "b") / "model.onnx").name == first
    assert opened(linear_encoder(tmp_path / "a", weights(seed=1))).name != first
    assert opened(linear_encoder(tmp_path / "b", mean=[0, 0, 0])).name != first


def test_a_kept_encoder_opens_by_name_when_its_folder_has_gone(tmp_path):
    encoder = opened(linear_encoder(tmp_path / "mine"))
    encoder.keep(tmp_path / "kept")
    shutil.rmtree(tmp_path / "mine")
    assert open_encoder(encoder.name, tmp_path, tmp_path / "kept").name == encoder.name


def test_weights_in_a_file_of_any_name_belong_to_the_encoder(tmp_path):
    def with_weights_apart(folder, seed):
        model = linear_encoder(folder, weights(seed)) / "model.onnx"
        onnx.save(onnx.load(model), model, save_as_external_data=True, location="weights.bin")
        return opened(folder)

    first, second = with_weights_apart(tmp_path / "a", 0), with_weights_apart(tmp_path / "b", 1)
    assert first.name != second.name
    first.keep(tmp_path / "kept")
    assert open_encoder(first.name, tmp_path, tmp_path / "kept").name == first.name


def test_a_manifest_saved_by_notepad_is_the_same(tmp_path):
    name = opened(linear_encoder(tmp_path)).name
    (tmp_path / "encoder.json").write_text(json.dumps(MANIFEST, indent=2), "utf-8-sig", newline="\r\n")
    assert opened(tmp_path).name == name


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"size": 16}, "not one float32 image of 16 pixels as NCHW"),
        ({"layout": "NHWC"}, "not one float32 image of 8 pixels as NHWC"),
        ({"std": [0, 1, 1]}, r"std\[0\]"),
        ({"maen": [0, 0, 0]}, "unknown field `maen`"),
        ({"size": 16, "shorter_side": 8}, "the crop would not fit"),
        ({"model": "other.onnx"}, "put that file beside it"),
        ({"model": "../model.onnx"}, "put that file beside it"),
        ({"outputs": ("grid", "vector")}, "has the outputs grid, vector; name the one"),
        ({"outputs": ("grid",)}, r"the shape \(1, 3, 8, 8\)"),
        ({"matrix": weights(width=5000)}, "not one vector of up to 4096"),
        ({"matrix": weights() * np.nan}, "NaN"),
        ({"matrix": weights() * 0}, "the same vector for different images"),
    ],
)
def test_a_wrong_model_is_refused_with_the_cause(tmp_path, settings, cause):
    with pytest.raises(SetupError, match=cause):
        opened(linear_encoder(tmp_path, **settings))


def test_missing_and_damaged_files_are_refused_with_the_cause(tmp_path):
    with pytest.raises(SetupError, match="there is no encoder"):
        opened(tmp_path / "nowhere")
    (linear_encoder(tmp_path) / "model.onnx").write_text("version https://git-lfs")
    with pytest.raises(SetupError, match="export it again as ONNX"):
        opened(tmp_path)
    (tmp_path / "encoder.json").unlink()
    with pytest.raises(SetupError, match="state the model's size, mean and std"):
        opened(tmp_path)
