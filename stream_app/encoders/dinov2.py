"""DINOv2-small (Oquab et al., 2023): a quarter of SigLIP's size, for images only."""

from collections.abc import Iterator
from math import isqrt
from pathlib import Path

import numpy as np
from PIL import Image

from stream_app.core.arrays import Floats
from stream_app.core.errors import InvalidInputError
from stream_app.encoders.backbone import Backbone, Preprocessing
from stream_app.encoders.onnx.graph import ABSENT, Affine, Graph
from stream_app.encoders.onnx.transformer import Attention, Block, Perceptron, Top, Transformer
from stream_app.encoders.weights import PretrainedWeights, Weights

WEIGHTS = PretrainedWeights("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056")
DEPTH = 12
HEADS = 6
PATCH = 14
CROP = 224


class Dinov2:
    """The `Encoder` that runs DINOv2-small."""

    name = "dinov2"
    width = 384
    side = 256
    split = 0
    reads_text = False

    def __init__(self, cache: Path) -> None:
        self._tower = WEIGHTS.image_tower(cache, BACKBONE)

    def encode_image(self, image: Image.Image) -> Floats:
        return self._tower(BACKBONE.preprocessing(image))

    def encode_text(self, text: str) -> Floats:
        raise InvalidInputError("the dinov2 encoder reads no text; search by image, or reindex with siglip")


def _embed(transformer: Transformer, weights: Weights) -> str:
    graph = transformer.graph
    positions = weights.tensor("embeddings.position_embeddings")
    summary = weights.tensor("embeddings.cls_token") + positions[:, :1]
    patches = transformer.embed_patches(weights.layer("embeddings.patch_embeddings.projection"))
    patches = graph.apply("Add", patches, transformer.row_by_row(_fit_to_crop(graph, positions[0, 1:])))
    return graph.apply("Concat", summary, patches, axis=1)


def _fit_to_crop(graph: Graph, positions: Floats) -> str:
    """Resamples positions of (patches, width), which were learned on larger images, to the crop's grid."""
    count, width = positions.shape
    grid = positions.T.reshape(1, width, isqrt(count), isqrt(count))
    sizes = np.array([1, width, CROP // PATCH, CROP // PATCH])
    return graph.apply("Resize", grid, ABSENT, ABSENT, sizes, mode="cubic")


def _blocks(tower: Weights) -> Iterator[Block]:
    for depth in range(DEPTH):
        block = tower.within(f"encoder.layer.{depth}")
        query, key, value = (block.layer(f"attention.attention.{part}") for part in ("query", "key", "value"))
        mix = _scaled(block.layer("attention.output.dense"), block.tensor("layer_scale1.lambda1"))
        contract = _scaled(block.layer("mlp.fc2"), block.tensor("layer_scale2.lambda1"))
        yield Block(
            norm=block.layer("norm1"),
            attention=Attention(query=query, key=key, value=value, mix=mix),
            perceptron=Perceptron(norm=block.layer("norm2"), expand=block.layer("mlp.fc1"), contract=contract),
        )


def _scaled(layer: Affine, gains: Floats) -> Affine:
    """Folds a LayerScale into the linear layer before it."""
    return Affine(gains[:, None] * layer.weight, gains * layer.bias)


BACKBONE = Backbone(
    pretrained=WEIGHTS,
    preprocessing=Preprocessing(size=CROP, shorter_side=256, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)),
    heads=HEADS,
    gelu_approximation="none",
    embed=_embed,
    layers=lambda weights: Top(list(_blocks(weights)), weights.layer("layernorm"), pool=None),
)
