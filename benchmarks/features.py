"""Writes two encoder folders to compare features with: ResNet-50, and SigLIP with its middle layers pooled."""

import argparse
from pathlib import Path

import msgspec
import numpy as np
import torch
from msgspec.structs import asdict
from transformers import ResNetModel

from stream_app.encoders import dinov2, siglip
from stream_app.encoders.custom import MANIFEST, Manifest

MIDDLE = (6, 9)


def resnet(folder: Path) -> Manifest:
    model, pixels = (
        ResNetModel.from_pretrained("microsoft/resnet-50", return_dict=False).eval(),
        torch.zeros(1, 3, 224, 224),
    )
    torch.onnx.export(model, (pixels,), folder / "model.onnx", output_names=["grid", "pooled"], dynamo=False)
    return Manifest(**asdict(dinov2.BACKBONE.preprocessing), output="pooled")


def middle_layers(folder: Path) -> Manifest:
    """The output, and beside it the mean token after each middle layer, at a third of its length."""
    transformer, tokens, top = siglip.BACKBONE.lower_part(0)
    apply, parts, depth = transformer.graph.apply, [], 0
    for layer in MIDDLE:
        tokens, depth = transformer.through(tokens, top.blocks[depth:layer]), layer
        normed = apply("LayerNormalization", tokens, np.ones(siglip.Siglip.width, np.float32))
        pooled = apply("LpNormalization", apply("ReduceMean", normed, np.array([1])), axis=-1)
        parts.append(apply("Div", pooled, np.array(3, np.float32)))
    parts.append(apply("LpNormalization", transformer.finish(tokens, top._replace(blocks=top.blocks[depth:])), axis=-1))
    (folder / "model.onnx").write_bytes(transformer.graph.serialised(apply("Concat", *parts, axis=-1)))
    return Manifest(**asdict(siglip.BACKBONE.preprocessing), layout="HWC")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    root = parser.parse_args().folder
    for name, write in {"resnet50": resnet, "siglip-middle": middle_layers}.items():
        (root / name).mkdir(parents=True, exist_ok=True)
        (root / name / MANIFEST).write_bytes(msgspec.json.encode(write(root / name)))


if __name__ == "__main__":
    main()
