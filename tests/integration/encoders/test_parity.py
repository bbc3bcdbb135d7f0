"""Each ONNX graph against the model's reference implementation, in `transformers`."""

import numpy as np
import platformdirs
import pytest

from stream_app.core.arrays import unit
from stream_app.encoders import dinov2, siglip
from stream_app.encoders.encoder import open_encoder
from stream_app.encoders.onnx.tower import Tower
from tests.drawings import TEXTS, pictures

pytestmark = [pytest.mark.models, pytest.mark.filterwarnings("ignore")]

BACKBONES = {"siglip": siglip.BACKBONE, "dinov2": dinov2.BACKBONE}
PICTURE = pictures()["fractal"]


def reference(name):
    """The image model, its blocks, and its input for the picture."""
    import transformers

    pretrained = BACKBONES[name].pretrained
    kinds = {
        "siglip": (transformers.SiglipVisionModel, transformers.SiglipImageProcessorPil),
        "dinov2": (transformers.Dinov2Model, transformers.BitImageProcessorPil),
    }
    model, processor = (
        kind.from_pretrained(pretrained.repository, revision=pretrained.revision) for kind in kinds[name]
    )
    blocks = model.encoder.layers if name == "siglip" else model.encoder.layer
    return model.requires_grad_(False), blocks, processor(PICTURE, return_tensors="pt")


def cosine(vector, tensor):
    return float(unit(vector.ravel()) @ unit(tensor.numpy().ravel()))


@pytest.mark.parametrize("name", BACKBONES)
def test_the_image_graphs_give_the_references_vector(name, tmp_path):
    model, _, pixels = reference(name)
    expected, backbone = model(**pixels).pooler_output, BACKBONES[name]
    for exact, least in (True, 0.999), (False, 0.99):
        (tmp_path / "graph.onnx").write_bytes(backbone.graph(exact))
        assert cosine(Tower(tmp_path / "graph.onnx")(backbone.preprocessing(PICTURE)), expected) > least


def test_the_text_graph_gives_the_references_vector():
    import transformers

    name, revision = siglip.WEIGHTS.repository, siglip.WEIGHTS.revision
    model = transformers.SiglipTextModel.from_pretrained(name, revision=revision).requires_grad_(False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
    reader = siglip.Reader(platformdirs.user_cache_path("eyeful"))
    for text in TEXTS.values():
        # The reference makes one word of "Black/White". Parting it is the one difference that is meant.
        parted = text.replace("Black/White", "Black White")
        tokens = tokenizer(parted, padding="max_length", truncation=True, return_tensors="pt")["input_ids"]
        assert cosine(reader(text), model(tokens).pooler_output) > 0.998


@pytest.mark.parametrize("name", BACKBONES)
def test_the_trained_network_and_its_export_give_the_references_vector(name, tmp_path):
    """The same change is made to the last block here and in the reference."""
    import torch

    from stream_app.finetuning.network import Network, export

    (model, blocks, pixels), backbone = reference(name), BACKBONES[name]
    before = model(**pixels, output_hidden_states=True)
    top = backbone.lower_part(-1)[2]
    change = np.random.default_rng(0).normal(0, 0.05, top.blocks[0].perceptron.expand.weight.shape).astype(np.float32)
    top.blocks[0].perceptron.expand.weight[:] += change
    blocks[-1].mlp.fc1.weight += torch.tensor(change)
    after = model(**pixels).pooler_output
    assert cosine(before.pooler_output.numpy(), after) < 0.98

    network = Network(backbone, top).requires_grad_(False)
    assert cosine(network(before.hidden_states[-2]).numpy(), after) > 0.9999
    export(tmp_path, name, backbone, network.top())

    search, taste = np.split(
        open_encoder(str(tmp_path), platformdirs.user_cache_path("eyeful")).encode_image(PICTURE), 2
    )
    assert cosine(search, before.pooler_output) > 0.99
    assert cosine(taste, after) > 0.99
